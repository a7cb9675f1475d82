"""A credential's limits as a request gives them."""

from dataclasses import replace
from typing import Literal

from studio.api.fields import Input, Names, Number, optional
from studio.credentials import addresses
from studio.credentials.limits import Limits
from studio.credentials.models import LIMIT_FIELDS
from studio.errors import Refusal


class LimitChanges(Input):
    scopes: Names = optional()
    tools: Names | None = optional("Only these tools. Null for all within its scopes.")
    models: Names | None = optional("Only these models. Null for any.")
    budget: Number | None = optional("The most credits that it may spend in a period.")
    budget_period: Literal["day", "month", "total"] = optional()
    rate_limit: Number | None = optional("Requests a minute. Null for the default.")
    addresses: Names | None = optional("Only from these addresses or blocks. Null for anywhere.")
    new_tools: bool = optional("Whether it gets tools that are added later.")
    ask_first: Names = optional("The tools and scopes whose calls wait for an approval.")
    ask_above: Number | None = optional("The price above which any call does.")

    def applied_to(self, limits: Limits) -> Limits:
        """Returns those limits, with each that the caller sent in its place."""
        given = self.given(*LIMIT_FIELDS)
        given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
        if self.addresses is not None:
            given["addresses"] = addresses.parse("\n".join(self.addresses))
            if not given["addresses"]:
                raise Refusal("Give an address, or null for anywhere.", field="addresses")
        return replace(limits, **given)
