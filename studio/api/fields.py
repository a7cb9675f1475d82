"""The base of every request body, and the kinds of field that several bodies share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from studio.accounts.rules import DEFAULT_COLUMNS

# The flows hold each number to its own range. This only keeps it within a column's.
Number = Annotated[int, Field(ge=0, le=2**31 - 1)]
Names = Annotated[list[Annotated[str, Field(max_length=200)]], Field(max_length=10_000)]
Inherit = Literal["inherit"]

# Where a refusal's field is in a body that has `rules`.
RULE_FIELDS = {name: f"rules.{name}" for name in DEFAULT_COLUMNS}


def optional(description: str | None = None, **constraints: Any) -> Any:
    """Declares a field that may be left out. That differs from null, which its type may forbid."""
    return Field(default_factory=lambda: None, description=description, **constraints)


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    def given(self, *names: str) -> dict[str, Any]:
        """Returns the fields that the caller sent: all of them, or those among `names`."""
        return self.model_dump(exclude_unset=True, include=set(names) or None)


class Reasoned(Input):
    reason: str = Field("", max_length=300, description="Recorded, and shown to the owner.")


class RuleChanges(Input):
    """A rule that is left out stays as it is. "inherit" leaves it to the next level."""

    scopes: Names | Inherit = optional("The scope ceiling.")
    models: Names | Inherit | None = optional("The models that may be used. Null allows any.")
    allowance: Number | Inherit | None = optional("Credits to top up to each month.")
    longest_key_days: Number | Inherit = optional("The longest key life.")
    own_keys: bool | Inherit = optional("Whether they may issue their own keys.")
    ask_first: Names | Inherit = optional("The tools and scopes whose calls wait for an approval.")
    ask_above: Number | Inherit | None = optional("The price above which any call does.")
    lead_answers: bool | Inherit = optional("Whether a lead or an admin answers, not the owner.")
