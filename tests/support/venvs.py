"""Packages from PyPI, each set in a virtual environment kept in the user's cache folder."""

import re
import subprocess
import sys
import venv
from pathlib import Path

import platformdirs


def install(*packages: str) -> Path:
    """Returns the interpreter that has them."""
    name = re.sub(r"\W+", "-", " ".join([sys.implementation.cache_tag, *packages]))
    folder = platformdirs.user_cache_path("scope-studio-tests") / name
    python = folder / "bin/python"
    if not (folder / "installed").exists():
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        command = [str(python), "-I", "-m", "pip", "install", "--disable-pip-version-check"]
        subprocess.run([*command, *packages], check=True, timeout=900)
        (folder / "installed").touch()
    return python
