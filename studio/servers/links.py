"""People's own accounts at servers, and the copy of their names that the decision reads."""

from functools import cache

from django.urls import reverse

from studio.accounts.models import User
from studio.core.lookups import Lookup
from studio.servers.models import Link, OAuthRecord, Server


def page_path(server: Server) -> str:
    """Returns the page on which to link. It is no signed link: whoever opens it links their own."""
    return reverse("link", args=[server.name])


def note_linked_servers(owner_id: int) -> None:
    """Call it in the transaction that changes a link, with the person locked."""
    working = Link.objects.filter(owner_id=owner_id, works=True).order_by("server__name")
    names = tuple(working.values_list("server__name", flat=True))
    User.objects.filter(pk=owner_id).update(linked_servers=names)


def delete_links(owner_id: int, **which: Server) -> int:
    OAuthRecord.objects.filter(owner_id=owner_id, **which).delete()
    deleted, _ = Link.objects.filter(owner_id=owner_id, **which).delete()
    note_linked_servers(owner_id)
    return deleted


@cache
def link_lookup() -> Lookup:
    return Lookup(Link.objects.all(), "id", ("secret", "linked_at"))
