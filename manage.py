#!/usr/bin/env python
"""Runs the `studio` commands, and Django's own for those who work on the code."""

import os
import sys

from django.core.management import execute_from_command_line

from studio import cli

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] in (*cli.studio.commands, "--help", "--version"):
        cli.main()
    else:
        os.environ["DJANGO_SETTINGS_MODULE"] = "studio.settings"
        execute_from_command_line()
