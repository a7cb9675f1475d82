"""Describes the prompt, options and input that a model accepts, and validates orders."""

import re
import secrets
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from studio.errors import Refusal, quoted

LONGEST_PROMPT = 200_000
_LONGEST_OPTION_TEXT = 100


@dataclass(frozen=True)
class Order:
    prompt: str = ""
    aspect_ratio: str = ""
    options: dict[str, Any] = field(default_factory=dict)


def _is_number(value: object, text: str) -> bool:
    """Whether `value` is the number that `text` spells. JSON does not distinguish 1 from 1.0."""
    spelled = re.fullmatch(r"-?\d+(\.\d+)?", text)
    return type(value) in (int, float) and bool(spelled) and float(text) == value


def _as_integer(value: object) -> int | None:
    # Imported late, since the worker and the scheduler load this module and validate no order.
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(int).validate_python(value)
    except ValidationError:
        return None


@dataclass(frozen=True)
class Option:
    name: str
    description: str
    type: Literal["integer", "string"] = "string"
    minimum: int | None = None
    maximum: int | None = None
    choices: tuple[str, ...] | None = None
    default: str | int | None = None
    # If set, an order that omits the option gets a random number in range, which is stored with it.
    random: bool = False

    def describe(self) -> dict[str, Any]:
        facts = asdict(self)
        del facts["random"]
        return {name: value for name, value in facts.items() if value is not None}

    def fallback(self) -> str | int | None:
        """Returns the value for an order that gives none."""
        low, high = self._range
        return low + secrets.randbelow(high - low + 1) if self.random else self.default

    @property
    def _range(self) -> tuple[int, int]:
        return self.minimum or 0, self.maximum or 2**53

    def clean(self, value: object) -> str | int:
        if self.type == "integer":
            return self._number(value)
        text = str(value).strip()
        if self.choices:
            matches = [choice for choice in self.choices if choice.lower() == text.lower()]
            matches += [choice for choice in self.choices if _is_number(value, choice)]
            if not matches:
                raise self._refusal(f"one of {', '.join(self.choices)}", value)
            return matches[0]
        # An assistant may send a name like "5" as a number.
        is_text = isinstance(value, str) or type(value) is int
        if not (is_text and text.isprintable() and len(text) <= _LONGEST_OPTION_TEXT):
            raise self._refusal(f"text of at most {_LONGEST_OPTION_TEXT} characters", value)
        return text

    def _number(self, value: object) -> int:
        low, high = self._range
        number = None if isinstance(value, bool) else _as_integer(value)
        if number is None or not low <= number <= high:
            raise self._refusal(f"a whole number from {low} to {high}", value)
        return number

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
    input: Literal["none", "optional", "required"] = "none"
    aspect_ratios: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()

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
        return Order(order.prompt, ratio, self._clean_options(order.options))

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
