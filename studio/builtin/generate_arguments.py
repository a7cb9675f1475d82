"""The arguments of `generate`, and the digest that tells a repeated call from a new one."""

from typing import Annotated, Any
from uuid import UUID

import orjson
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from studio.access.tool_spec import Json
from studio.builtin.arguments import Arguments, Id, Number
from studio.builtin.declaration import NUMBER, TEXT, list_of, record
from studio.builtin.result_tools import Wait
from studio.errors import quoted
from studio.generations import create

_UPLOAD = "upload"
# A strict schema closes an object to names that it does not list, so the rest go in this list.
_OTHERS = "others"
_OPTIONS_SCHEMA: Json = record(
    width=NUMBER,
    height=NUMBER,
    format=TEXT,
    others=list_of(record(name=TEXT, value=TEXT) | {"required": ["name", "value"]}),
)


def _is_given(value: object) -> bool:
    return value is not None and value != ""


def _from_json(value: object, expected: str) -> object:
    try:
        return orjson.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"expected {expected}") from None


def _options_by_name(value: object) -> object:
    """Returns the options with the entries of `others` among them."""
    options = _from_json(value, 'an object, like {"width": 512}')
    # A model may have an option of its own with that name, whose value is never a list.
    if not (isinstance(options, dict) and isinstance(options.get(_OTHERS), list)):
        return options
    merged = {name: each for name, each in options.items() if name != _OTHERS and _is_given(each)}
    for entry in options[_OTHERS]:
        match entry:
            case {"name": str(name), "value": given}:
                if _is_given(given) and str(merged.setdefault(name, given)) != str(given):
                    raise ValueError(f"{quoted(name)} is given two different values")
            case _:
                raise ValueError('an entry of others is like {"name": "fit", "value": "cover"}')
    return merged


def _input(entry: object) -> str:
    """Returns "upload", or a generation's id in its usual spelling."""
    text = entry.strip().lower() if isinstance(entry, str) else ""
    try:
        return text if text == _UPLOAD else str(UUID(text))
    except ValueError:
        raise ValueError(
            f'an entry is a generationId, or "{_UPLOAD}" for a file, not {quoted(entry)}'
        ) from None


def _inputs(value: object) -> list[str]:
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = _from_json(value, f'a list, like ["{_UPLOAD}"]')
    entries = list(filter(_is_given, value if isinstance(value, list) else [value]))
    if len(entries) > 1:
        raise ValueError("a model takes at most one input")
    return list(map(_input, entries))


class GenerateArguments(Arguments):
    model_id: str = Field(max_length=100, description="A model's id, from list_models.")
    prompt: str = Field("", description="What the model says its prompt is.")
    aspect_ratio: str = Field("", description="One of the model's aspectRatios, like 16:9.")
    options: Annotated[dict[str, Any], BeforeValidator(_options_by_name)] = Field(
        default_factory=dict,
        description="Only options that the model lists, by name. One that is not named here can "
        "go in others.",
        json_schema_extra=_OPTIONS_SCHEMA,
    )
    inputs: Annotated[list[str], BeforeValidator(_inputs)] = Field(
        default_factory=list,
        description='The image to edit or work from, if the model has inputAccepted: ["upload"] '
        "for the user's own photo or file, or a list of one earlier generationId.",
    )
    input_generation_id: Id | None = Field(
        None, description="The same as a generationId in inputs."
    )
    max_credits: Number | None = Field(None, ge=0, description="Refuse if the price is higher.")
    idempotency_key: Annotated[
        str, BeforeValidator(lambda value: str(value) if type(value) is int else value)
    ] = Field(
        "",
        max_length=200,
        description="Any unique text. A repeat with the same arguments returns the first "
        "generation and is not charged again.",
    )
    wait: Wait = False

    @field_validator("input_generation_id")
    @classmethod
    def _agrees_with_inputs(cls, source: UUID, info: ValidationInfo) -> UUID:
        if info.data.get("inputs") not in (None, [], [str(source)]):
            raise ValueError("inputs names another image, so give only one of the two")
        return source

    @property
    def will_upload(self) -> bool:
        return _UPLOAD in self.inputs

    @property
    def source_id(self) -> UUID | None:
        """The generation whose output is the input, whichever argument named it."""
        named = self.inputs and not self.will_upload
        return UUID(self.inputs[0]) if named else self.input_generation_id

    def digest(self) -> str:
        """Covers what is made, and so not `wait`.

        Digests are stored, so an argument that is added later may count only when it is given.
        """
        request = self.model_dump(include={"model_id", "prompt", "aspect_ratio", "max_credits"})
        request["input_generation_id"] = self.source_id
        if self.will_upload:
            request["inputs"] = self.inputs
        options = {name: str(value) for name, value in self.options.items() if _is_given(value)}
        return create.digest_of(request, options)
