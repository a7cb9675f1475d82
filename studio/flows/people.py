"""Creates people and changes what they may do."""

import re
from collections.abc import Mapping
from copy import copy
from typing import Any

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils import timezone

from studio.accounts import links, rules
from studio.accounts.models import Policy, Team, User, new_salt
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core import mail
from studio.core.fields import Words
from studio.core.text import one_line
from studio.credentials.models import Credential
from studio.errors import Outdated, Refusal, quoted
from studio.flows import api_tokens
from studio.flows.revocation import revoke_all
from studio.flows.rules import changed_rules, describe_changes, enforce
from studio.generations.models import StorageUse
from studio.ledger import grants
from studio.ledger.models import Account
from studio.servers.links import delete_links

STARTING_CREDITS = 100
SERVICE_NAME = re.compile(r"[a-z][a-z0-9._-]{1,59}")


def find(email: str) -> User:
    person = User.objects.filter(email=one_line(email).lower()).first()
    if person is None:
        kind = "address" if "@" in email else "name"
        raise Refusal(f"Nobody has the {kind} {quoted(email, 80)}.", field="email")
    return person


def _give_password(person: User, password: str) -> None:
    """Checks and hashes a password. That is slow on purpose, so call it before a transaction."""
    try:
        validate_password(password, person)
    except ValidationError as error:
        raise Refusal(" ".join(error.messages), field="password") from None
    person.set_password(password)


def _draft(email: str, password: str | None, **details: object) -> User:
    person = User(email=email.strip().lower(), **details)
    try:
        validate_email(person.email if len(person.email) <= 254 else "")
    except ValidationError:
        raise Refusal(f"{quoted(email, 80)} is not an email address.", field="email") from None
    if password is None:
        person.set_unusable_password()
    else:
        _give_password(person, password)
    return person


@transaction.atomic
def _admit(actor: Actor, person: User, credits: int | None, ceiling: Words | None = None) -> User:
    policy = Policy.lock()
    inherited = rules.inherited(person.team, policy)
    if User.objects.filter(email=person.email).exists():
        raise Refusal(f"{person.email} has an account already.", field="email")
    if person.team_id and not Team.objects.live().filter(pk=person.team_id).exists():
        raise Outdated
    if ceiling is not None and set(ceiling) != set(inherited["scopes"].value):
        person.own_rules = {"scopes": ceiling} | person.own_rules
    person.own_rules = changed_rules({}, person.own_rules)
    person.save()
    if not person.is_service:
        # An admin chose the address, and nobody can change it, so single sign-on may trust it.
        EmailAddress.objects.create(user=person, email=person.email, primary=True, verified=True)
    Account.objects.create(owner=person)
    StorageUse.objects.create(owner=person)
    role = (
        "a service account" if person.is_service else "an admin" if person.is_admin else "a member"
    )
    place = f" in {person.team.name}" if person.team else ""
    words = [f"Added {person.email} as {role}{place}", *describe_changes({}, person.own_rules)]
    record(actor, "person.created", person.pk, "; ".join(words), person.pk)
    if credits is None:
        allowance = rules.in_force(person, policy)["allowance"].value
        credits = STARTING_CREDITS if allowance is None else 0
    if credits:
        grants.grant(actor, person.pk, credits)
    enforce(actor, User.objects.filter(pk=person.pk))
    person.refresh_from_db()
    return person


def create(
    actor: Actor,
    email: str,
    *,
    password: str | None = None,
    admin: bool = False,
    credits: int | None = None,
    ceiling: Words | None = None,
    team: Team | None = None,
    own_rules: Mapping[str, Any] | None = None,
) -> User:
    """With no `credits` they start with 100 or, if one applies, with their allowance."""
    actor.require(Permission.MANAGE_PEOPLE)
    person = _draft(email, password, is_admin=admin, team=team, own_rules=dict(own_rules or {}))
    return _admit(actor, person, credits, ceiling)


def create_service(
    actor: Actor,
    name: str,
    *,
    credits: int | None = None,
    team: Team | None = None,
    own_rules: Mapping[str, Any] | None = None,
) -> User:
    actor.require(Permission.MANAGE_PEOPLE)
    account = User(email=name.strip().lower(), is_service=True, team=team)
    account.own_rules = dict(own_rules or {})
    if not SERVICE_NAME.fullmatch(account.email):
        raise Refusal(
            "A service account's name has 2 to 60 letters, digits, hyphens, dots and underscores, "
            "and starts with a letter.",
            field="name",
        )
    account.set_unusable_password()
    return _admit(actor, account, credits)


def create_first_admin(address: str, token: str, email: str, password: str) -> User:
    person = _draft(email, password, is_admin=True)
    with transaction.atomic():
        Policy.lock()
        if not links.setup_is_open(token):
            raise Refusal("This set-up link has been used, or has expired.")
        # The link is the permission, until they are an admin.
        granted = frozenset({Permission.MANAGE_CREDITS, Permission.MANAGE_PEOPLE})
        founder = Actor(person.email, address, granted=granted)
        return _admit(founder, person, STARTING_CREDITS)


def set_password_by_link(address: str, token: str, password: str) -> User:
    """Sets the password of the person whose link this is, and returns them."""
    used = Refusal("This link has been used. Ask an admin for a new one.")
    if not (person := links.password_link_user(token)):
        raise used
    as_linked = User.objects.filter(pk=person.pk, password=person.password, salt=person.salt)
    _give_password(person, password)
    with transaction.atomic():
        if not as_linked.update(password=person.password):
            raise used
        actor = Actor.person(person, address)
        record(actor, "person.password_set", person.pk, "Set a password by link", person.pk)
    return person


def mail_link(actor: Actor, person: User, link: str) -> bool:
    """Mails a password link. Returns False without a mail server, and may raise `NotSent`."""
    actor.require(Permission.MANAGE_PEOPLE)
    subject = "An admin reset your password" if person.current_notice else "You are invited"
    sender = actor.user.email if actor.user else "An admin"
    body = f"{sender} sent you this link. Open it within 7 days to set your password:"
    mail.send(person.email, subject, f"{body}\n\n{link}\n")
    return mail.enabled()


def mail_second_factor_notice(actor: Actor, person: User) -> bool:
    """Tells them of a reset. Returns False without a mail server, and may raise `NotSent`."""
    actor.require(Permission.MANAGE_PEOPLE)
    mail.send(person.email, "An admin reset your second factor", person.notice)
    return mail.enabled()


def _change(actor: Actor, person: User, action: str, summary: str, **changes: object) -> None:
    User.objects.filter(pk=person.pk).update(**changes)
    person.refresh_from_db()
    record(actor, f"person.{action}", person.pk, summary, person.pk)


def is_last_admin(person: User) -> bool:
    """Whether removing them would leave no admin, or none who can sign in and stays."""
    admins = set(User.objects.filter(is_admin=True, is_active=True, ends_at=None))
    by_single_sign_on = set(User.objects.filter(is_admin=True, socialaccount__isnull=False))
    working = {each for each in admins if each.has_usable_password() or each in by_single_sign_on}
    return {person} in (admins, working)


def _keep_an_admin(leaving: User) -> None:
    Policy.lock()
    if is_last_admin(leaving):
        raise Refusal(
            f"{leaving.email} is the last admin who can sign in. Make someone else an admin "
            "first. An invitation counts once it is accepted."
        )


@transaction.atomic
def deactivate(actor: Actor, person: User, reason: str = "") -> None:
    actor.require(Permission.MANAGE_PEOPLE)
    _keep_an_admin(person)
    reason = one_line(reason)[:300]
    summary = f"Deactivated {person.email}" + (f": {reason}" if reason else "")
    closed = {"is_active": False, "salt": new_salt(), "deactivation_reason": reason}
    # On a copy, since the actor may be this very person, and must stay active until the end.
    _change(actor, copy(person), "deactivated", summary, **closed)
    delete_links(person.pk)
    api_tokens.revoke_all(actor, person.api_tokens.all())
    revoke_all(
        actor, Credential.objects.filter(owner=person), reason or "Its owner was deactivated."
    )
    person.refresh_from_db()


@transaction.atomic
def reactivate(actor: Actor, person: User) -> None:
    """Lets them sign in again. Their credentials stay revoked, and a past end date goes."""
    actor.require(Permission.MANAGE_PEOPLE)
    summary = f"Reactivated {person.email}"
    Policy.lock()
    person.refresh_from_db()
    if person.is_active:
        return
    ends_at = None if person.has_ended else person.ends_at
    _change(
        actor,
        person,
        "reactivated",
        summary,
        is_active=True,
        deactivation_reason="",
        ends_at=ends_at,
    )
    enforce(actor, User.objects.filter(pk=person.pk))


@transaction.atomic
def set_admin(actor: Actor, person: User, admin: bool) -> None:
    actor.require(Permission.MANAGE_PEOPLE)
    if admin and person.is_service:
        raise Refusal("A service account cannot be an admin.", field="admin")
    if not admin:
        _keep_an_admin(person)
        api_tokens.revoke_all(actor, person.api_tokens.all())
    summary = f"Made {person.email} {'an admin' if admin else 'a member'}"
    _change(actor, person, "role_changed", summary, is_admin=admin)


def _reset(actor: Actor, person: User, what: str, **changes: object) -> None:
    """Ends their sessions, and leaves a notice that whoever uses the reset cannot dismiss."""
    notice = f"{actor.name} reset your {what} on {timezone.now():%Y-%m-%d at %H:%M} UTC."
    action = f"{what.replace(' ', '_')}_reset"
    summary = f"Reset the {what} of {person.email}"
    _change(
        actor,
        person,
        action,
        summary,
        salt=new_salt(),
        notice=f"{person.current_notice} {notice}".strip(),
        notice_at=timezone.now(),
        **changes,
    )


@transaction.atomic
def reset_password(actor: Actor, person: User) -> None:
    """Ends their password. `links.password_link` then gives the way back in."""
    actor.require(Permission.MANAGE_PEOPLE)
    if not person.is_active:
        raise Refusal(f"{person.email} is deactivated.")
    if person.is_service:
        raise Refusal(f"{person.email} is a service account, which cannot sign in.")
    if actor.user == person:
        raise Refusal("That would lock you out. Change your own password on your account page.")
    if User.objects.select_for_update(no_key=True).get(pk=person.pk).only_invited:
        summary = f"Made a new invitation link for {person.email}"
        _change(actor, person, "invited_again", summary, salt=new_salt())
        return
    person.set_unusable_password()
    # Or whoever had the account could come back by a single sign-on that they had linked.
    SocialAccount.objects.filter(user=person).delete()
    _reset(actor, person, "password", password=person.password)


@transaction.atomic
def reset_second_factor(actor: Actor, person: User) -> None:
    actor.require(Permission.MANAGE_PEOPLE)
    Authenticator.objects.filter(user=person).delete()
    _reset(actor, person, "second factor")
