"""Creates people and changes what they may do."""

from copy import copy

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils import timezone

from studio.accounts import links
from studio.accounts.models import Policy, User, new_salt
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core import mail
from studio.core.fields import Words
from studio.core.text import one_line
from studio.credentials.models import Credential
from studio.errors import Refusal, quoted
from studio.flows.revocation import revoke_all
from studio.generations.models import StorageUse
from studio.ledger import grants
from studio.ledger.models import Account
from studio.servers.links import delete_links

STARTING_CREDITS = 100


def find(email: str) -> User:
    person = User.objects.filter(email=email.strip().lower()).first()
    if person is None:
        raise Refusal(f"Nobody has the address {quoted(email, 80)}.", field="email")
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
def _admit(actor: Actor, person: User, credits: int, ceiling: Words | None = None) -> User:
    default = Policy.lock().default_ceiling
    person.ceiling = default if ceiling is None else ceiling
    person.has_own_ceiling = set(person.ceiling) != set(default)
    if User.objects.filter(email=person.email).exists():
        raise Refusal(f"{person.email} has an account already.", field="email")
    person.save()
    # An admin chose the address, and nobody can change it, so single sign-on may trust it.
    EmailAddress.objects.create(user=person, email=person.email, primary=True, verified=True)
    Account.objects.create(owner=person)
    StorageUse.objects.create(owner=person)
    role = "an admin" if person.is_admin else "a member"
    record(actor, "person.created", person.pk, f"Added {person.email} as {role}", person.pk)
    if credits:
        grants.grant(actor, person.pk, credits)
    return person


def create(
    actor: Actor,
    email: str,
    *,
    password: str | None = None,
    admin: bool = False,
    credits: int = STARTING_CREDITS,
    ceiling: Words | None = None,
) -> User:
    actor.require(Permission.MANAGE_PEOPLE)
    return _admit(actor, _draft(email, password, is_admin=admin), credits, ceiling)


def create_first_admin(address: str, token: str, email: str, password: str) -> User:
    person = _draft(email, password, is_admin=True)
    with transaction.atomic():
        Policy.lock()
        if not links.setup_is_open(token):
            raise Refusal("This set-up link has been used, or has expired.")
        # The link is the permission, until they are an admin.
        founder = Actor(person.email, address, granted=frozenset({Permission.MANAGE_CREDITS}))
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


def _change(actor: Actor, person: User, action: str, summary: str, **changes: object) -> None:
    User.objects.filter(pk=person.pk).update(**changes)
    person.refresh_from_db()
    record(actor, f"person.{action}", person.pk, summary, person.pk)


def is_last_admin(person: User) -> bool:
    """Whether removing them would leave no admin, or none who can sign in."""
    admins = set(User.objects.filter(is_admin=True, is_active=True))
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
    revoke_all(
        actor, Credential.objects.filter(owner=person), reason or "Its owner was deactivated."
    )
    person.refresh_from_db()


@transaction.atomic
def reactivate(actor: Actor, person: User) -> None:
    """Lets them sign in again. Their old credentials stay revoked."""
    actor.require(Permission.MANAGE_PEOPLE)
    summary = f"Reactivated {person.email}"
    _change(actor, person, "reactivated", summary, is_active=True, deactivation_reason="")


@transaction.atomic
def set_admin(actor: Actor, person: User, admin: bool) -> None:
    actor.require(Permission.MANAGE_PEOPLE)
    if not admin:
        _keep_an_admin(person)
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
