"""Counting requests by the minute."""

import time
import uuid
from unittest import mock

import pytest

from studio.core import throttle
from studio.core.batching import Batcher
from tests.support.assistant import run

pytestmark = pytest.mark.own_set_up


def test_a_clock_that_is_set_back_does_not_lengthen_a_wait(monkeypatch):
    # As with several web processes, which share a file and the wall clock.
    monkeypatch.setattr(throttle, "_batches", Batcher(throttle._count_in_file))
    name, now = uuid.uuid4().hex, time.time()
    with mock.patch("time.time", return_value=now + 3600):
        waits = [run(throttle.seconds_to_wait(name, 1)) for _ in range(2)]
    assert waits == [0, 60] and run(throttle.seconds_to_wait(name, 1)) == 0
