"""The API's own tokens. One can list and revoke them, and never issue another."""

from datetime import datetime

from ninja import Query, Router
from pydantic import BaseModel, Field

from studio.api import lookups
from studio.api.authentication import Request
from studio.api.fields import Reasoned
from studio.api.paging import Page, Paging, page_of
from studio.api.writes import Written, write
from studio.credentials.models import ApiToken
from studio.flows import api_tokens
from studio.ops.records import Record, of_api_token

router = Router(tags=["API tokens"])


class Token(BaseModel):
    id: str
    name: str
    user: str
    fragment: str
    read_only: bool
    status: str
    created_at: datetime
    expires_at: datetime
    used_at: datetime | None = Field(description="To the minute.")


@router.get("/tokens", response=Page[Token])
def list_tokens(request: Request, query: Query[Paging]) -> Record:
    """Lists every admin's tokens, newest first."""
    found = ApiToken.objects.select_related("owner")
    return page_of(found, ("-created_at", "-pk"), query, lambda rows: map(of_api_token, rows))


@router.post("/tokens/{id}/revoke", response=Written[Token])
def revoke_token(
    request: Request, id: str, body: Reasoned | None = None, dry_run: bool = False
) -> Record:
    """Ends a token, from its next request."""
    named = ApiToken.objects.filter(pk=id)

    def change() -> Record:
        count = api_tokens.revoke_all(request.actor, named, body.reason if body else "")
        return {"changed": bool(count), "result": of_api_token(lookups.one_of(named, "token", id))}

    return write(change, dry_run)
