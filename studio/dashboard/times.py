"""Shows times in the viewer's zone, which their browser names in a cookie."""

from datetime import datetime, timedelta
from functools import cache
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.utils.html import format_html

from studio.dashboard.submit_once import Handler

_ZONE_COOKIE = "studio_zone"
_known_zones = cache(available_timezones)


def viewer_time_zone(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        zone = request.COOKIES.get(_ZONE_COOKIE)
        with timezone.override(zone if zone and zone in _known_zones() else None):
            return get_response(request)

    return respond


def _time_element(moment: datetime, words: str) -> str:
    exact = f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


def _rounded(span: timedelta) -> str:
    """Formats a duration to the nearest unit, so that seven days less a second is seven days."""
    count, unit = round(span / timedelta(minutes=1)), "minute"
    if count >= 60:
        count, unit = round(span / timedelta(hours=1)), "hour"
        if count >= 24:
            count, unit = round(span / timedelta(days=1)), "day"
    return f"{count}\u00a0{unit}{pluralize(count)}"


def ago(moment: datetime | None, otherwise: str = "Never") -> str:
    """Formats a time relative to now or, beyond two weeks, as a date."""
    if not moment:
        return otherwise
    past, local = timezone.now() - moment, timezone.localtime(moment)
    if abs(past) < timedelta(minutes=1):
        words = "just now" if past >= timedelta(0) else "in under a minute"
    elif abs(past) > timedelta(days=14):
        words = f"{local.day} {local:%b %Y}"
    else:
        words = f"{_rounded(past)} ago" if past > timedelta(0) else f"in {_rounded(-past)}"
    return _time_element(moment, words)


def at(moment: datetime) -> str:
    """Returns a moment's date and time of day, for the rows of a log."""
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.localdate().year else f" {local.year}"
    return _time_element(moment, f"{local.day} {local:%b}{year}, {local:%H:%M:%S}")
