"""A hosted model's own input schema: reading it, and guessing what each field is for."""

import re
from collections.abc import Mapping
from typing import Any, TypedDict

from studio.core.text import one_line

_MOST_FIELDS = 100
# The usual names for each role, the likeliest first. A file's may end in _url, _urls or _file.
_NAMES = {
    "prompt": ("prompt", "text", "gen_text", "caption"),
    "first_frame": ("first_frame", "first_frame_image", "start_image", "start_frame"),
    "image": ("image", "input_image", "init_image", "source_image", "image_prompt"),
    "mask": ("mask", "mask_image"),
    "audio": ("audio", "input_audio", "ref_audio", "reference_audio", "speaker"),
    "references": (
        "image",
        "images",
        "image_input",
        "input_images",
        "reference_image",
        "reference_images",
    ),
    "count": ("num_images", "num_outputs", "number_of_images"),
    "seed": ("seed",),
    "aspect_ratio": ("aspect_ratio", "image_size"),
}
ROLES = tuple(_NAMES)
FILE_ROLES = ("first_frame", "image", "mask", "audio", "references")
_FILE_SUFFIX = re.compile(r"_(urls?|file)$")
# fal's names for sizes.
_PRESET_RATIOS = {
    "square_hd": "1:1",
    "landscape_4_3": "4:3",
    "portrait_4_3": "3:4",
    "landscape_16_9": "16:9",
    "portrait_16_9": "9:16",
}


class Field(TypedDict, total=False):
    # One of string, integer, number, boolean, file, files and other.
    type: str
    description: str
    required: bool
    choices: list[Any]
    default: Any
    minimum: float
    maximum: float
    most: int


Fields = Mapping[str, Field]


def _flattened(schema: dict[str, Any], document: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Follows references, and takes the plainest member of a union."""
    if depth > 8:
        return {}
    if reference := schema.get("$ref"):
        target = document["components"]["schemas"][reference.rpartition("/")[2]]
        return _flattened(target, document, depth + 1) | {
            k: v for k, v in schema.items() if k != "$ref"
        }
    members = (each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, ()))
    plain = [
        _flattened(each, document, depth + 1) for each in members if each.get("type") != "null"
    ]
    return {**min(plain, key=lambda each: each.get("type") == "object", default={}), **schema}


def _type_of(name: str, schema: dict[str, Any]) -> str:
    kind, named_as_file = schema.get("type"), bool(_FILE_SUFFIX.search(name))
    if kind == "array":
        return (
            "files" if named_as_file or schema.get("items", {}).get("format") == "uri" else "other"
        )
    if kind == "string" and (named_as_file or schema.get("format") == "uri"):
        return "file"
    return str(kind) if kind in ("string", "integer", "number", "boolean") else "other"


def fields_in(schema: dict[str, Any], document: dict[str, Any]) -> dict[str, Field]:
    """Returns the fields of the object that `schema` describes, in an OpenAPI document."""
    whole, fields = _flattened(schema, document), {}
    for name, given in list(whole["properties"].items())[:_MOST_FIELDS]:
        flat = _flattened(given, document)
        field = Field(
            type=_type_of(name, flat), description=one_line(str(flat.get("description", "")))[:200]
        )
        field["required"] = name in whole.get("required", ()) and "default" not in flat
        if isinstance(flat.get("enum"), list):
            field["choices"] = [
                each for each in flat["enum"] if isinstance(each, str | int | float)
            ][:100]
        if isinstance(flat.get("default"), str | int | float):
            field["default"] = flat["default"]
        if isinstance(flat.get("minimum"), int | float) and isinstance(
            flat.get("maximum"), int | float
        ):
            field["minimum"], field["maximum"] = flat["minimum"], flat["maximum"]
        if isinstance(flat.get("maxItems"), int):
            field["most"] = flat["maxItems"]
        if re.fullmatch(r"[\w.-]{1,60}", name, re.ASCII):
            fields[name] = field
    return fields


def ratios_of(field: Field) -> dict[str, str]:
    """Returns the aspect ratios among a field's choices, each with the value that is sent."""
    named = {
        _PRESET_RATIOS.get(str(each), str(each)): str(each) for each in field.get("choices", ())
    }
    return {ratio: value for ratio, value in named.items() if re.fullmatch(r"\d+:\d+", ratio)}


def candidates(fields: Fields, role: str) -> list[str]:
    """Returns the fields that could take a role."""
    if role == "aspect_ratio":
        return [name for name, field in fields.items() if ratios_of(field)]
    wanted = {
        "prompt": ("string",),
        "count": ("integer",),
        "seed": ("integer",),
        "references": ("files", "file"),
    }
    return [name for name, field in fields.items() if field["type"] in wanted.get(role, ("file",))]


def guess(fields: Fields, output: str) -> dict[str, list[str]]:
    """Returns the field for each role that the model seems to have."""
    found: dict[str, list[str]] = {}
    for role, usual in _NAMES.items():
        free = (name for name in candidates(fields, role) if [name] not in found.values())
        by_stem = {_FILE_SUFFIX.sub("", name): name for name in free}
        if name := next((by_stem[stem] for stem in usual if stem in by_stem), None):
            found[role] = [name]
    if output == "video" and "image" in found and not found.keys() & {"first_frame", "mask"}:
        found["first_frame"] = found.pop("image")
    return found


def _decimal(number: float) -> str:
    return re.sub(r"(?<=\d)0+$", "", f"{number:.9f}")


def option_values(field: Field) -> list[str] | None:
    """Returns the admin's line that lets people set a field, or None if it cannot be an option."""
    if choices := field.get("choices"):
        first = [field["default"]] if field.get("default") in choices else []
        texts = dict.fromkeys(str(each) for each in (*first, *choices))
        return [text for text in texts if text.strip() and not re.search("[,<\n]", text)] or None
    kind = field["type"]
    if kind == "integer" and "minimum" in field:
        return [f"<{int(field['minimum'])}..{int(field['maximum'])}>"]
    if kind == "number" and "minimum" in field:
        return [f"<{_decimal(field['minimum'])}..{_decimal(field['maximum'])}>"]
    return {
        "string": ["<text>"],
        "integer": ["<integer>"],
        "number": ["<number>"],
        "boolean": ["<boolean>"],
    }.get(kind)
