"""The three scopes. None implies another."""

from collections.abc import Iterable
from enum import StrEnum


class Scope(StrEnum):
    MODELS = "models"
    READ = "read"
    GENERATE = "generate"


ALL_SCOPES = tuple(scope.value for scope in Scope)

MEANINGS: dict[str, str] = {
    Scope.MODELS: "See which models exist and what they cost.",
    Scope.READ: "See the balance and all generations, and download outputs.",
    Scope.GENERATE: "Start and cancel generations.",
}


def known_scopes(names: Iterable[str]) -> tuple[str, ...]:
    """The real scopes among `names`, in their usual order."""
    given = set(names)
    return tuple(scope for scope in ALL_SCOPES if scope in given)
