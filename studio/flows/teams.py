"""Creates, changes and removes teams."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from studio.accounts.models import Policy, Team, User
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core.fields import folded
from studio.core.text import one_line, some_of
from studio.errors import Outdated, Refusal, quoted
from studio.flows.rules import changed_rules, describe_changes, enforce
from studio.ledger.grants import LARGEST_GRANT

LONGEST_NAME = 60
# What the command line takes for no team.
NO_TEAM = "none"
_COLUMNS = ("name", "rules", "monthly_cap", "group")


def named(name: str) -> Team | None:
    return Team.objects.live().filter(folded_name=folded(one_line(name))).first()


def find(name: str) -> Team:
    if (team := named(name)) is None:
        raise Refusal(f"No team is named {quoted(name, LONGEST_NAME)}.", field="team")
    return team


def _check(team: Team) -> None:
    team.name, team.group = one_line(team.name), one_line(team.group)
    if not 1 <= len(team.name) <= LONGEST_NAME or "/" in team.name or not team.name.strip("."):
        raise Refusal(
            f"A team's name has 1 to {LONGEST_NAME} characters, and no slash.", field="name"
        )
    if team.name.lower() == NO_TEAM:
        raise Refusal(f"{team.name} means no team. Choose another name.", field="name")
    if (other := named(team.name)) and other.pk != team.pk:
        raise Refusal(f"There is a team named {other.name} already.", field="name")
    if len(team.group) > 255:
        raise Refusal("A group has at most 255 characters.", field="group")
    if team.monthly_cap is not None and not 0 <= team.monthly_cap <= LARGEST_GRANT:
        raise Refusal(f"A cap is between 0 and {LARGEST_GRANT:,} credits.", field="monthly_cap")


def _differences(before: Team, after: Team) -> list[str]:
    plain = [
        f"{column.replace('_', ' ')}: {'none' if value in (None, '') else value}"
        for column in ("name", "monthly_cap", "group")
        if (value := getattr(after, column)) != getattr(before, column)
    ]
    return plain + describe_changes(before.rules, after.rules)


def _subject(team: Team) -> str:
    return f"team_{team.pk}"


@transaction.atomic
def create(actor: Actor, name: str, rules: Mapping[str, Any] | None = None, **columns: Any) -> Team:
    """`columns` are `monthly_cap` and `group`."""
    actor.require(Permission.MANAGE_PEOPLE)
    Policy.lock()
    team = Team(name=name, rules=changed_rules({}, rules or {}), **columns)
    _check(team)
    team.save()
    words = [f"Created the team {team.name}", *_differences(Team(name=team.name), team)]
    record(actor, "team.created", _subject(team), "; ".join(words))
    return team


def _lock_as_read(as_read: Team) -> Team:
    Policy.lock()
    team = Team.objects.live().filter(pk=as_read.pk).first()
    if team is None or any(getattr(team, c) != getattr(as_read, c) for c in _COLUMNS):
        raise Outdated
    return team


@transaction.atomic
def change(
    actor: Actor, as_read: Team, rules: Mapping[str, Any] | None = None, **columns: Any
) -> bool:
    """Changes what is given, from its members' next request. Returns whether anything changed."""
    actor.require(Permission.MANAGE_PEOPLE)
    team = _lock_as_read(as_read)
    team.rules = changed_rules(team.rules, rules or {})
    for column, value in columns.items():
        setattr(team, column, value)
    _check(team)
    if not (words := _differences(as_read, team)):
        return False
    key_life = team.rules.get("longest_key_days") != as_read.rules.get("longest_key_days")
    enforce(actor, team.members.all(), key_life=key_life, team=team)
    # Last, since an order locks its credential and account before the team.
    team.save()
    record(
        actor,
        "team.changed",
        _subject(team),
        f"Changed the team {as_read.name} ({'; '.join(words)})",
    )
    return True


@transaction.atomic
def remove(actor: Actor, as_read: Team) -> None:
    """Refuses a team with members, who would fall back to rules that may allow more."""
    actor.require(Permission.MANAGE_PEOPLE)
    team = _lock_as_read(as_read)
    if count := team.members.filter(is_active=True).count():
        raise Refusal(
            f"{team.name} has {count:,} member{'s' * (count != 1)}. Move or deactivate them first, "
            "since without its rules they might be allowed more."
        )
    if names := list(team.destinations.values_list("name", flat=True)):
        raise Refusal(
            f"{team.name} has destinations for its notices: {some_of(names)}. Remove them first."
        )
    former = User.objects.filter(pk__in=list(team.members.values_list("pk", flat=True)))
    former.update(team=None, is_lead=False)
    enforce(actor, former)
    Team.objects.filter(pk=team.pk).update(removed_at=timezone.now())
    record(actor, "team.removed", _subject(team), f"Removed the team {team.name}")
