"""Finds what a path names, or answers 404."""

from collections.abc import Callable
from typing import TypeVar

from django.db.models import Model, QuerySet

from studio.accounts.models import Team, User
from studio.api.errors import Rejected, about
from studio.credentials.models import Credential, CredentialQuerySet
from studio.errors import Refusal, quoted
from studio.flows import people, teams

_Found = TypeVar("_Found")
_Row = TypeVar("_Row", bound=Model)


def or_404(find: Callable[[str], _Found], name: str) -> _Found:
    """Calls a flow's `find`, whose only refusal is that there is no such thing."""
    try:
        return find(name)
    except Refusal as refusal:
        raise Rejected(404, str(refusal)) from None


def one_of(rows: QuerySet[_Row], noun: str, name: object) -> _Row:
    if (found := rows.first()) is None:
        # Cut short, since a secret is an easy thing to paste here by mistake.
        raise Rejected(404, f"There is no {noun} {quoted(name, 20)}.")
    return found


def person(email: str) -> User:
    return or_404(people.find, email)


def person_in(field: str, email: str) -> User:
    """Finds the person whom a field or a parameter names. A wrong name is that field's fault."""
    with about(field):
        return people.find(email)


def team_or_none(name: str | None) -> Team | None:
    return None if name is None or name.lower() == teams.NO_TEAM else teams.find(name)


def credential(credential_id: str) -> Credential:
    return one_of(Credential.objects.filter(pk=credential_id), "credential", credential_id)


def live_credentials_of(email: str) -> CredentialQuerySet:
    owned: CredentialQuerySet = Credential.objects.filter(owner__email=email.strip().lower())
    return owned.live()
