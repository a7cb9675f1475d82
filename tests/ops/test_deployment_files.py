"""The files in deploy/ agree with the code."""

import re

import pytest

from studio.generations.catalog import LONGEST_TIME_LIMIT
from tests.support.installation import ROOT


@pytest.mark.parametrize("name", ["Dockerfile", "compose.yaml", "scope-studio.service"])
def test_the_deployment_files_wait_for_the_longest_job(name):
    text = (ROOT / "deploy" / name).read_text()
    seconds = re.search(r"(?:--stop-timeout |stop_grace_period: |TimeoutStopSec=)(\d+)", text)[1]
    assert int(seconds) > LONGEST_TIME_LIMIT
