"""Runs a request's flows as one transaction or as a dry run, and shapes the reply to a write."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from typing import Generic, TypeVar

from django.db import transaction
from pydantic import BaseModel, Field

from studio.accounts.models import Policy
from studio.credentials.models import Credential, CredentialQuerySet
from studio.flows import impact
from studio.ops.records import Record

_Result = TypeVar("_Result")


class Effect(BaseModel):
    """What a change would do to one live credential."""

    credential_id: str
    gains: list[str]
    loses: list[str]
    repriced: list[str] = Field(description="The tools that it keeps, at another price.")
    asks_first: list[str] = Field(description="Those that would ask first, or on other terms.")
    stops_asking: list[str]
    gains_models: list[str]
    loses_models: list[str]
    ends_at: datetime | None = Field(description="When it would stop working, if that moves.")
    lasts_longer: bool
    used_lately: list[str] = Field(description="What is at stake and was used in 30 days.")


class Outcome(BaseModel):
    changed: bool = Field(description="Whether anything changed or, in a dry run, would.")
    dry_run: bool = False
    effects: list[Effect] | None = Field(None, description="Null except in a dry run.")


class Written(Outcome, Generic[_Result]):
    result: _Result = Field(description="As it is now or, in a dry run, as it would be.")


def write(
    change: Callable[[], Record], dry_run: bool, touched: CredentialQuerySet | None = None
) -> Record:
    """Returns the reply that `change` gives, with its effects on `touched` if it is a dry run.

    `change` must do nothing but read and write rows. It should look up what it changes itself,
    so that of two equal requests at once the second finds the first one's work.
    """
    reply: Record = {}

    @transaction.atomic
    def run() -> None:
        # The first in the order of locks, so the flows that follow may come in any order.
        Policy.lock()
        reply.update(change())

    if not dry_run:
        run()
        return reply
    effects = impact.effects_of(run, Credential.objects.none() if touched is None else touched)
    return reply | {"dry_run": True, "effects": [asdict(effect) for effect in effects]}
