"""Template tags and filters, available in every template."""

import re
from typing import Any

import orjson
from django import template
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from studio.access import least_privilege, preview, registry
from studio.accounts import links
from studio.accounts.models import Policy, User
from studio.core.public_url import parse_address
from studio.credentials.models import Credential
from studio.credentials.principal import principal_of
from studio.dashboard import detours, times
from studio.dashboard.forms import summary
from studio.dashboard.middleware import lacks_second_factor
from studio.dashboard.views.generations import gallery_query
from studio.settings.origins import host_name

register = template.Library()

_TONES = {
    "good": ("active", "completed", "ok", "on"),
    "busy": ("queued", "processing", "admin"),
    "warn": (
        "expiring",
        "reserved",
        "refused",
        "idle",
        "never used",
        "invited",
        "unavailable",
        "paused",
    ),
    "bad": ("failed", "revoked", "leaked", "error", "blocked", "deactivated"),
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words}


@register.filter
def status(word: str) -> str:
    label = "OK" if word == "ok" else word.capitalize()
    return format_html('<span class="status {}">{}</span>', _TONE_OF.get(word, "quiet"), label)


@register.filter
def state(credential: Any) -> str:
    """Renders a credential's status badge, showing a leak as such and not as an expiry.

    The credential must come from `with_last_use`.
    """
    leaked = credential.newest_secret_leaked and not credential.revoked_at
    return status("leaked" if leaked else credential.status)


register.filter(times.ago)
register.filter(times.at)
register.simple_tag(links.admin_exists)


@register.filter
def marked(text: str, search: str) -> str:
    """Highlights what a search matched."""
    found = re.search(re.escape(search), text, re.IGNORECASE) if search else None
    if found is None:
        return text
    return format_html("{}<mark>{}</mark>{}", text[: found.start()], found[0], text[found.end() :])


@register.filter
def tool_names(credential: Credential, tools: registry.Registry) -> tuple[str, ...]:
    return preview.visible_names(tools, principal_of(credential))


register.filter(least_privilege.idleness)
register.simple_tag(registry.current, name="registry")


@register.filter
def pretty_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


@register.filter
def is_host_name(host: str) -> bool:
    """Whether the host is a name and not an IP address, on which browsers refuse passkeys."""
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


register.inclusion_tag("forms/summary.html", takes_context=True)(summary.error_summary)


@register.filter
def lines(texts: list[str]) -> str:
    return "\n".join(texts)


@register.simple_tag(takes_context=True)
def waiting_page(context: template.Context) -> str:
    """Returns the page to go on to once the required second factor is set up, and until then ""."""
    page = detours.return_page(context["request"])
    return page if page and not lacks_second_factor(context["user"]) else ""


@register.simple_tag(takes_context=True)
def gallery_filters(context: template.Context) -> str:
    """Returns the query string of the gallery's current filters."""
    return gallery_query(context["request"])


@register.inclusion_tag("parts/storage.html")
def storage_figure(owner: User) -> dict[str, Any]:
    return {"owner": owner, "quota_mb": Policy.current().storage_quota_mb}
