"""Packages from PyPI, each set in a virtual environment kept in the user's cache folder."""

import subprocess
import sys
import venv

from tests.support.cache import filled_once


def install(*packages):
    """Returns the interpreter that has them."""

    def fill(folder):
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        pip = [folder / "bin/python", "-I", "-m", "pip", "install", "--disable-pip-version-check"]
        subprocess.run([*pip, *packages], check=True, timeout=900)

    return filled_once(" ".join([sys.implementation.cache_tag, *packages]), fill) / "bin/python"
