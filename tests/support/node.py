"""Packages from npm, kept in the user's cache folder between runs."""

import subprocess

from tests.support.cache import filled_once

CONFORMANCE_SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"


def install(*packages):
    def fill(folder):
        options = ["--prefix", folder, "--no-audit", "--no-fund", "--ignore-scripts"]
        command = ["npm", "install", *options, *packages]
        subprocess.run(command, check=True, capture_output=True, timeout=900)

    return filled_once("".join(packages), fill)
