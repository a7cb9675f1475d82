"""Starts generations: checks the order, holds its credits, takes its inputs, queues it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import Max, Min, Q

from studio.access import registry, spending_notices
from studio.access.decision import asking_for
from studio.access.tool_spec import Answerer
from studio.accounts.permissions import Actor, Forbidden, Permission
from studio.core.crypto import digest
from studio.credentials.limits import Limits
from studio.credentials.principal import Principal, imagined, locked_principal
from studio.errors import Refusal
from studio.generations import catalog, files, inputs, queue, quota, titles
from studio.generations.catalog import Listing
from studio.generations.inputs import UPLOAD, Source
from studio.generations.models import (
    UNFINISHED,
    Generation,
    GenerationFile,
    Role,
    Status,
)
from studio.generations.permissions import Requester, require_tool
from studio.generations.queries import searchable
from studio.generations.specs import Order, Spec
from studio.ledger import balances, budgets, holds
from studio.reasons import Reason
from studio.scopes import GENERATE

MOST_UNFINISHED = 100


@dataclass(frozen=True)
class Buyer:
    requester: Requester
    max_credits: int | None = None
    idempotency_key: str = ""
    request_digest: str = ""
    # For an admin's test run.
    free: bool = False

    @property
    def owner_id(self) -> int:
        if isinstance(self.requester, Principal):
            return self.requester.owner_id
        if self.requester.user is None:
            raise Forbidden(Permission.USE_GENERATIONS)
        return self.requester.user.pk

    @property
    def credential_id(self) -> str | None:
        """None when a person orders by hand."""
        return self.requester.credential_id if isinstance(self.requester, Principal) else None


def digest_of(*arguments: object) -> str:
    return digest(json.dumps(arguments, sort_keys=True, default=str))


def earlier_result(buyer: Buyer) -> Generation | None:
    """Returns what this idempotency key already started, if anything."""
    if not buyer.idempotency_key:
        return None
    # Spelled as the partial index is, so that the database uses it.
    keyed = Generation.objects.filter(idempotency_key__gt="", idempotency_key=buyer.idempotency_key)
    same_key = keyed.filter(credential_id=buyer.credential_id)
    earlier = next((found for found in same_key if found.owner_id == buyer.owner_id), None)
    if earlier and earlier.request_digest != buyer.request_digest:
        raise Refusal("That idempotencyKey was used with other arguments. Use a new key.")
    return earlier


def _require_allowed(buyer: Buyer, model_id: str) -> None:
    requester = buyer.requester
    require_tool(requester, "generate", buyer.owner_id)
    if isinstance(requester, Principal):
        catalog.require_allowed(model_id, requester)
        if buyer.free:
            raise Forbidden(Permission.MANAGE_MODELS)
    elif buyer.free:
        requester.require(Permission.MANAGE_MODELS)
    else:
        catalog.require_allowed(model_id, require_may_generate(requester))


def require_may_generate(actor: Actor) -> Principal:
    """A person's rules bind their own orders too. Returns them as a principal with no limits."""
    if actor.user is None:
        raise Forbidden(Permission.USE_GENERATIONS)
    principal = imagined(actor.user, Limits())
    if GENERATE not in actor.user.ceiling:
        words = principal.bounds.forbidding("scopes", "the generate scope", "you")
        raise Refusal(words, reason=Reason.CEILING)
    return principal


def _require_no_lead_needed(person: Principal, price: int) -> None:
    """An order by hand is its owner's own yes, which is not enough where a lead must answer."""
    asking = asking_for(person, registry.current().tools["generate"])
    if asking and asking.answerer_at(price) == Answerer.LEAD:
        words = f"{asking.explanation} Order it through an assistant, which can ask for that."
        raise Refusal(words, reason=Reason.NOT_APPROVED)


def checked(
    buyer: Buyer, listing: Listing, order: Order, sources: Sequence[object] = ()
) -> tuple[Order, int]:
    """Returns the order in its clean form and its price, or refuses it. It changes nothing.

    `sources` has something for each input that is given or promised, and None for one that is not.
    """
    _require_allowed(buyer, listing.model.pk)
    names = tuple(place.name for place, _ in listing.spec.assign(sources, UPLOAD))
    order = replace(listing.spec.clean(order), inputs=names, title=titles.clean(order.title))
    listing.engine.check_order(listing.model, order)
    price = 0 if buyer.free else listing.model.credits * order.count
    if buyer.max_credits is not None and price > buyer.max_credits:
        raise Refusal(f"The price is {price}, above maxCredits of {buyer.max_credits}.")
    if isinstance(buyer.requester, Actor) and not buyer.free:
        _require_no_lead_needed(require_may_generate(buyer.requester), price)
    return order, price


def _store_inputs(
    generation: Generation, spec: Spec, sources: Sequence[Source]
) -> Iterator[GenerationFile]:
    for number, (place, source) in enumerate(spec.assign(sources, UPLOAD), 1):
        file = GenerationFile(
            generation=generation,
            role=Role.INPUT,
            number=number,
            input_name=place.name,
            content_type=f"{place.media}/*",
        )
        if isinstance(source, inputs.Content):
            with inputs.naming(file, several=len(sources) > 1):
                inputs.store(source, file)
        yield file


def start(
    buyer: Buyer, listing: Listing, order: Order, sources: Sequence[Source] = ()
) -> Generation:
    """Queues a generation, or reserves it if an input is required or promised but not here yet."""
    order, price = checked(buyer, listing, order, sources)
    generation = Generation(
        owner_id=buyer.owner_id,
        credential_id=buyer.credential_id,
        model_id=listing.model.pk,
        credits=price,
        count=order.count,
        title=order.title,
        prompt=order.prompt,
        search_text=searchable(order.title, order.prompt),
        aspect_ratio=order.aspect_ratio,
        options=order.options,
        idempotency_key=buyer.idempotency_key,
        request_digest=buyer.request_digest,
    )
    started, generation.inputs = None, []
    try:
        for file in _store_inputs(generation, listing.spec, sources):
            generation.inputs.append(file)
        inputs.require_mask_fits(generation.inputs)
        generation.status = Status.RESERVED if generation.awaited_inputs else Status.QUEUED
        with spending_notices.of_refusal(buyer.owner_id, buyer.credential_id or "", price):
            started = _hold_and_save(buyer, generation)
    finally:
        if started is not generation:
            files.discard(*(file.name for file in generation.inputs))
    return started


def _lock_limits(buyer: Buyer, generation: Generation) -> Limits:
    """Locks the buyer's credential, and checks again what it allows now."""
    principal = locked_principal(buyer.credential_id or "")
    _require_allowed(replace(buyer, requester=principal), generation.model_id)
    return principal.limits


@transaction.atomic
def _hold_and_save(buyer: Buyer, generation: Generation) -> Generation:
    spender = buyer.credential_id or ""
    # The credential is locked before the account, as in a revocation, and read afresh.
    limits = _lock_limits(buyer, generation) if spender else Limits()
    account = balances.lock(buyer.owner_id)
    if earlier := earlier_result(buyer):
        return earlier
    unfinished = Generation.objects.filter(owner_id=buyer.owner_id, status__in=UNFINISHED)
    if unfinished.count() >= MOST_UNFINISHED:
        raise Refusal(
            f"This account has {MOST_UNFINISHED} unfinished generations. Wait, or cancel some."
        )
    budgets.require_room(spender, limits.budget, limits.budget_period, generation.credits)
    quota.require_room(buyer.owner_id, size := sum(file.size for file in generation.inputs))
    holds.hold(account, generation.credits, generation.pk, spender, generation.model_id)
    spending_notices.after_hold(account, spender, limits, generation.credits)
    if generation.status == Status.QUEUED:
        generation.turn = next_turn(generation)
        queue.announce_on_commit(generation.model_id)
    generation.save(force_insert=True)
    GenerationFile.objects.bulk_create(generation.inputs)
    quota.add(buyer.owner_id, size)
    return generation


def next_turn(generation: Generation) -> int:
    """Returns a place behind the person's own jobs, but level with the head of everyone else's."""
    jobs = Generation.objects.filter(
        model_id=generation.model_id, status__in=(Status.QUEUED, Status.PROCESSING)
    )
    turns: dict[str, int] = jobs.aggregate(
        head=Min("turn", filter=Q(status=Status.QUEUED), default=0),
        running=Max("turn", filter=Q(status=Status.PROCESSING), default=0),
        after_own=Max("turn", filter=Q(owner_id=generation.owner_id), default=-1) + 1,
    )
    return max(turns.values())
