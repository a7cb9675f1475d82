"""The reference page, rendered on the server from the OpenAPI document."""

import json
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.text import slugify

from studio.api.application import FAILURES, document

Schema = dict[str, Any]


class Row(NamedTuple):
    name: str
    kind: str
    required: bool
    description: str


def _resolved(schema: Schema) -> Schema:
    if name := schema.get("$ref", "").rpartition("/")[2]:
        named: Schema = document()["components"]["schemas"][name]
        return named
    return schema


def _choices(schema: Schema) -> list[Schema]:
    return [_resolved(each) for each in schema.get("anyOf") or schema.get("allOf") or [schema]]


def _kind(schema: Schema) -> str:
    """Returns a schema's type in words, such as `list of string or null`."""
    words: list[str] = []
    for choice in _choices(schema):
        if values := choice.get("enum") or [choice[key] for key in ("const",) if key in choice]:
            words += map(json.dumps, values)
        elif choice.get("type") == "array":
            words.append(f"list of {_kind(choice['items'])}")
        else:
            words.append(choice.get("format") or choice.get("type", "any"))
    return " or ".join(words)


def _rows(schema: Schema, prefix: str = "") -> list[Row]:
    """Returns a row for each field, with those of a nested object after it."""
    rows = []
    for choice in _choices(schema):
        if "items" in choice:
            rows += _rows(choice["items"], f"{prefix.removesuffix('.')}[].")
        for name, field in choice.get("properties", {}).items():
            required = name in choice.get("required", ())
            rows.append(Row(prefix + name, _kind(field), required, field.get("description", "")))
            # The page describes them once, and not for every write.
            if name != "effects":
                rows += _rows(field, f"{prefix}{name}.")
    return rows


def _fields_of(part: Schema) -> list[Row]:
    return [row for each in part.get("content", {}).values() for row in _rows(each["schema"])]


def _operation(path: str, method: str, described: Schema) -> dict[str, Any]:
    parameters = [
        Row(each["name"], _kind(each["schema"]), each["required"], each.get("description", ""))
        for each in described["parameters"]
        if each["in"] == "query"
    ]
    return {
        "id": described["operationId"],
        "method": method.upper(),
        "path": path,
        "description": described.get("description", ""),
        "parameters": parameters,
        "body": _fields_of(described.get("requestBody", {})),
        "reply": _fields_of(described["responses"]["200"]),
    }


def page(request: HttpRequest) -> HttpResponse:
    sections: dict[str, list[dict[str, Any]]] = {}
    for path, methods in document()["paths"].items():
        for method, described in methods.items():
            operation = _operation(path, method, described)
            sections.setdefault(described["tags"][0], []).append(operation)
    schemas = document()["components"]["schemas"]
    context = {
        "about": document()["info"],
        "sections": [(name, slugify(name), listed) for name, listed in sections.items()],
        "effect": _rows(schemas["Effect"]),
        "error": _rows(schemas["Error"]),
        "failures": FAILURES,
    }
    # Without the request, so that the page reads no session and works during an outage.
    return HttpResponse(render_to_string("api/reference.html", context))
