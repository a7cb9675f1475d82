"""The tools that describe what is on offer and what can be spent."""

from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json
from studio.builtin.arguments import Arguments
from studio.builtin.declaration import DECIMAL, FLAG, NUMBER, TEXT, list_of, record, tool, untyped
from studio.core.database import in_thread
from studio.generations import catalog
from studio.generations.media.limits import MAX_INPUT_BYTES, MAX_PIXELS
from studio.ledger import balances, budgets
from studio.scopes import MODELS, READ

_OPTION = record(
    name=TEXT,
    description=TEXT,
    type=TEXT,
    minimum=DECIMAL,
    maximum=DECIMAL,
    choices=list_of(TEXT),
    default=untyped("Of the option's type."),
)
_INPUT = {"name": TEXT, "description": TEXT, "required": FLAG, "most": NUMBER}
_MODEL = record(
    id=TEXT,
    name=TEXT,
    description=TEXT,
    workflow=TEXT,
    credits=NUMBER,
    available=FLAG,
    unavailableBecause=TEXT,
    prompt=TEXT,
    promptRequired=FLAG,
    inputRequired=FLAG,
    inputAccepted=FLAG,
    inputs=list_of(record(**_INPUT)),
    maxCount=NUMBER,
    aspectRatios=list_of(TEXT),
    options=list_of(_OPTION),
    limits=record(promptCharacters=NUMBER, seconds=NUMBER, inputBytes=NUMBER, inputPixels=NUMBER),
)
_ENGINE_DOWN = "Its engine is down, so a generation would fail. Use another model, or try later."


def _describe(listing: catalog.Listing) -> Json:
    model, spec = listing.model, listing.spec
    limits = {"promptCharacters": spec.prompt_limit, "seconds": model.time_limit}
    if spec.inputs:
        limits |= {"inputBytes": MAX_INPUT_BYTES, "inputPixels": MAX_PIXELS}
    return {
        "id": model.pk,
        "name": model.name,
        "description": model.description,
        "workflow": spec.workflow,
        "credits": model.credits,
        "available": not listing.outage,
        **({"unavailableBecause": _ENGINE_DOWN} if listing.outage else {}),
        "prompt": spec.prompt or "Not used, except as a label.",
        "promptRequired": bool(spec.prompt),
        "inputRequired": any(each.required for each in spec.inputs),
        "inputAccepted": bool(spec.inputs),
        "inputs": [{name: getattr(each, name) for name in _INPUT} for each in spec.inputs],
        "maxCount": spec.most_outputs,
        "aspectRatios": spec.aspect_ratios,
        "options": [option.describe() for option in spec.options],
        "limits": limits,
    }


@tool(
    MODELS,
    "model",
    "read",
    title="List models",
    summary="See the models and their prices",
    description="List the models you can generate with: each one's id, price in credits for one "
    "output, what its prompt is, the inputs it takes in order, and its options, aspect ratios and "
    "limits. Call this before generate.",
    result={"models": list_of(_MODEL)},
)
async def list_models(call: ToolCall, arguments: Arguments) -> Json:
    principal = call.principal
    return {"models": await in_thread(lambda: list(map(_describe, catalog.offered(principal))))}


@tool(
    READ,
    "credit",
    "read",
    title="Get credits",
    summary="See the balance",
    description="Get the account's credits: balance can be spent now, and held is set aside for "
    "unfinished generations. budgetRemaining is what this credential may still spend in its "
    "budgetPeriod, or null if it has no budget.",
    result={
        "balance": NUMBER,
        "held": NUMBER,
        "budgetRemaining": untyped("An integer or null."),
        "budget": NUMBER,
        "budgetPeriod": TEXT,
    },
)
async def get_credits(call: ToolCall, arguments: Arguments) -> Json:
    principal, limits = call.principal, call.principal.limits
    balance, held = await balances.balance_and_held(principal.owner_id)
    if limits.budget is None:
        return {"balance": balance, "held": held, "budgetRemaining": None}
    spent = await budgets.look_up_spent(principal.credential_id, limits.budget_period)
    return {
        "balance": balance,
        "held": held,
        "budgetRemaining": limits.budget_left(spent),
        "budget": limits.budget,
        "budgetPeriod": limits.budget_period,
    }
