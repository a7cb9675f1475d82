"""Joins the resources into one API, and describes it in OpenAPI."""

import re
from functools import cache
from typing import Any

import orjson
from django.http import HttpRequest
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.operation import Operation
from ninja.parser import Parser

from studio.api import (
    activity,
    approvals,
    clients,
    credentials,
    destinations,
    errors,
    fonts,
    media_models,
    people,
    person_actions,
    policy,
    preview,
    server_tools,
    servers,
    service_credentials,
    spend,
    teams,
    tokens,
)

PREFIX = "/api/v1/"
_RESOURCES = (
    *(people, person_actions, teams, credentials, service_credentials, preview, approvals),
    *(
        servers,
        server_tools,
        media_models,
        fonts,
        clients,
        policy,
        destinations,
        tokens,
        activity,
        spend,
    ),
)
FAILURES = {
    "400": "The body is not JSON.",
    "401": "There is no live API token.",
    "403": "The token is read-only, or no token may do this.",
    "404": "The path names nothing.",
    "405": "The path does not take this method.",
    "409": "What is stored is not what the request expects.",
    "413": "The body is too large.",
    "422": "A field is wrong, or the change is refused.",
    "429": "The token is over its rate limit. See Retry-After.",
    "503": "The database or Redis cannot be reached. Try again.",
}
_DRY_RUN = "Changes and mails nothing, and gives the effects on live credentials."


class _Parser(Parser):
    """Reads a body exactly as `request_checks` did."""

    def parse_body(self, request: HttpRequest) -> Any:
        return orjson.loads(request.body)


class _Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__


# `urls` authenticates every request, before django-ninja sees it.
api = _Api(
    title="Scope Studio management API",
    version="1",
    description="Everything that an admin does in the pages, apart from adding a stdio program.",
    urls_namespace="api",
    openapi_url=None,
    docs_url=None,
    parser=_Parser(),
)
for _resource in _RESOURCES:
    api.add_router("", _resource.router)
for _kind in (Exception, HttpError, ValidationError):
    api.exception_handler(_kind)(lambda request, error: errors.reply_to(error))


@cache
def document() -> dict[str, Any]:
    """Returns the OpenAPI document, with the token and the errors that every operation shares."""
    described = api.get_openapi_schema(path_prefix=PREFIX)
    found: dict[str, Any] = orjson.loads(
        orjson.dumps(dict(described), option=orjson.OPT_NON_STR_KEYS)
    )
    components = found["components"]
    components["schemas"]["Error"] = errors.Error.model_json_schema()
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    components["responses"] = {
        f"Error{status}": {"description": words, "content": content}
        for status, words in FAILURES.items()
    }
    failures = {status: {"$ref": f"#/components/responses/Error{status}"} for status in FAILURES}
    for operation in (each for path in found["paths"].values() for each in path.values()):
        operation["responses"] |= failures
        for parameter in operation["parameters"]:
            if parameter["name"] == "dry_run":
                parameter["description"] = _DRY_RUN
    found.pop("servers")
    return found | {"security": [{"token": []}]}


def operations_at(route: str) -> dict[str, Any]:
    """Returns the description of each method, in lower case, at a route such as `teams/<name>`."""
    found: dict[str, Any] = document()["paths"][PREFIX + re.sub(r"<(\w+)>", r"{\1}", route)]
    return found
