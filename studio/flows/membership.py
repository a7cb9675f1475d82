"""Sets a person's team, rules and end date, and hands a leaver's work to someone else."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from studio.accounts import rules as rule_values
from studio.accounts.models import Policy, Team, User
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core.fields import folded
from studio.errors import Outdated, Refusal, quoted
from studio.flows import people
from studio.flows.rules import changed_rules, describe_changes, enforce
from studio.generations import quota
from studio.generations.models import UNFINISHED, Generation, StorageUse
from studio.ledger import balances
from studio.ledger.models import EntryKind

END_DATE_REASON = "Their end date has passed."
_COLUMNS = ("team_id", "is_lead", "ends_at", "own_rules")


def end_of(day: date) -> datetime:
    """Returns the moment at which an account ends, if this is its last UTC day."""
    if not 1970 <= day.year < 3000:
        raise Refusal("An end date is between the years 1970 and 2999.", field="ends")
    return datetime.combine(day + timedelta(days=1), time.min, UTC)


def parse_end(text: str) -> datetime | None:
    """Reads a last day, an exact time (UTC unless it says), or `never`."""
    text = text.strip()
    if text.lower() in ("never", "none", ""):
        return None
    with suppress(ValueError):
        return end_of(date.fromisoformat(text))
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        end_of(moment.date())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise Refusal(f"{quoted(text)} is not a date like 2027-03-31.", field="ends")


def _differences(before: User, after: User) -> list[str]:
    words = describe_changes(before.own_rules, after.own_rules)
    if after.team_id != before.team_id:
        words.append(f"team: {after.team.name if after.team else 'none'}")
    if after.is_lead != before.is_lead:
        words.append("leads the team" if after.is_lead else "no longer a lead")
    if after.ends_at != before.ends_at:
        words.append(f"last day: {after.last_day or 'none'}")
    return words


def _check(person: User, before: User) -> None:
    if person.team_id and not Team.objects.live().filter(pk=person.team_id).exists():
        raise Outdated
    if person.is_lead and (person.is_service or not person.team_id):
        raise Refusal("Only a person who is in a team can lead it.", field="is_lead")
    if person.ends_at and not before.ends_at and people.is_last_admin(before):
        words = f"{person.email} is the last admin who can sign in, and so cannot have an end date."
        raise Refusal(words, field="ends")


@transaction.atomic
def change(
    actor: Actor, as_read: User, rules: Mapping[str, Any] | None = None, **columns: Any
) -> bool:
    """Sets any of `team`, `is_lead` and `ends_at`, and rules. Returns whether anything changed."""
    actor.require(Permission.MANAGE_PEOPLE)
    policy = Policy.lock()
    person = User.objects.select_for_update(no_key=True).get(pk=as_read.pk)
    if any(getattr(person, column) != getattr(as_read, column) for column in _COLUMNS):
        raise Outdated
    key_life = rule_values.in_force(person, policy)["longest_key_days"].value
    person.own_rules = changed_rules(person.own_rules, rules or {})
    if columns.get("team", person.team) != person.team:
        person.is_lead = False
    for column, value in columns.items():
        setattr(person, column, value)
    if not (words := _differences(as_read, person)):
        return False
    _check(person, as_read)
    person.save(update_fields=_COLUMNS)
    record(
        actor,
        "person.changed",
        person.pk,
        f"Changed {person.email} ({'; '.join(words)})",
        person.pk,
    )
    if person.has_ended and person.is_active:
        people.deactivate(actor, person, END_DATE_REASON)
    shorter = rule_values.in_force(person, policy)["longest_key_days"].value < key_life
    enforce(actor, User.objects.filter(pk=person.pk), key_life=shorter)
    return True


def teams_for(groups: Iterable[str]) -> list[Team]:
    claimed = {folded(group) for group in groups}
    return [team for team in Team.objects.live() if folded(team.group or team.name) in claimed]


def follow_groups(actor: Actor, person: User, groups: Iterable[str]) -> None:
    """Sets the team that these groups name. Among several, their present team wins."""
    actor.require(Permission.MANAGE_PEOPLE)
    with transaction.atomic():
        Policy.lock()
        person, teams = User.objects.get(pk=person.pk), teams_for(groups)
        if person.team not in teams:
            change(actor, person, team=teams[0] if teams else None)


def deactivate_ended(actor: Actor) -> None:
    """Deactivates those whose end date has passed. They have been refused since it did."""
    actor.require(Permission.MANAGE_PEOPLE)
    due = User.objects.filter(is_active=True, ends_at__lte=timezone.now())
    for person in list(due):
        with transaction.atomic():
            Policy.lock()
            if due.filter(pk=person.pk).exists():
                people.deactivate(actor, person, END_DATE_REASON)


def _require_ready(leaver: User, heir: User) -> None:
    if leaver.is_active:
        raise Refusal(f"Deactivate {leaver.email} first.")
    if not heir.is_active or heir.has_ended:
        raise Refusal(f"{heir.email} is deactivated.", field="to")
    unfinished = Generation.objects.filter(owner=leaver, status__in=UNFINISHED)
    if leaver.account.held or unfinished.exists():
        raise Refusal(f"{leaver.email} has work that is not finished. Try again when it is.")


@transaction.atomic
def hand_over(actor: Actor, leaver: User, heir: User) -> tuple[int, int]:
    """Moves a deactivated person's generations and balance. Returns how many of each."""
    actor.require(Permission.MANAGE_PEOPLE)
    locked = User.objects.select_for_update(no_key=True).filter(pk__in=[leaver.pk, heir.pk])
    found = {person.pk: person for person in locked.order_by("pk")}
    accounts = {owner_id: balances.lock(owner_id) for owner_id in found}
    leaver, heir = found[leaver.pk], found[heir.pk]
    _require_ready(leaver, heir)
    generations = Generation.objects.filter(owner=leaver)
    count, credits = generations.filter(deleted=False).count(), accounts[leaver.pk].balance
    if not (count or credits):
        return 0, 0
    generations.update(owner=heir)
    stored = StorageUse.objects.select_for_update().get(pk=leaver.pk).bytes
    quota.add(leaver.pk, -stored)
    quota.add(heir.pk, stored)
    if credits:
        to, since = f"Handed over to {heir.email}", f"Handed over from {leaver.email}"
        balances.post(accounts[leaver.pk], EntryKind.CORRECTION, credits, note=to)
        balances.post(accounts[heir.pk], EntryKind.GRANT, credits, note=since)
    summary = (
        f"Handed {count:,} generation{'s' * (count != 1)} and {credits:,} credit"
        f"{'s' * (credits != 1)} from {leaver.email} to {heir.email}"
    )
    for person in (leaver, heir):
        record(actor, "person.handed_over", person.pk, summary, person.pk)
    return count, credits
