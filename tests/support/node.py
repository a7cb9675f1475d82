"""Packages from npm, kept in the user's cache folder between runs."""

import re
import subprocess

import platformdirs

CONFORMANCE_SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"


def install(*packages):
    folder = platformdirs.user_cache_path("scope-studio-tests") / re.sub(
        r"\W+", "-", "".join(packages)
    )
    if not (folder / "installed").exists():
        folder.mkdir(parents=True, exist_ok=True)
        command = [
            "npm",
            "install",
            "--prefix",
            folder,
            "--no-audit",
            "--no-fund",
            "--ignore-scripts",
        ]
        subprocess.run([*command, *packages], check=True, capture_output=True, timeout=900)
        (folder / "installed").touch()
    return folder
