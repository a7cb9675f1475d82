"""Times are rounded fairly, and shown and filtered in the viewer's zone."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from django.utils.html import strip_tags
from playwright.sync_api import expect

from studio.activity.models import Call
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


def test_activity_in_the_browsers_zone(person, new_tab):
    late = datetime(2020, 3, 1, 20, 30, tzinfo=UTC)
    Call.objects.create(at=late, owner=person.user, outcome="ok", duration_ms=1)
    # A name that browsers still give, and that some systems have dropped.
    tab = new_tab(person, timezone_id="Asia/Calcutta")
    tab.goto("/activity/?since=2020-03-02&until=2020-03-02")
    expect(tab.get_by_text("Times and dates are in Asia/Calcutta")).to_be_visible()
    expect(tab.locator("td.wide-only time")).to_have_text("2 Mar 2020, 02:00:00")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="CSV").click()
    assert "2020-03-01 20:30:00+00:00" in download.value.path().read_text()


@pytest.mark.parametrize("zone", ["", "Mars/Olympus", "../../etc/passwd"])
def test_without_a_known_zone_it_says_utc(person, zone):
    person.web.http.cookies.set("studio_zone", zone, person.web.http.base_url.host)
    assert "Times and dates are in UTC" in person.web.get("/activity/").text
