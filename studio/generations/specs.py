"""Describes the prompt, options and inputs that a model accepts, and validates orders."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypeVar

from studio.errors import Refusal, quoted

_Source = TypeVar("_Source")

LONGEST_PROMPT = 200_000
MOST_OUTPUTS = 8
MOST_INPUTS = 10
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


@dataclass(frozen=True)
class Order:
    prompt: str = ""
    aspect_ratio: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    # How many outputs.
    count: int = 1
    # The name of each input that it has or awaits, in order.
    inputs: tuple[str, ...] = ()
    title: str = ""


@dataclass(frozen=True)
class Input:
    """A file that a model takes. Only its last input may take several."""

    name: str
    description: str
    required: bool = False
    media: Literal["image", "audio"] = "image"
    most: int = 1
    # How many it needs, if it is required.
    least: int = 1


IMAGE = Input("image", "The image to edit or work from.")
FIRST_FRAME = Input("first_frame", "The image with which the video begins.")
AUDIO = Input("audio", "The sound to work from.", media="audio")
REFERENCES = Input("references", "More images, which the prompt may refer to.")
MASK = Input("mask", "Shaped like the image, and white or transparent where that should change.")


def _parse(kind: str, value: object) -> float | None:
    # Imported late, since an idle worker has no other use for it.
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter[float](
            {"integer": int, "number": float, "boolean": bool}[kind]
        ).validate_python(value)
    except ValidationError:
        return None


def _is_number(value: object, text: str) -> bool:
    """Whether `value` is the number that `text` spells. JSON does not distinguish 1 from 1.0."""
    spelled = re.fullmatch(r"-?\d+(\.\d+)?", text)
    return type(value) in (int, float) and bool(spelled) and float(text) == value


@dataclass(frozen=True)
class Option:
    name: str
    description: str
    type: Literal["integer", "number", "boolean", "string"] = "string"
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] | None = None
    default: str | float | None = None
    # If set, an order that omits the option gets a random number in range, which is stored with it.
    random: bool = False
    # In characters, for text that is not one of some choices.
    longest: int = 100

    def describe(self) -> dict[str, Any]:
        facts = asdict(self)
        del facts["random"], facts["longest"]
        return {name: value for name, value in facts.items() if value is not None}

    def fallback(self) -> str | float | None:
        """Returns the value for an order that gives none."""
        low, high = map(int, self._range)
        return low + secrets.randbelow(high - low + 1) if self.random else self.default

    @property
    def _range(self) -> tuple[float, float]:
        return self.minimum or 0, 2**53 if self.maximum is None else self.maximum

    def clean(self, value: object) -> str | float:
        if self.type != "string":
            return self._parsed(value)
        text = str(value).strip()
        if self.choices:
            matches = [choice for choice in self.choices if choice.lower() == text.lower()]
            matches += [choice for choice in self.choices if _is_number(value, choice)]
            if not matches:
                raise self._refusal(f"one of {', '.join(self.choices)}", value)
            return matches[0]
        # An assistant may send a name like "5" as a number.
        is_text = isinstance(value, str) or type(value) is int
        if not (is_text and len(text) <= self.longest and not _CONTROLS.search(text)):
            raise self._refusal(f"text of at most {self.longest:,} characters", value)
        return text

    def _parsed(self, value: object) -> float:
        parsed = _parse(self.type, value.strip() if isinstance(value, str) else value)
        if self.type == "boolean":
            if parsed is None:
                raise self._refusal("true or false", value)
            return parsed
        low, high = self._range
        if parsed is None or isinstance(value, bool) or not low <= parsed <= high:
            kind = "a whole number" if self.type == "integer" else "a number"
            raise self._refusal(f"{kind} from {low} to {high}", value)
        return parsed

    def _refusal(self, expected: str, value: object) -> Refusal:
        return Refusal(
            f"The option {self.name} must be {expected}, not {quoted(value)}.",
            field=f"option_{self.name}",
        )


@dataclass(frozen=True)
class Spec:
    # Such as "text-to-image".
    workflow: str
    # Describes the prompt. Empty for a model that uses the prompt only as a label.
    prompt: str = ""
    prompt_limit: int = 2000
    # Short for `inputs` with one image.
    input: Literal["none", "optional", "required"] = "none"
    aspect_ratios: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()
    inputs: tuple[Input, ...] = ()
    # The highest count that an order may have.
    most_outputs: int = 1

    def __post_init__(self) -> None:
        if self.input != "none" and not self.inputs:
            image = replace(IMAGE, required=self.input == "required")
            object.__setattr__(self, "inputs", (image,))

    def assign(
        self, sources: Sequence[_Source | None], awaited: _Source
    ) -> list[tuple[Input, _Source]]:
        """Pairs sources with inputs, in order. None skips one, and a required one is `awaited`."""
        places = [each for each in self.inputs for _ in range(each.most)]
        if any(source is not None for source in sources[len(places) :]):
            names = ", ".join(
                f"{each.most} {each.name}" if each.most > 1 else each.name for each in self.inputs
            )
            takes = f"at most {len(places)} input{'s' * (len(places) > 1)} ({names})"
            raise Refusal(
                f"This model takes {takes if places else 'no input image'}.", field="image"
            )
        assigned = [
            (p, source) for p, source in zip(places, sources, strict=False) if source is not None
        ]
        for each in self.inputs:
            lacking = each.required * each.least - sum(place == each for place, _ in assigned)
            assigned += [(each, awaited)] * lacking
        return sorted(assigned, key=lambda pair: self.inputs.index(pair[0]))

    def clean(self, order: Order) -> Order:
        """Validates an order, and returns it with the default options filled in."""
        if self.prompt and not order.prompt.strip():
            raise Refusal(f"This model needs a prompt. {self.prompt}", field="prompt")
        limit = min(self.prompt_limit, LONGEST_PROMPT)
        if len(order.prompt) > limit:
            raise Refusal(
                f"The prompt has {len(order.prompt):,} characters; this model takes {limit:,}.",
                field="prompt",
            )
        asked = re.sub("[xX/\u00d7]", ":", order.aspect_ratio.replace(" ", ""))
        # A second size with the same ratio is named by its pixels, like 2048x2048.
        ratio = next(
            (name for name in self.aspect_ratios if name.replace("x", ":") == asked), asked
        )
        if ratio and ratio not in self.aspect_ratios:
            remedy = (
                f"Use {', '.join(self.aspect_ratios)}" if self.aspect_ratios else "Leave it out"
            )
            raise Refusal(
                f"This model has no aspectRatio {quoted(ratio)}. {remedy}.", field="aspect_ratio"
            )
        if not 1 <= order.count <= self.most_outputs:
            most = self.most_outputs
            makes = f"1 to {most} outputs" if most > 1 else "one output"
            raise Refusal(f"This model makes {makes} at a time, not {order.count}.", field="count")
        return replace(order, aspect_ratio=ratio, options=self._clean_options(order.options))

    def _clean_options(self, given: dict[str, Any]) -> dict[str, Any]:
        known = {option.name: option for option in self.options}
        cleaned = {o.name: value for o in self.options if (value := o.fallback()) is not None}
        for name, value in given.items():
            if value is None or value == "":
                continue
            if name not in known:
                remedy = f"It takes {', '.join(known)}" if known else "It takes none"
                raise Refusal(f"This model has no option {quoted(name)}. {remedy}.")
            cleaned[name] = known[name].clean(value)
        return cleaned
