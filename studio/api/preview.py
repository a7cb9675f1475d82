"""Which tools a credential sees, which credentials can call a tool, and whether it asks first."""

from typing import Any, Literal

from ninja import Query, Router
from pydantic import BaseModel, Field

from studio.access import narrowing, registry
from studio.access.decision import asking_for
from studio.access.preview import Preview as Seen
from studio.access.tool_spec import Answerer, ToolSpec
from studio.api import lookups
from studio.api.authentication import Request
from studio.api.errors import Rejected, about
from studio.api.fields import Input
from studio.api.paging import Page, Paging, page_of_names
from studio.api.writes import Written, write
from studio.core.fields import split_words
from studio.credentials.limits import Limits
from studio.credentials.models import Credential
from studio.credentials.principal import Principal, imagined, principal_of
from studio.errors import Refusal, quoted
from studio.flows import impact, limit_checks, tool_approvals
from studio.ops.credential_records import of_preview
from studio.ops.records import Record

router = Router(tags=["Preview"])
_Answerer = Literal["owner", "lead"]


class Explained(BaseModel):
    name: str
    reason: str


class Preview(BaseModel):
    tools: list[dict[str, Any]] = Field(description="Exactly as tools/list gives them.")
    asks_first: list[Explained] = Field(description="Those among them that wait for an approval.")
    withheld: list[Explained]
    ignored: list[str] = Field(description="The terms of the narrowing that select nothing.")
    tokens: int = Field(description="Roughly how much of an assistant's context the list takes.")


class Subject(BaseModel):
    credential: str = Field("", description="The id of a key or connection.")
    scopes: str | None = Field(None, max_length=20_000, description="Of an imagined key: a,b.")
    person: str = Field("", description="The imagined key's owner, whose rules then apply.")
    narrow_scope: str = Field("", description="A value of X-MCP-Scope.")
    narrow_tools: str = Field("", description="A value of X-MCP-Tools.")


class Tool(BaseModel):
    name: str
    scope: str
    group: str
    category: str
    price: int
    unavailable: str = Field(description="Why nobody can use it for now, if so.")
    approval: _Answerer | None = Field(description="Who answers, if it asks first for everyone.")


class Requirement(Input):
    approval: _Answerer | None = Field(description="Who answers. Null for no such requirement.")


class Required(BaseModel):
    name: str
    approval: _Answerer | None


class Caller(BaseModel):
    credential_id: str
    name: str
    user: str
    can_call: bool
    reason: str | None = Field(description="Why it cannot.")
    asks_first: str | None = Field(description="Why it must ask first, if it can call it and must.")


def _principal(subject: Subject) -> Principal:
    if bool(subject.credential) == (subject.scopes is not None):
        raise Refusal("Give either credential or scopes.", field="credential")
    if subject.credential and subject.person:
        raise Refusal("A person goes with scopes. A credential has its owner.", field="person")
    if subject.scopes is None:
        with about("credential"):
            return principal_of(lookups.credential(subject.credential))
    limits = limit_checks.checked(Limits(split_words(subject.scopes)))
    if subject.person:
        return imagined(lookups.person_in("person", subject.person), limits)
    return Principal(limits)


@router.get("/preview", response=Preview)
def get_preview(request: Request, query: Query[Subject]) -> Record:
    """Gives the tools that a credential or an imagined key sees, and why others are withheld."""
    principal, tools = _principal(query), registry.current()
    narrowed = narrowing.parse(tools, query.narrow_scope, query.narrow_tools)
    return of_preview(Seen(tools, principal, narrowed))


@router.get("/tools", response=Page[Tool])
def list_tools(request: Request, query: Query[Paging]) -> Record:
    """Lists the built-in tools and the accepted tools of servers, by name."""
    tools = registry.current().tools

    def record(name: str) -> Record:
        return {field: getattr(tools[name], field) for field in Tool.model_fields}

    return page_of_names(tools, "tools", query, lambda names: map(record, names))


@router.patch("/tools/{name}", response=Written[Required])
def require_approval(
    request: Request, name: str, body: Requirement, dry_run: bool = False
) -> Record:
    """Makes a tool ask first for everyone, or stops that."""
    name = lookups.or_404(tool_approvals.known_tool, name)

    def change() -> Record:
        answerer = Answerer(body.approval) if body.approval else None
        changed = tool_approvals.require(request.actor, name, answerer)
        return {"changed": changed, "result": {"name": name, "approval": body.approval}}

    return write(change, dry_run, tool_approvals.credentials_with(name))


def _why_it_asks(credential: Credential, tool: ToolSpec) -> str | None:
    asking = asking_for(principal_of(credential), tool)
    return asking.explanation if asking else None


@router.get("/tools/{name}/callers", response=Page[Caller])
def list_callers(request: Request, name: str, query: Query[Paging]) -> Record:
    """Lists the live credentials that have a tool's scope, and whether each can call it."""
    if (tool := registry.current().tools.get(name)) is None:
        raise Rejected(404, f"No tool named {quoted(name)} is offered.")
    verdicts = impact.verdicts_on(tool)

    def records(ids: list[str]) -> list[Record]:
        found = Credential.objects.select_related("owner").in_bulk(ids)
        return [
            {
                "credential_id": pk,
                "name": found[pk].name,
                "user": found[pk].owner.email,
                "can_call": (denial := verdicts[pk]) is None,
                "reason": denial and denial.message,
                "asks_first": None if denial else _why_it_asks(found[pk], tool),
            }
            for pk in ids
        ]

    return page_of_names(verdicts, "callers", query, records)
