"""Least privilege: what a credential was granted, against what it has used."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.utils import timezone

from studio.access.preview import visible_names
from studio.access.registry import Registry
from studio.activity import usage
from studio.credentials.limits import Limits
from studio.credentials.models import Credential
from studio.credentials.principal import Principal

IDLE_AFTER = timedelta(days=usage.WINDOW_DAYS)
_UNUSED_SHOWN = 9


def idleness(last_used: datetime | None) -> str:
    if last_used is None:
        return "never used"
    return "idle" if last_used < timezone.now() - IDLE_AFTER else ""


@dataclass(frozen=True)
class Advice:
    # Each granted tool, with how often it was used in the window.
    uses: dict[str, int]
    # The limits that keep exactly the used tools. None if there is nothing to drop, or to go by.
    suggested: Limits | None

    @property
    def more_unused(self) -> int:
        """How many unused tools `rows` leaves out."""
        return len(self.uses) - len(self.rows)

    @property
    def rows(self) -> list[tuple[str, int]]:
        """Every used tool, and the first few unused ones."""
        folded = {*[name for name, count in self.uses.items() if not count][_UNUSED_SHOWN:]}
        return [row for row in self.uses.items() if row[0] not in folded]


def advise(registry: Registry, credential: Credential) -> Advice:
    recent = usage.recent_uses(credential.pk)
    # The owner's ceiling is left out: it can be raised again, and narrowing cannot be undone.
    granted = visible_names(
        registry, Principal(credential.limits, tools_as_of=credential.tools_as_of)
    )
    used = tuple(name for name in granted if name in recent)
    suggested = None
    if used and used != granted:
        scopes = registry.known_scopes(registry.tools[name].scope for name in used)
        suggested = replace(credential.limits, scopes=scopes, tools=used)
    return Advice({name: recent.get(name, 0) for name in granted}, suggested)
