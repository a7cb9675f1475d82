"""Times are shown and filtered in the browser's zone."""

from datetime import UTC, datetime

from playwright.sync_api import expect

from studio.activity.models import Call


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
