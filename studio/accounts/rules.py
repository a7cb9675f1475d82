"""The rules that bind a person. For each the nearest wins: their own, their team's, the default."""

from typing import Any, Literal, NamedTuple

from studio.accounts.models import Policy, Team, User
from studio.core.fields import Words

# Each rule's name, and the column of `Policy` that holds its default.
DEFAULT_COLUMNS = {
    "scopes": "default_ceiling",
    "models": "default_models",
    "allowance": "default_allowance",
    "longest_key_days": "longest_key_days",
    "own_keys": "own_keys",
    "ask_first": "default_ask_first",
    "ask_above": "default_ask_above",
    "lead_answers": "lead_answers",
}
# As a rule's new value, it leaves the rule to the next level. None means no limit.
INHERIT = "inherit"

Source = Literal["own", "team", "default"]


class Rule(NamedTuple):
    value: Any
    source: Source


def _stored(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def inherited(team: Team | None, policy: Policy) -> dict[str, Rule]:
    """Returns the rules for a member of that team who has none of their own."""
    rules = {
        name: Rule(getattr(policy, column), "default") for name, column in DEFAULT_COLUMNS.items()
    }
    given = team.rules if team else {}
    return rules | {name: Rule(_stored(value), "team") for name, value in given.items()}


def in_force(person: User, policy: Policy | None = None) -> dict[str, Rule]:
    own = {name: Rule(_stored(value), "own") for name, value in person.own_rules.items()}
    return inherited(person.team, policy or Policy.current()) | own


class Bounds(NamedTuple):
    """What a request needs to know of its owner's rules, beside the ceiling."""

    models: Words | None = None
    team_name: str = ""
    rules_from_team: Words = ()
    ask_first: Words = ()
    ask_above: int | None = None
    lead_answers: bool = False

    @classmethod
    def of(cls, person: User) -> "Bounds":
        return cls(*(getattr(person, column) for column in BOUNDS_COLUMNS))

    def setter_of(self, rule: str) -> str:
        return f"Your team, {self.team_name}," if rule in self.rules_from_team else "An admin"

    def forbidding(self, rule: str, what: str, whom: str = "the owner") -> str:
        if rule in self.rules_from_team:
            return f"Your team, {self.team_name}, does not allow {what}."
        return f"An admin has not allowed {whom} {what}."


# The columns of `User` that make a `Bounds`, in its order.
BOUNDS_COLUMNS = ("allowed_models", *Bounds._fields[1:])


def in_words(name: str, value: Any) -> str:
    match name:
        case "scopes" | "models":
            return "any" if value is None else ", ".join(value) or "none"
        case "allowance":
            return "none" if value is None else f"{value:,} a month"
        case "ask_first":
            return ", ".join(value) or "none"
        case "ask_above":
            return "no price" if value is None else f"{value:,} credit{'s' * (value != 1)}"
        case "lead_answers":
            return "a lead or an admin" if value else "the owner"
        case "longest_key_days":
            return f"{value:,} day{'s' * (value != 1)}"
    return "allowed" if value else "not allowed"
