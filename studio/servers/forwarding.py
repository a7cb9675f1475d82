"""Forwards one tool call to its server: as whom, within which limits, and at what price."""

import asyncio
import logging
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from functools import cached_property, partial
from uuid import UUID, uuid4

import msgspec
import orjson
from mcp.shared import inbound

from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json, ToolSpec
from studio.core.database import UNAVAILABLE, outage, write_in_thread
from studio.errors import Refusal
from studio.ledger.models import EntryKind
from studio.reasons import Reason
from studio.servers import (
    client,
    failures,
    gateway,
    health,
    in_flight,
    jsonrpc,
    links,
    oauth_client,
    paid_calls,
    sessions,
)
from studio.servers.background import in_background
from studio.servers.client import Session
from studio.servers.failures import ErrorReply, ServerFailure, SessionLost, Unauthorized
from studio.servers.models import Auth, Server, link_id
from studio.servers.program_host import OWNER_HEADER, SERVER_HEADER
from studio.servers.transport import Peer

log = logging.getLogger(__name__)

# Each further one follows a reply which shows that nothing ran: a lost session or an old token.
_MOST_ATTEMPTS = 4


class _Params(msgspec.Struct):
    arguments: msgspec.Raw = msgspec.Raw()
    meta: dict[str, msgspec.Raw] | None = msgspec.field(default=None, name="_meta")


class _Request(msgspec.Struct):
    params: _Params


_read_request = msgspec.json.Decoder(_Request).decode


@dataclass(slots=True)
class _Attempt:
    """Whose account and session a call uses, and how far it has got."""

    owner_id: int
    token: str = field(default="", repr=False)
    # Differs for each linking, so that a new account never inherits the old one's session.
    account: str = ""
    sent: bool = False
    last_used: tuple[Peer, Session] | None = None


@dataclass(frozen=True, eq=False)
class Forwarder:
    """The handler of one tool."""

    server: Server
    # As accepted, and so under the server's own name for it.
    definition: Json

    @cached_property
    def _mirrored_arguments(self) -> dict[tuple[str, ...], str]:
        return inbound.x_mcp_header_map(self.definition["inputSchema"])

    async def __call__(self, call: ToolCall, arguments: Json) -> Json:
        tool, server = call.registry.tools[call.log.tool], self.server
        attempt = _Attempt(call.principal.owner_id)
        limit, result = asyncio.timeout(server.timeout_seconds), None
        hold = uuid4() if tool.price else None
        flight = in_flight.Flight(call, server, limit, hold, len(call.body))
        in_flight.begin(flight)
        try:
            async with limit:
                result = await self._hold_and_send(call, tool, hold, attempt, arguments)
        except TimeoutError:
            if server.location.command and attempt.last_used and not flight.ended:
                in_background(client.close_if_stuck(*attempt.last_used))
            slow = failures.too_slow(server.timeout_seconds)
            raise flight.ended or self._as_refusal(call, attempt, slow) from None
        except ServerFailure as failure:
            raise self._as_refusal(call, attempt, failure) from None
        finally:
            in_flight.finish(flight)
            if hold:
                await _settle(hold, attempt.owner_id, result)
        if hold and not result.get("isError"):
            call.log.credits = tool.price
        return result

    async def _hold_and_send(
        self, call: ToolCall, tool: ToolSpec, hold: UUID | None, attempt: _Attempt, arguments: Json
    ) -> Json:
        params, call.body = self._params(call.body), b""
        mirrored = inbound.mcp_param_headers(self._mirrored_arguments, arguments)
        if call.free_request:
            await call.free_request()
        if hold:
            holding = partial(paid_calls.hold, hold, call.principal, tool)
            await write_in_thread(holding, attempt.owner_id)
        await self._find_account(attempt)
        lost: Session | None = None
        renewed, attempts_left = False, _MOST_ATTEMPTS
        while True:
            peer, key = self._route(attempt)
            session, attempt.sent, attempts_left = None, False, attempts_left - 1
            try:
                session = await sessions.session_for(self.server, key, peer, lost)
                attempt.sent, attempt.last_used = True, (peer, session)
                return await client.call_tool(peer, session, params, mirrored, call.report_progress)
            except SessionLost:
                if session is None or not attempts_left:
                    raise
                lost = session
            except Unauthorized as refusal:
                if self.server.auth != Auth.OAUTH or renewed or not attempts_left:
                    raise
                renewed = True
                attempt.token = await oauth_client.access_token(
                    self.server, attempt.owner_id, attempt.token, refusal
                )

    def _params(self, body: bytes) -> Json:
        """Returns the call's parameters, with its arguments as the very JSON that was sent."""
        given, params = (
            _read_request(body.removeprefix(BOM_UTF8)).params,
            {"name": self.definition["name"]},
        )
        if (arguments := bytes(given.arguments)) not in (b"", b"null"):
            params["arguments"] = orjson.Fragment(jsonrpc.on_one_line(arguments))
        # The protocol's own keys describe the assistant's exchange with us, and not ours.
        meta = {
            name: value
            for name, value in jsonrpc.verbatim(given.meta or {}).items()
            if name != "progressToken" and not name.startswith("io.modelcontextprotocol/")
        }
        return params | {"_meta": meta} if meta else params

    async def _find_account(self, attempt: _Attempt) -> None:
        server = self.server
        if not server.needs_link:
            attempt.token = server.location.secret
            return
        row = await links.link_lookup().row(link_id(server.pk, attempt.owner_id))
        if row is None:
            raise Unauthorized(401, "")
        secret, attempt.account = row[0], str(row[1])
        attempt.token = (
            secret.get("token")
            or oauth_client.fresh_token_in(secret["grant"])
            or await oauth_client.access_token(server, attempt.owner_id)
        )

    def _route(self, attempt: _Attempt) -> tuple[Peer, sessions.Key]:
        """Returns how to reach the server, and the key of the session to use."""
        server, location = self.server, self.server.location
        owner_id = 0 if server.shared_session else attempt.owner_id
        account = gateway.programs_path() if location.command else attempt.account
        key = sessions.Key(server.pk, server.revision, owner_id, account)
        if location.command:
            headers = {SERVER_HEADER: str(server.pk), OWNER_HEADER: str(owner_id)}
        else:
            headers = location.headers_with(attempt.token)
        largest = server.largest_reply_mb * 2**20
        pool, is_program = gateway.pool_for(server), bool(location.command)
        return Peer(pool, largest, headers, is_program, self._on_tools_changed), key

    def _on_tools_changed(self) -> None:
        health.read_again_soon(self.server)

    def _as_refusal(self, call: ToolCall, attempt: _Attempt, failure: ServerFailure) -> Refusal:
        """Words a failure for the assistant, and notes its real cause for admins."""
        server = self.server
        cause = server.location.without_secrets(failure.cause, [attempt.token])
        what = f"The server {server.name} {server.location.without_secrets(failure.what)}."
        if failure.reason == Reason.SERVER_SIGN_IN and server.needs_link:
            page = call.base_url + links.page_path(server)
            remedy = f"The user must link their account again, allowing this tool, at {page}"
            return Refusal(f"{what} The call did not run. {remedy}", reason=failure.reason)
        if isinstance(failure, ErrorReply) and attempt.sent:
            # Not noted, since it may quote the person's arguments. The tool may be gone, though.
            health.read_again_soon(server)
            return Refusal(f"{what} It said: {cause}", reason=Reason.TOOL_ERROR)
        health.note_failed_call(server, f"{call.log.tool}: it {failure.what}. {cause}")
        if failure.may_have_run and attempt.sent:
            advice = "The call may have run, and was not sent again."
        elif failure.reason == Reason.SERVER_SIGN_IN:
            advice = "The call did not run. An admin must replace the server's secret."
        else:
            advice = "The call did not run. An admin can see the cause on the Servers page."
        return Refusal(f"{what} {advice}", reason=failure.reason)


async def _settle(hold: UUID, owner_id: int, result: Json | None) -> None:
    kind = EntryKind.REFUND if result is None or result.get("isError") else EntryKind.SPEND
    settling = write_in_thread(partial(paid_calls.settle, hold, owner_id, kind), owner_id)
    try:
        # Shielded, so that a client which hangs up just now leaves nothing held.
        await asyncio.shield(settling)
    except UNAVAILABLE as error:
        # The result must still reach its caller. The hold is refunded as abandoned.
        log.warning("A paid call could not be settled. %s", outage(error))
