"""Invites many people at once, from addresses as they are copied from mail or a spreadsheet."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from studio.accounts.links import password_link
from studio.accounts.models import User
from studio.accounts.permissions import Actor, Permission
from studio.core import mail
from studio.errors import Refusal
from studio.flows import people

MOST_AT_ONCE = 500
_BETWEEN = re.compile(r"""[\s,;<>()\[\]"\u201c\u201d|\u3001]+""")
# A display name may itself look like an address: "ann@old.example" <ann@new.example>.
_DISPLAY_NAME = re.compile(r'"[^"\n\t]*"(?=\s*<)')


def addresses_in(text: str) -> list[str]:
    """Returns each distinct word that has an @, so that a mistyped one is refused and not lost."""
    visible = (c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    words = _BETWEEN.split(_DISPLAY_NAME.sub(" ", "".join(visible)).lower())
    found = [word.removeprefix("mailto:").strip("'\u2018\u2019.:") for word in words if "@" in word]
    if not found:
        raise Refusal("That holds no email address.", field="email")
    if len(set(found)) > MOST_AT_ONCE:
        raise Refusal(f"Invite at most {MOST_AT_ONCE} people at once.", field="email")
    return list(dict.fromkeys(found))


@dataclass
class Invitations:
    # Each new person, with the link that sets their password.
    links: list[tuple[User, str]]
    had_accounts: list[str]
    mailed: int = 0
    mail_failure: str = ""


def invite(actor: Actor, addresses: list[str], host: str = "", **details: Any) -> Invitations:
    """Adds all who have no account yet, or none if an address is bad, and then mails the links."""
    actor.require(Permission.MANAGE_PEOPLE)
    with transaction.atomic():
        known = set(User.objects.filter(email__in=addresses).values_list("email", flat=True))
        # If all are known, the first is tried anyway, for its refusal.
        wanted = [address for address in addresses if address not in known] or addresses[:1]
        added = [people.create(actor, address, **details) for address in wanted]
    result = Invitations([(p, password_link(actor, p, host)) for p in added], sorted(known))
    try:
        for person, link in result.links:
            result.mailed += people.mail_link(actor, person, link)
    except mail.NotSent as failure:
        result.mail_failure = str(failure)
    return result
