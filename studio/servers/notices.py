"""The notices about a server: its health, definitions to review, and new tools on offer."""

from collections.abc import Sequence

from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from studio.accounts.models import User
from studio.core.crypto import digest
from studio.core.text import some_of
from studio.credentials.models import Credential
from studio.notifications import outages
from studio.notifications.kinds import Kind
from studio.notifications.outbox import Message, notify
from studio.servers.models import Server, ServerTool


def _subject(server: Server) -> str:
    return f"server:{server.name}"


def report_health(server: Server, *, is_up: bool) -> None:
    page, facts = server.get_absolute_url(), {"server": server.name}
    if is_up:
        title = f"The server {server.name} is back"
        outages.report_up(_subject(server), Message(Kind.SERVER_UP, title, "", page, facts=facts))
        return
    # Without the cause, which can hold an address.
    title, body = f"The server {server.name} is down", "Its page has the cause."
    outages.report_down(_subject(server), Message(Kind.SERVER_DOWN, title, body, page, facts=facts))


def forget_health(server: Server) -> None:
    outages.forget(_subject(server))


def ask_for_review(server: Server, news: Sequence[ServerTool]) -> None:
    if names := [tool.name for tool in news if tool.awaits_review]:
        withheld = any(tool.state == "less safe" for tool in news)
        # Some servers change a description at every reading.
        which = digest(" ".join(sorted(names)))
        once = f"review:{server.pk}:{withheld}:{timezone.now():%Y-%m-%d}:{which}"
        notify(
            Message(
                Kind.REVIEW_NEEDED,
                f"The server {server.name} has definitions to review",
                f"{some_of(names)}."
                + " What has become less safe is withheld meanwhile." * withheld,
                reverse("admin-server-review", args=[server.name]),
                facts={"server": server.name},
                once=once,
            )
        )


def offer(server: Server, first_served: Sequence[ServerTool]) -> None:
    """Tells the owners of the credentials from which these tools are withheld as new."""
    by_owner: dict[int, list[str]] = {}
    for scope in server.scopes:
        if names := [t.name for t in first_served if f"{server.name}:{t.category}" == scope]:
            held = Q(scopes__contains=scope, owner__ceiling__contains=scope, new_tools=False)
            owners = Credential.objects.live().filter(held).values_list("owner_id", flat=True)
            for owner_id in owners.distinct():
                by_owner.setdefault(owner_id, []).extend(names)
    notify(
        *(
            Message(
                Kind.TOOLS_OFFERED,
                f"New tools of {server.name} are on offer to {owner.email}",
                f"{some_of(by_owner[owner.pk])}. Older credentials must add them.",
                reverse("team", args=[owner.team_id])
                if owner.is_service and owner.team_id
                else "/",
                about=owner,
                facts={"server": server.name},
            )
            for owner in User.objects.in_bulk(by_owner).values()
        )
    )
