"""The step of a call that asks first: it asks, waits for the answer, or goes on with a yes."""

from functools import partial
from typing import NamedTuple

import orjson

from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Answerer, Json, ToolSpec
from studio.approvals import arguments as exact_arguments
from studio.approvals import requests, waiting
from studio.approvals.arguments import Exact
from studio.approvals.models import Approval, State
from studio.approvals.requests import Outcome, Step
from studio.calls import decisions
from studio.core.database import in_thread, write_in_thread
from studio.errors import Refusal
from studio.reasons import Reason
from studio.servers import in_flight

# The name of our one elicitation, under which the client answers it.
ELICITATION = "approval"


class Client(NamedTuple):
    """What a client can do, and has said. None of it can approve anything."""

    opens_urls: bool = False
    # Whether its user would not open the page, so that waiting is of no use.
    declined: bool = False


PLAIN = Client()


def _whose(approval: Approval) -> str:
    return "a team lead or an admin" if approval.answerer == Answerer.LEAD else "the user"


class Asked(Refusal):
    def __init__(self, approval: Approval, url: str) -> None:
        super().__init__(
            f"{approval.tool} asks first, so nothing has run. Give the user this link, where "
            f"{_whose(approval)} can approve the call: {url} Then make exactly the same call "
            f"again. It waits up to {waiting.WAIT_SECONDS} seconds for the answer, and runs if it "
            "is yes.",
            reason=Reason.ASKS_FIRST,
        )
        self._approval, self._url = approval, url

    def as_elicitation(self) -> Json:
        who = "a team lead or an admin" if self._approval.answerer == Answerer.LEAD else "you"
        message = f"{self._approval.tool} runs only once {who} approve{'s' * (who != 'you')} it."
        params = {"mode": "url", "message": message, "url": self._url}
        request = {"method": "elicitation/create", "params": params}
        return {"resultType": "input_required", "inputRequests": {ELICITATION: request}}


def _unanswered(approval: Approval, url: str) -> Refusal:
    return Refusal(
        f"There is no answer yet, so nothing has run. It waits for {_whose(approval)} at {url} "
        "Make exactly the same call again to wait longer.",
        reason=Reason.ASKS_FIRST,
    )


def _stopped(approval: Approval) -> Refusal:
    ask_again = "Nothing ran. The same call again would ask anew."
    match approval.status:
        case State.DENIED:
            because = f' The reason given: "{approval.reason}"' if approval.reason else ""
            words = f"This call was denied, and did not run. Do not repeat it.{because}"
        case State.USED:
            words = "Another repeat of this call has run it, and it was not run again."
        case State.LAPSED:
            words = f"The approval lapsed after an hour. {ask_again}"
        case _:
            words = f"The approval is void. {approval.reason} {ask_again}"
    return Refusal(words, reason=Reason.NOT_APPROVED)


async def _price(call: ToolCall, tool: ToolSpec, arguments: Json) -> int | None:
    """Refuses bad arguments, so that nobody is asked about a call that cannot run."""
    return await in_thread(partial(tool.quote, call, arguments)) if tool.quote else tool.price


async def _advance(request: requests.Request, waited_for: str | None = None) -> Outcome:
    step = partial(requests.advance, request, waited_for)
    return await write_in_thread(step, request.principal.owner_id)


async def _after_waiting(call: ToolCall, exact: Exact, approval: Approval) -> Outcome:
    if not await waiting.is_answered(approval):
        return Outcome(Step.WAIT, approval)
    # Or it would use up the approval, and run with nobody to hear the result.
    if await in_flight.was_cancelled(call):
        raise Refusal("The client cancelled the call. Nothing ran.", reason=Reason.CANCELLED)
    tool = await decisions.allow_again(call)
    price = await _price(call, tool, orjson.loads(exact.text)) or 0
    answerer = (call.asking and call.asking.answerer_at(price)) or Answerer.OWNER
    return await _advance(
        requests.Request(call.principal, tool, exact, price, answerer), approval.pk
    )


async def approved_arguments(
    call: ToolCall, tool: ToolSpec, arguments: Json, client: Client
) -> Json:
    """Returns the arguments with which the call may run now, or raises `Refusal`."""
    price = await _price(call, tool, arguments)
    # It was judged at this price, which could otherwise rise before the credits are held.
    call.highest_price = price or 0
    if not (answerer := call.asking and call.asking.answerer_at(price or 0)):
        return arguments
    exact = await in_thread(partial(exact_arguments.of_request, tool.name, call.body))
    if price is None:
        # It starts nothing, and gives again what the approved call gave.
        earlier = partial(requests.answerer_of_earlier, call.principal.credential_id, exact)
        call.approved_by = await in_thread(earlier)
        return arguments
    if call.free_request:
        await call.free_request()
    step, approval = await _advance(requests.Request(call.principal, tool, exact, price, answerer))
    if step is Step.WAIT and not client.declined:
        step, approval = await _after_waiting(call, exact, approval)
    url = call.base_url + approval.get_absolute_url()
    if step is Step.ASKED:
        raise Asked(approval, url)
    if step is not Step.RUN:
        raise _unanswered(approval, url) if step is Step.WAIT else _stopped(approval)
    call.approved_by, call.highest_price = Answerer(approval.answerer), approval.price
    # Only what was shown goes on, and so not the request's `_meta`.
    call.body = b'{"params":{"arguments":%b}}' % exact.text
    approved: Json = orjson.loads(exact.text)
    return approved
