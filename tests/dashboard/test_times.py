"""Times are rounded fairly, and shown in the viewer's zone."""

from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from studio.dashboard import times


@pytest.mark.parametrize(
    ("offset", "words"),
    [
        (timedelta(days=7, seconds=-5), "in 7 days"),
        (timedelta(hours=24, seconds=-5), "in 1 day"),
        (timedelta(hours=1, seconds=-5), "in 1 hour"),
        (timedelta(seconds=20), "in under a minute"),
        (timedelta(seconds=-20), "just now"),
        (timedelta(minutes=-5), "5 minutes ago"),
        (timedelta(hours=-47), "2 days ago"),
    ],
)
def test_how_far_off(offset, words):
    assert " ".join(strip_tags(times.ago(timezone.now() + offset)).split()) == words


@pytest.mark.parametrize("zone", ["", "Mars/Olympus", "../../etc/passwd"])
def test_without_a_known_zone_it_says_utc(person, zone):
    person.web.http.cookies.set("studio_zone", zone, person.web.http.base_url.host)
    assert "Times and dates are in UTC" in person.web.get("/activity/").text
