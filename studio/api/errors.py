"""Turns every failure into a JSON reply that names the cause and, if there is one, the field."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import BadRequest, RequestDataTooBig, SuspiciousOperation
from django.http import HttpResponse, JsonResponse, RawPostDataException
from django.http.multipartparser import MultiPartParserError
from ninja.errors import HttpError, ValidationError
from pydantic import BaseModel, Field

from studio.core.database import UNAVAILABLE, outage
from studio.core.logs import redact
from studio.errors import Outdated, Refusal
from studio.reasons import Reason

log = logging.getLogger(__name__)

_STATUSES = {Reason.FORBIDDEN: 403, Reason.UNAVAILABLE: 503}
_MALFORMED = (
    BadRequest,
    HttpError,
    MultiPartParserError,
    RawPostDataException,
    SuspiciousOperation,
)
# What pydantic adds to a location to say which member of a union it tried.
_UNION_MEMBER = re.compile(r"(constrained-)?(int|str|bool|float)|[\w-]*\[.*")


class Error(BaseModel):
    error: str = Field(description="The cause, in a sentence or two.")
    field: str | None = Field(None, description="The field at fault, such as rules.scopes.")


class Rejected(Refusal):
    """A refusal that has a status of its own."""

    def __init__(
        self,
        status: int,
        message: str,
        field: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message, field=field)
        self.status, self.headers = status, dict(headers or {})


@contextmanager
def about(field: str) -> Iterator[None]:
    """Lays any refusal in the block to this field."""
    try:
        yield
    except Refusal as refusal:
        refusal.field = field
        raise


@contextmanager
def renaming(fields: Mapping[str, str]) -> Iterator[None]:
    """Gives a refusal the API's name for its field, where the flow has another."""
    try:
        yield
    except Refusal as refusal:
        refusal.field = fields.get(refusal.field or "", refusal.field)
        raise


def _first_problem(problems: list[dict[str, Any]]) -> Rejected:
    first = problems[0]
    # A body's location begins with the name of the view's parameter, which callers never see.
    parts = list(map(str, first["loc"][2 if first["loc"][0] == "body" else 1 :]))
    if first["type"] == "extra_forbidden":
        field = ".".join(parts)[:100]
        return Rejected(422, f"There is no field {field!r} here.", field)
    if field := ".".join(part for part in parts if not _UNION_MEMBER.fullmatch(part))[:100]:
        return Rejected(422, f"{field}: {first['msg'].removeprefix('Value error, ')}.", field)
    return Rejected(422, "The body must be a JSON object.")


def _as_rejection(error: Exception) -> Rejected:
    if isinstance(error, Rejected):
        return error
    if isinstance(error, Refusal):
        status = 409 if isinstance(error, Outdated) else _STATUSES.get(error.reason, 422)
        return Rejected(status, str(error), error.field)
    if isinstance(error, ValidationError):
        return _first_problem(error.errors)
    if isinstance(error, RequestDataTooBig):
        return Rejected(413, "The body is too large.")
    if isinstance(error, _MALFORMED):
        return Rejected(400, "The request is malformed.")
    if isinstance(error, UNAVAILABLE):
        return Rejected(503, f"{outage(error)} Try again in a moment.", None, {"Retry-After": "5"})
    log.error("A request to the API failed", exc_info=error)
    return Rejected(500, "Something went wrong. The cause is in the server's log.")


def reply_to(error: Exception) -> HttpResponse:
    rejected = _as_rejection(error)
    # A message may quote the request, where a secret is an easy thing to paste by mistake.
    body = {"error": redact(str(rejected)), "field": rejected.field and redact(rejected.field)}
    return JsonResponse(body, status=rejected.status, headers=rejected.headers)
