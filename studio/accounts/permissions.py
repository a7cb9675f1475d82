"""Who makes a change, and the permission that each flow requires of them."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import Self

from django.db.models import Q, QuerySet

from studio.accounts.models import User
from studio.errors import Refusal
from studio.reasons import Reason


class Permission(Enum):
    """The value ends the sentence "You may not …"."""

    MANAGE_PEOPLE = "manage people and teams"
    MANAGE_CREDITS = "grant or take back credits"
    MANAGE_MODELS = "manage models and fonts"
    MANAGE_CLIENTS = "manage OAuth clients"
    MANAGE_SERVERS = "manage servers"
    SYNC_SERVERS = "read a server's tools"
    ADD_PROGRAMS = "add a stdio program here. That takes the command line"
    LINK_ACCOUNTS = "link or unlink that person's accounts"
    MANAGE_SETTINGS = "change the settings"
    RAISE_RATE_LIMIT = "raise a rate limit"
    REGISTER_CLIENTS = "register an OAuth client"
    REPORT_LEAKS = "report a leak"
    EDIT_CREDENTIALS = "issue or change credentials for that person"
    ISSUE_API_TOKENS = "issue an API token"
    REVOKE_API_TOKENS = "revoke that API token"
    SEE_CREDENTIALS = "see that person's credentials and spending"
    NARROW_CREDENTIALS = "narrow that person's credentials"
    PAUSE_CREDENTIALS = "pause or resume those credentials"
    REVOKE_CREDENTIALS = "revoke those credentials"
    ANSWER_APPROVALS = "answer that approval"
    CHOOSE_MAIL = "choose that person's mail"
    USE_GENERATIONS = "order or change that person's generations"


_OVERSIGHT = {
    Permission.SEE_CREDENTIALS,
    Permission.PAUSE_CREDENTIALS,
    Permission.REVOKE_CREDENTIALS,
    Permission.ANSWER_APPROVALS,
}
# An admin can stop or narrow anyone's credential, but cannot act as its owner.
_OWNERS_ALONE = {
    Permission.EDIT_CREDENTIALS,
    Permission.USE_GENERATIONS,
    Permission.LINK_ACCOUNTS,
    Permission.CHOOSE_MAIL,
}
_OF_OWNERS = _OWNERS_ALONE | _OVERSIGHT | {Permission.NARROW_CREDENTIALS}
# Running a program would turn an admin's password into a shell.
_OF_ADMINS = set(Permission) - _OWNERS_ALONE - {Permission.ADD_PROGRAMS}
# A service account cannot sign in, so admins and its team's leads do these for it.
_FOR_SERVICES = {Permission.EDIT_CREDENTIALS, Permission.NARROW_CREDENTIALS}


class Forbidden(Refusal):
    def __init__(self, permission: Permission) -> None:
        super().__init__(f"You may not {permission.value}.", reason=Reason.FORBIDDEN)


@dataclass(frozen=True)
class Actor:
    """A person, or a named part of the system. One with no user may do only what it is granted."""

    name: str
    address: str = ""
    user: User | None = None
    granted: frozenset[Permission] = frozenset()
    # An API token has its admin's permissions, but none of those that they have as an owner.
    by_token: bool = False
    read_only: bool = False

    @classmethod
    def person(cls, user: User, address: str = "") -> "Actor":
        return cls(user.email, address, user)

    def at(self, address: str) -> Self:
        return replace(self, address=address)

    @property
    def user_id(self) -> int | None:
        return self.user.pk if self.user else None

    @property
    def led_team_id(self) -> int | None:
        user = self.user
        return user.team_id if user and user.is_lead and not self.by_token else None

    def _may_for_all(self, permission: Permission) -> bool:
        if self.user is None or not self.user.is_active or self.user.has_ended:
            return permission in self.granted
        if self.read_only and permission != Permission.SEE_CREDENTIALS:
            return False
        if self.by_token and permission == Permission.ISSUE_API_TOKENS:
            return False
        return self.user.is_admin and permission in _OF_ADMINS

    def people_for(self, permission: Permission) -> QuerySet[User]:
        """Returns those for whose things it has the permission."""
        user, people = self.user, User.objects.all()
        if self._may_for_all(permission):
            return people
        if user is None or not user.is_active or user.has_ended or self.read_only:
            return people.none()
        found = Q(pk=user.pk) if permission in _OF_OWNERS and not self.by_token else Q(pk__in=[])
        if self.led_team_id and permission in _OVERSIGHT:
            found |= Q(team_id=self.led_team_id)
        if permission in _FOR_SERVICES and (user.is_admin or self.led_team_id):
            found |= Q(is_service=True) & (Q() if user.is_admin else Q(team_id=self.led_team_id))
        return people.filter(found)

    def may(self, permission: Permission, owner_id: int | None = None) -> bool:
        """Returns whether it has the permission for that owner's things or, with none, for all."""
        if self._may_for_all(permission):
            return True
        return owner_id is not None and self.people_for(permission).filter(pk=owner_id).exists()

    def require(self, permission: Permission, owner_id: int | None = None) -> None:
        if not self.may(permission, owner_id):
            raise Forbidden(permission)


def _system(name: str, *permissions: Permission) -> Actor:
    return Actor(name, granted=frozenset(permissions))


COMMAND_LINE = _system("command line", *Permission)
SCHEDULER = _system(
    "scheduler",
    *(Permission.REVOKE_CREDENTIALS, Permission.SYNC_SERVERS, Permission.MANAGE_CREDITS),
    # To deactivate people at their end date.
    *(Permission.MANAGE_PEOPLE, Permission.REVOKE_API_TOKENS),
)
# It admits a domain's people, and sets their team.
SINGLE_SIGN_ON = _system("single sign-on", Permission.MANAGE_PEOPLE, Permission.MANAGE_CREDITS)
LEAK_REPORT = _system(
    "leak report",
    Permission.REPORT_LEAKS,
    Permission.REVOKE_CREDENTIALS,
    Permission.REVOKE_API_TOKENS,
)
# It ends a connection whose token it presents, or has replayed.
OAUTH_CLIENT = _system("OAuth client", Permission.REGISTER_CLIENTS, Permission.REVOKE_CREDENTIALS)
NOT_PEOPLE = (COMMAND_LINE, SCHEDULER, SINGLE_SIGN_ON, LEAK_REPORT, OAUTH_CLIENT)
