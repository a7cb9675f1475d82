"""Checks the numbers and names in a credential's limits."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import get_close_matches

from studio.access import registry
from studio.core.fields import Words
from studio.credentials.limits import LARGEST_BUDGET, Limits
from studio.errors import Refusal, quoted
from studio.generations.models import MediaModel

HIGHEST_RATE_LIMIT = 1_000_000
_NOTHING = Limits()


def known_names(given: Iterable[str], known: Collection[str], field: str, noun: str = "") -> Words:
    """Returns the names as `known` spells and orders them, and refuses a typo."""
    wanted = {name.casefold() for name in given}
    if unknown := wanted - {name.casefold() for name in known}:
        typed = min(unknown)
        listed = known if len(known) <= 20 else get_close_matches(typed, known, 5, cutoff=0)
        some = ": " if listed is known else ". The nearest are "
        raise Refusal(
            f"{quoted(typed)} is not one of the {noun or field}{some}{', '.join(listed)}.",
            field=field,
        )
    return tuple(name for name in known if name.casefold() in wanted)


def known_to_ask_for(given: Iterable[str], held: Iterable[str]) -> Words:
    """Checks the tools and scopes that ask first.

    Those that are `held` may have gone since. They are kept, so that a server which is removed and
    added again still asks.
    """
    offered = registry.current()
    known = dict.fromkeys([*offered.scopes, *offered.tools, *held])
    return known_names(given, known, "ask_first", "tools and scopes")


def require_price_to_ask_above(price: int | None) -> None:
    if price is not None and not 0 <= price <= LARGEST_BUDGET:
        words = f"The price to ask above is between 0 and {LARGEST_BUDGET:,} credits."
        raise Refusal(words, field="ask_above")


def checked(limits: Limits, held: Limits = _NOTHING) -> Limits:
    """Returns the limits with their names put in order. `held` may name what has been removed."""
    require_price_to_ask_above(limits.ask_above)
    if limits.budget is not None and not 0 <= limits.budget <= LARGEST_BUDGET:
        raise Refusal(f"A budget is between 0 and {LARGEST_BUDGET:,} credits.", field="budget")
    if limits.rate_limit is not None and not 1 <= limits.rate_limit <= HIGHEST_RATE_LIMIT:
        raise Refusal(f"A rate limit is between 1 and {HIGHEST_RATE_LIMIT:,}.", field="rate_limit")
    offered = registry.current()
    limits = replace(limits, scopes=known_names(limits.scopes, offered.scopes, "scopes"))
    if limits.ask_first:
        limits = replace(limits, ask_first=known_to_ask_for(limits.ask_first, held.ask_first))
    if limits.tools is not None:
        limits = replace(limits, tools=known_names(limits.tools, offered.tools, "tools"))
    if limits.models is not None:
        models = sorted({*MediaModel.objects.values_list("pk", flat=True), *(held.models or ())})
        limits = replace(limits, models=known_names(limits.models, models, "models"))
    return limits


def still_asked(old: Limits, new: Limits) -> Limits:
    """Returns the old limits, without the names to ask for that the new ones have no need of.

    Those are the ones whose scope is dropped, or asks as a whole.
    """
    offered = registry.current()

    def is_needed(name: str) -> bool:
        scope = (
            name
            if name in offered.scopes or name not in offered.tools
            else offered.tools[name].scope
        )
        return scope in new.scopes and scope not in new.ask_first

    return replace(old, ask_first=tuple(filter(is_needed, old.ask_first)))
