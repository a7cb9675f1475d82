"""Refuses what django-ninja would let through: unknown parameters, NUL characters and odd JSON."""

from collections.abc import Mapping
from typing import Any

import orjson
from django.http import HttpRequest

from studio.api.errors import Rejected
from studio.errors import quoted

_DEEPEST = 50


def _require_storable(value: object, path: tuple[str, ...]) -> None:
    """Refuses a NUL, which PostgreSQL cannot store or compare, and nesting without end."""
    if len(path) > _DEEPEST:
        raise Rejected(422, "The body is nested too deeply.", path[0][:100])
    if isinstance(value, str) and "\0" in value:
        raise Rejected(422, "Text may not hold a NUL character.", ".".join(path)[:100] or None)
    if isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, inner in value.items():
            _require_storable(key, path)
            _require_storable(inner, (*path, str(key)))


def _check_query(request: HttpRequest, operation: Mapping[str, Any]) -> None:
    """Refuses a parameter that would be ignored, since a mistyped `dry_run` must not write."""
    known = [each["name"] for each in operation["parameters"] if each["in"] == "query"]
    for name, values in request.GET.lists():
        if name not in known:
            takes = ", ".join(known) or "none"
            message = f"There is no parameter {quoted(name)} here. This takes {takes}."
            raise Rejected(422, message, name[:100])
        if len(values) > 1:
            raise Rejected(422, f"Give {name} only once.", name)
        _require_storable(values[0], (name,))


def _check_body(request: HttpRequest, operation: Mapping[str, Any]) -> None:
    takes = operation.get("requestBody", {}).get("content", {})
    if "multipart/form-data" in takes:
        for name in sorted({*request.POST, *request.FILES} - {"file"}):
            raise Rejected(422, f"There is no field {quoted(name)} here.", name[:100])
        return
    if not request.body:
        return
    try:
        body = orjson.loads(request.body)
    except orjson.JSONDecodeError as error:
        message = f"The body is not valid JSON, at line {error.lineno}, column {error.colno}."
        raise Rejected(400, message) from None
    if not isinstance(body, dict):
        raise Rejected(422, "The body must be a JSON object.")
    if body and not takes:
        raise Rejected(422, "This takes no fields.", min(body)[:100])
    _require_storable(body, ())


def check(request: HttpRequest, operation: Mapping[str, Any], path: dict[str, str]) -> None:
    """`operation` is from the OpenAPI document, and `path` holds the path's parameters."""
    _require_storable(path, ())
    _check_query(request, operation)
    _check_body(request, operation)
