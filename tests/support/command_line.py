"""Runs the `studio` command in this process."""

import shlex
import sys
from unittest import mock

from studio import cli
from tests.support.servers import on_a_thread


def run_command(line, capsys):
    """Returns its exit status, and all that it printed."""

    def main():
        try:
            cli.main()
        except SystemExit as ending:
            return ending.code or 0

    with mock.patch.object(sys, "argv", ["studio", *shlex.split(line)]):
        return on_a_thread(main), "".join(capsys.readouterr())
