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

    @classmethod
    def of(cls, person: User) -> "Bounds":
        return cls(person.allowed_models, person.team_name, person.rules_from_team)

    def forbidding(self, rule: str, what: str, whom: str = "the owner") -> str:
        if rule in self.rules_from_team:
            return f"Your team, {self.team_name}, does not allow {what}."
        return f"An admin has not allowed {whom} {what}."


def in_words(name: str, value: Any) -> str:
    match name:
        case "scopes" | "models":
            return "any" if value is None else ", ".join(value) or "none"
        case "allowance":
            return "none" if value is None else f"{value:,} a month"
        case "longest_key_days":
            return f"{value:,} day{'s' * (value != 1)}"
    return "allowed" if value else "not allowed"
