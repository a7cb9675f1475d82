"""A server's tools: accepting their definitions, and setting category, price and leaving out."""

from typing import Literal

from ninja import Router
from pydantic import Field

from studio.accounts.models import Policy
from studio.api import lookups
from studio.api.authentication import Request
from studio.api.errors import Rejected, about
from studio.api.fields import Input, Names, Number, optional
from studio.api.servers import ServerDetail, ServerTool, detail_of, digest_of, find
from studio.api.writes import Written, write
from studio.flows import impact, server_tools
from studio.ops import server_records
from studio.ops.records import Record

router = Router(tags=["Servers"])


class Acceptance(Input):
    digest: str = Field(description="From the reply in which you read the definitions.")
    tools: Names = optional("Only these, even if left out. By default all that await review.")
    for_everyone: bool = Field(False, description="Adds its scopes to the default ceiling.")


class ToolChanges(Input):
    category: Literal["read", "write", "delete"] = optional()
    price: Number = optional("Credits for each call that succeeds.")
    left_out: bool = optional()


@router.post("/servers/{name}/accept", response=Written[ServerDetail])
def accept_tools(request: Request, name: str, body: Acceptance, dry_run: bool = False) -> Record:
    """Accepts exactly the definitions that you read. If any has changed since, it answers 409."""

    def change() -> Record:
        server, ceiling = find(name), Policy.current().default_ceiling
        if body.digest != digest_of(server):
            message = "Those are not the definitions that the server offers now. Read them again."
            raise Rejected(409, message, "digest")
        with about("tools"):
            chosen = [tool for tool in server.tools.all() if tool.awaits_review]
            if body.tools is not None:
                chosen = server_tools.named(server, body.tools)
            changed = any(tool.state != "accepted" for tool in chosen)
            server_tools.accept(request.actor, server, chosen, body.for_everyone)
        changed |= Policy.current().default_ceiling != ceiling
        return {"changed": changed, "result": detail_of(find(name))}

    return write(change, dry_run, impact.holding(find(name).scopes))


@router.patch("/servers/{name}/tools/{tool}", response=Written[ServerTool])
def change_tool(
    request: Request, name: str, tool: str, body: ToolChanges, dry_run: bool = False
) -> Record:
    """Sets a tool's category or price, or leaves it out. It goes by our name or its server's."""

    def change() -> Record:
        server = find(name)
        [found] = lookups.or_404(lambda wanted: server_tools.named(server, [wanted]), tool)
        before = {field: getattr(found, field) for field in ToolChanges.model_fields}
        after = before | body.given()
        server_tools.change(request.actor, found, **after)
        found.refresh_from_db()
        return {"changed": after != before, "result": server_records.of_tool(found)}

    return write(change, dry_run, impact.holding(find(name).scopes))
