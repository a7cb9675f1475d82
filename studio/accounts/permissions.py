"""Who makes a change, and the permission that each flow requires of them."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import Self

from studio.accounts.models import User
from studio.errors import Refusal
from studio.reasons import Reason


class Permission(Enum):
    """The value ends the sentence "You may not …"."""

    MANAGE_PEOPLE = "manage people"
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
    PAUSE_CREDENTIALS = "pause or resume those credentials"
    REVOKE_CREDENTIALS = "revoke those credentials"
    USE_GENERATIONS = "order or change that person's generations"


_STOPPING = {Permission.PAUSE_CREDENTIALS, Permission.REVOKE_CREDENTIALS}
# An admin can stop anyone's credential, but cannot act as its owner.
_OWNERS_ALONE = {Permission.EDIT_CREDENTIALS, Permission.USE_GENERATIONS, Permission.LINK_ACCOUNTS}
_OF_OWNERS = _OWNERS_ALONE | _STOPPING
# Running a program would turn an admin's password into a shell.
_OF_ADMINS = set(Permission) - _OWNERS_ALONE - {Permission.ADD_PROGRAMS}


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

    @classmethod
    def person(cls, user: User, address: str = "") -> "Actor":
        return cls(user.email, address, user)

    def at(self, address: str) -> Self:
        return replace(self, address=address)

    @property
    def user_id(self) -> int | None:
        return self.user.pk if self.user else None

    def may(self, permission: Permission, owner_id: int | None = None) -> bool:
        """Returns whether it has the permission for that owner's things or, with none, for all."""
        if self.user is None or not self.user.is_active:
            return permission in self.granted
        as_owner = owner_id == self.user.pk and permission in _OF_OWNERS
        return as_owner or (self.user.is_admin and permission in _OF_ADMINS)

    def require(self, permission: Permission, owner_id: int | None = None) -> None:
        if not self.may(permission, owner_id):
            raise Forbidden(permission)


def _system(name: str, *permissions: Permission) -> Actor:
    return Actor(name, granted=frozenset(permissions))


COMMAND_LINE = _system("command line", *Permission)
SCHEDULER = _system("scheduler", Permission.REVOKE_CREDENTIALS, Permission.SYNC_SERVERS)
LEAK_REPORT = _system("leak report", Permission.REPORT_LEAKS, Permission.REVOKE_CREDENTIALS)
# It ends a connection whose token it presents, or has replayed.
OAUTH_CLIENT = _system("OAuth client", Permission.REGISTER_CLIENTS, Permission.REVOKE_CREDENTIALS)
NOT_PEOPLE = (COMMAND_LINE, SCHEDULER, LEAK_REPORT, OAUTH_CLIENT)
