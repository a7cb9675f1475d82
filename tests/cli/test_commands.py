"""The command line."""

import pytest
from click.testing import CliRunner

from studio import cli
from tests.support.commands import every_command


@pytest.mark.parametrize("path", list(every_command(cli.studio)), ids=" ".join)
def test_help(path):
    assert CliRunner().invoke(cli.studio, [*path, "--help"]).output.startswith("Usage:")
