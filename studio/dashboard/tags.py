"""Template tags and filters, available in every template."""

from datetime import datetime, timedelta
from typing import Any

import orjson
from django import template
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince, timeuntil

from studio.core.public import parse_address
from studio.credentials.models import Credential
from studio.credentials.principal import principal_of
from studio.settings.origins import host_name
from studio.tools import advice, preview

register = template.Library()

_TONES = {
    "good": ("active", "completed", "ok", "on"),
    "busy": ("queued", "processing", "admin"),
    "warn": ("expiring", "reserved", "refused", "idle", "never used", "invited", "unavailable"),
    "bad": ("failed", "revoked", "error", "blocked", "deactivated"),
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words}


@register.filter
def status(word: str) -> str:
    label = "OK" if word == "ok" else word.capitalize()
    return format_html('<span class="status {}">{}</span>', _TONE_OF.get(word, "quiet"), label)


@register.filter
def ago(moment: datetime | None, otherwise: str = "Never") -> str:
    if not moment:
        return otherwise
    past = timezone.now() - moment
    if abs(past) < timedelta(minutes=1):
        words = "just now"
    elif abs(past) > timedelta(days=14):
        words = f"{moment.day} {moment:%b %Y}"
    elif past > timedelta(0):
        words = f"{timesince(moment, depth=1)} ago"
    else:
        words = f"in {timeuntil(moment, depth=1)}"
    exact = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def is_recent(moment: datetime | None) -> bool:
    return moment is not None and moment > timezone.now() - timedelta(days=7)


@register.filter
def tool_names(credential: Credential) -> tuple[str, ...]:
    return preview.visible_names(principal_of(credential))


register.filter(advice.idleness)


@register.filter
def pretty_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


@register.filter
def is_host_name(host: str) -> bool:
    """Browsers refuse passkeys on an IP address."""
    return parse_address(host_name(host).strip("[]")) is None


@register.inclusion_tag("parts/nav_link.html", takes_context=True)
def nav_link(context: template.Context, route: str, label: str, icon: str) -> dict[str, Any]:
    request: HttpRequest = context["request"]
    url = reverse(route)
    if section := context.get("section"):
        current = section == route
    else:
        current = request.path == url if url in ("/", "/admin/") else request.path.startswith(url)
    return {"url": url, "label": label, "icon": icon, "current": current}
