"""The arguments of `generate`, and the digest that tells a repeated call from a new one."""

from typing import Annotated, Any
from uuid import UUID

import orjson
from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo, field_validator

from studio.access.tool_spec import Json
from studio.builtin import generate_inputs
from studio.builtin.arguments import Arguments, Id, Number, Text
from studio.builtin.declaration import NUMBER, TEXT, list_of, record
from studio.builtin.generate_inputs import Entry, Output
from studio.builtin.result_tools import Wait
from studio.errors import quoted
from studio.generations import create
from studio.generations.inputs import UPLOAD
from studio.generations.specs import MOST_INPUTS, MOST_OUTPUTS, Order

# With room for a client that pads the list with nulls.
_MOST_ENTRIES = 2 * MOST_INPUTS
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


def _inputs(value: object) -> list[Entry]:
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = _from_json(value, f'a list, like ["{UPLOAD}"]')
    sent = value if isinstance(value, list) else [value]
    if len(sent) > _MOST_ENTRIES:
        raise ValueError(f"no model takes more than {MOST_INPUTS} inputs")
    # Blanks around a single entry are a client's padding, and skip nothing.
    given = list(filter(_is_given, sent))
    entries = list(map(generate_inputs.parse, sent if len(given) > 1 else given))
    while entries and entries[-1] is None:
        entries.pop()
    return entries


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
    inputs: Annotated[list[Entry], PlainValidator(_inputs, json_schema_input_type=list[str])] = (
        Field(
            default_factory=list,
            description="Files for the model's inputs, in its order. Each is "
            '"upload" for the user\'s own photo or file, an earlier generationId (ID:2 for its '
            'second output), an https URL, or "none" to skip one.',
        )
    )
    count: Number = Field(1, ge=1, le=MOST_OUTPUTS, description="Variations to make, each priced.")
    title: Text = Field("", description="A short name to find it by. It names its files too.")
    input_generation_id: Id | None = Field(
        None, description="The same as a generationId in inputs."
    )
    max_credits: Number | None = Field(None, ge=0, description="Refuse if the price is higher.")
    idempotency_key: Text = Field(
        "",
        max_length=200,
        description="Any unique text. A repeat with the same arguments returns the first "
        "generation and is not charged again.",
    )
    wait: Wait = False

    @field_validator("input_generation_id")
    @classmethod
    def _agrees_with_inputs(cls, source: UUID, info: ValidationInfo) -> UUID:
        if info.data.get("inputs") not in (None, [], [Output(source)]):
            raise ValueError("inputs names another image, so give only one of the two")
        return source

    @property
    def entries(self) -> list[Entry]:
        """The inputs, whichever argument named them."""
        return [Output(self.input_generation_id)] if self.input_generation_id else self.inputs

    def order(self) -> Order:
        return Order(self.prompt, self.aspect_ratio, self.options, self.count, title=self.title)

    def digest(self) -> str:
        """Covers what is made, and so not `wait`.

        Digests are stored, so an argument that is added later may count only when it is given.
        """
        request = self.model_dump(include={"model_id", "prompt", "aspect_ratio", "max_credits"})
        request |= self.model_dump(include={"count", "title"}, exclude_defaults=True)
        request["input_generation_id"] = None
        match self.entries:
            case [Output(source, 1)]:
                request["input_generation_id"] = source
            case [_, *_]:
                request["inputs"] = self.entries
        options = {name: str(value) for name, value in self.options.items() if _is_given(value)}
        return create.digest_of(request, options)
