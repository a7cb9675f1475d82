"""Forms that first show which live credentials their change affects, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.template.defaultfilters import pluralize

from studio.credentials.models import Credential, CredentialQuerySet
from studio.dashboard.forms.shown import ShownForm
from studio.flows import impact

_MOST_ROWS = 50


def _day(effect: impact.Effect) -> object:
    """Only the day, since a key that is too old already ends at the moment of saving."""
    return effect.ends_at and effect.ends_at.date()


@dataclass
class Effects:
    """For `parts/effects.html`."""

    all: list[impact.Effect]

    def __bool__(self) -> bool:
        return bool(self.all)

    @property
    def identity(self) -> object:
        """Leaves out what was used lately, which may change freely."""
        return [(vars(e) | {"ends_at": _day(e), "used_lately": ()}) for e in self.all]

    @property
    def sentence(self) -> str:
        count, used = len(self.all), sum(bool(each.used_lately) for each in self.all)
        changes = f"This affects {count:,} live credential{pluralize(count)}."
        return changes + f" {used:,} used what is affected in the last 30 days." * bool(used)

    @property
    def rows(self) -> list[tuple[Credential, impact.Effect]]:
        """Those that would be missed most come first."""
        first = sorted(self.all, key=lambda e: (not e.used_lately, not e.loses))[:_MOST_ROWS]
        found = Credential.objects.select_related("owner").in_bulk([e.credential_id for e in first])
        return [(found[each.credential_id], each) for each in first]

    @property
    def more(self) -> int:
        return max(0, len(self.all) - _MOST_ROWS)


class EffectsForm(ShownForm):
    """Saves only once the person has seen the effects, and only while they stay the same."""

    accept_label = "Save with these effects"

    def save(self) -> None:
        """Runs the flow. It is also run, and rolled back, to find the effects."""
        raise NotImplementedError

    def touched(self) -> CredentialQuerySet:
        """Returns the credentials that the change could affect."""
        raise NotImplementedError

    def other_warnings(self) -> Sequence[str]:
        return ()

    @cached_property
    def effects(self) -> Effects:
        return Effects(impact.effects_of(self.save, self.touched()))

    def check(self) -> None:
        _ = self.effects

    def warnings(self) -> Sequence[str]:
        return [*self.other_warnings(), *([self.effects.sentence] if self.effects else [])]

    def at_stake(self) -> object:
        return [self.other_warnings(), self.effects.identity]
