"""Checks rules, and brings people's copies of them, their keys and their balances into line."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db.models import F, Max, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from studio.access import registry
from studio.accounts import rules
from studio.accounts.models import LONGEST_KEY_DAYS, Policy, Team, User
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.credentials.models import Credential, CredentialKind
from studio.errors import Refusal
from studio.flows.limit_checks import known_names, known_to_ask_for, require_price_to_ask_above
from studio.generations.models import MediaModel
from studio.ledger import allowances
from studio.ledger.grants import LARGEST_GRANT

_BATCH = 500


def checked_rule(name: str, value: Any, before: Any = None) -> Any:
    """Returns the value as it is stored. Names in `before` may have been removed since."""
    if name == "scopes":
        return list(known_names(value, registry.current().scopes, "scopes"))
    if name == "models" and value is not None:
        ids = sorted({*MediaModel.objects.values_list("pk", flat=True), *(before or ())})
        return list(known_names(value, ids, "models"))
    if name == "ask_first":
        return list(known_to_ask_for(value, before or ()))
    if name == "ask_above":
        require_price_to_ask_above(value)
    if name == "allowance" and value is not None and not 0 <= value <= LARGEST_GRANT:
        raise Refusal(f"An allowance is between 0 and {LARGEST_GRANT:,} credits.", field=name)
    if name == "longest_key_days" and not 1 <= value <= LONGEST_KEY_DAYS:
        raise Refusal(f"The longest key life is between 1 and {LONGEST_KEY_DAYS} days.", field=name)
    return value


def changed_rules(stored: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a person's or a team's rules after the changes, of which some may be `INHERIT`."""
    given = {n: v for n, v in changes.items() if v != rules.INHERIT}
    kept = {name: value for name, value in stored.items() if name not in changes}
    return kept | {name: checked_rule(name, v, stored.get(name)) for name, v in given.items()}


def describe_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [
        f"{name.replace('_', ' ')}: "
        + (rules.in_words(name, after[name]) if name in after else "inherited")
        for name in rules.DEFAULT_COLUMNS
        if (name in before, before.get(name)) != (name in after, after.get(name))
    ]


def _copies(person: User, in_force: dict[str, rules.Rule]) -> dict[str, Any]:
    return {
        "ceiling": in_force["scopes"].value,
        "allowed_models": in_force["models"].value,
        "allowance": in_force["allowance"].value,
        **{name: in_force[name].value for name in ("ask_first", "ask_above", "lead_answers")},
        "team_name": person.team.name if person.team else "",
        "rules_from_team": tuple(name for name, rule in in_force.items() if rule.source == "team"),
    }


def _shorten_keys(actor: Actor, owner_ids: list[int], days: int) -> None:
    """Makes no secret outlast its owner's rule. One that is older already ends now."""
    life, now = timedelta(days=days), timezone.now()
    # A service account's OAuth client has a lifetime and a secret, as a key does.
    like_a_key = Q(kind=CredentialKind.KEY) | Q(owner__is_service=True)
    timed = Credential.objects.live().filter(like_a_key, owner__in=owner_ids)
    dated = timed.annotate(issued_at=Coalesce(Max("secrets__created_at"), F("created_at")))
    for key in dated.filter(expires_at__gt=F("issued_at") + life + timedelta(minutes=1)).order_by(
        "pk"
    ):
        ends = max(key.issued_at + life, now)
        Credential.objects.filter(pk=key.pk).update(expires_at=ends, lifetime_days=days)
        summary = f"“{key.name}” now expires on {ends:%Y-%m-%d}, since a key may last {days:,} days"
        record(actor, f"{key.kind}.shortened", key.pk, summary, key.owner_id)


def enforce(
    actor: Actor, people: QuerySet[User], *, key_life: bool = False, team: Team | None = None
) -> None:
    """Call it in the transaction that changed a rule for these people, with the policy locked.

    With `key_life`, that rule may have changed, and so keys are held to it. `team` is theirs,
    with changes that are not saved yet.
    """
    actor.require(Permission.MANAGE_PEOPLE)
    policy = Policy.current()
    outdated: dict[tuple[tuple[str, Any], ...], list[int]] = defaultdict(list)
    by_key_life: dict[int, list[int]] = defaultdict(list)
    locked = people.select_for_update(no_key=True, of=["self"]).select_related("team")
    for person in locked.order_by("pk"):
        person.team = team or person.team
        in_force = rules.in_force(person, policy)
        copies = _copies(person, in_force)
        if any(getattr(person, column) != value for column, value in copies.items()):
            outdated[tuple(copies.items())].append(person.pk)
        by_key_life[in_force["longest_key_days"].value].append(person.pk)
    for values, ids in outdated.items():
        for start in range(0, len(ids), _BATCH):
            User.objects.filter(pk__in=ids[start : start + _BATCH]).update(**dict(values))
    for days, ids in by_key_life.items() if key_life else ():
        for start in range(0, len(ids), _BATCH):
            _shorten_keys(actor, ids[start : start + _BATCH], days)
    allowances.top_up(actor, people)
