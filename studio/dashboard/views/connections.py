"""A person's OAuth connections, and how to make one."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from studio.core import public_url
from studio.credentials.models import Credential, CredentialKind
from studio.dashboard import snippets
from studio.dashboard.pages import Request, endpoint_url, page_of
from studio.dashboard.views.credentials import for_listing


def listing(request: Request) -> HttpResponse:
    mine = Credential.objects.filter(owner=request.user, kind=CredentialKind.CONNECTION)
    page = page_of(request, for_listing(mine).select_related("connection__client"))
    # A client that registers on every connect has many ids, so the name and host group them.
    groups: dict[tuple[str, ...], dict[str, Any]] = {}
    for credential in page.rows:
        client, host = credential.connection.client, credential.connection.returns_to
        place = client.publisher or (
            "this computer" if public_url.is_loopback(f"http://{host}") else host
        )
        group = {"client": client, "place": place, "rows": []}
        groups.setdefault((client.label, client.origin, place), group)["rows"].append(credential)
    return render(request, "connections/list.html", {"page": page, "groups": groups.values()})


def connect(request: Request) -> HttpResponse:
    url = endpoint_url(request)
    context = {
        "section": "connections",
        "url": url,
        "snippets": snippets.for_oauth(url),
        "reachable": public_url.hosted_assistants_can_reach(),
    }
    return render(request, "connections/connect.html", context)
