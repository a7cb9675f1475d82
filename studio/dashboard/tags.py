"""Template tags and filters, available in every template."""

import re
from typing import Any

import orjson
from django import template
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from studio.access import least_privilege, preview, registry
from studio.accounts import links
from studio.accounts.models import Policy, User
from studio.approvals.models import Approval
from studio.core.public_url import parse_address
from studio.core.text import some_of
from studio.credentials.models import Credential
from studio.credentials.principal import Principal, principal_of
from studio.dashboard import detours, preview_groups, times
from studio.dashboard.forms import summary
from studio.dashboard.middleware import lacks_second_factor
from studio.dashboard.views import approvals
from studio.dashboard.views.gallery import gallery_query
from studio.notifications import inbox
from studio.servers.differences import made_visible
from studio.servers.models import Auth, Server
from studio.settings.origins import host_name

register = template.Library()

_TONES = {
    "good": (
        "active",
        "completed",
        "ok",
        "on",
        "healthy",
        "accepted",
        "linked",
        "added",
        "approved",
        "used",
        "delivered",
    ),
    "busy": ("queued", "processing", "admin", "new", "pending", "waiting"),
    "warn": (
        "expiring",
        "reserved",
        "refused",
        "idle",
        "never used",
        "invited",
        "unavailable",
        "paused",
        "changed",
        "needs a link",
        "link again",
        "retrying",
    ),
    "bad": (
        "failed",
        "revoked",
        "leaked",
        "error",
        "blocked",
        "deactivated",
        "failing",
        "less safe",
        "denied",
        "down",
    ),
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


register.filter("in_parts", preview_groups.parts_of)
register.filter(some_of)
register.filter(made_visible)


@register.filter
def visible(text: str) -> str:
    """Spells out the invisible characters in a text, but for its line breaks."""
    return "\n".join(map(made_visible, text.split("\n")))


@register.filter
def flagged(text: str) -> str:
    """Highlights the invisible characters that `made_visible` has spelled out."""
    return SafeString(re.sub(r"(⟨U\+[0-9A-F]+⟩)+", r"<mark>\g<0></mark>", escape(text)))


@register.filter
def by_server(scopes: tuple[str, ...]) -> list[str]:
    """Shortens scopes for a table: each server's are joined, as in `github:read|write`."""
    joined: dict[str, str] = {}
    for scope in scopes:
        server, _, category = scope.partition(":")
        joined[server] = f"{joined[server]}|{category}" if server in joined else scope
    names = list(joined.values())
    return names if len(names) <= 4 else [*names[:3], f"+{len(names) - 3}"]


@register.filter
def role(person: User) -> str:
    titles = {
        "Admin": person.is_admin,
        "Lead": person.is_lead,
        "Service account": person.is_service,
    }
    return ", ".join(title for title, holds in titles.items() if holds) or "Member"


@register.simple_tag
def owner_of(principal: Principal) -> User | None:
    return User.objects.select_related("team").filter(pk=principal.owner_id).first()


@register.simple_tag
def any_server_needs_a_link() -> bool:
    return Server.objects.exclude(auth=Auth.SHARED).exists()


@register.filter
def pretty_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


@register.filter
def is_host_name(host: str) -> bool:
    """Whether the host is a name and not an IP address, on which browsers refuse passkeys."""
    return parse_address(host_name(host).strip("[]")) is None


@register.inclusion_tag("parts/nav_link.html", takes_context=True)
def nav_link(
    context: template.Context, route: str, label: str, icon: str, *arguments: object
) -> dict[str, Any]:
    request: HttpRequest = context["request"]
    url = reverse(route, args=arguments)
    if section := context.get("section"):
        current = section == route
    elif url in ("/", "/admin/"):
        current = request.path == url
    else:
        # One server's page is under the singular, so that no name can clash with an action.
        current = request.path.startswith((url, url.removesuffix("s/") + "/"))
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


@register.simple_tag(takes_context=True)
def awaiting_approvals(context: template.Context) -> list[Approval]:
    """Returns the pending ones that this person could approve, but for the one on this page."""
    shown = getattr(context.get("approval"), "pk", None)
    return [each for each in approvals.awaiting(context["request"]) if each.pk != shown]


register.simple_tag(inbox.unread_count)


@register.inclusion_tag("parts/storage.html")
def storage_figure(owner: User) -> dict[str, Any]:
    return {"owner": owner, "quota_mb": Policy.current().storage_quota_mb}
