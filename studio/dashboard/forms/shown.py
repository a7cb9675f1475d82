"""Forms that send back a digest of what their page showed, and ask again if it has changed."""

import json
from collections.abc import Sequence

from django import forms

from studio.core.crypto import derived_key
from studio.dashboard.forms.base import Form

# The code of an error that only asks the person to look again.
ASKS_AGAIN = "asks_again"


def digest_of(*facts: object) -> str:
    """Returns a short digest of the facts. It is keyed, since they may include a secret."""
    return derived_key("shown:" + json.dumps(facts, sort_keys=True, default=str)).hex()[:32]


class ShownForm(Form):
    """A form that is valid only if `shows` is unchanged and its `warnings` have been accepted."""

    outdated = "This has changed since you opened it, so nothing was done. Check it again."
    accept_label = "Go on"
    # Set when the person has yet to accept the warnings.
    to_accept = ""

    def shows(self) -> object:
        """Returns what the page says will happen, as values that JSON can hold."""
        return None

    def check(self) -> None:
        """Raises the `Refusal` that the flow would, and changes nothing."""

    def warnings(self) -> Sequence[str]:
        """Returns a warning for each thing that saving would destroy. They must be confirmed."""
        return ()

    def at_stake(self) -> object:
        """Returns what accepting the warnings agrees to. If it changes, they are shown again."""
        return self.warnings()

    @property
    def shown(self) -> str:
        return digest_of(self.shows())

    def hidden_state(self) -> dict[str, str]:
        """Returns the hidden inputs that the page must send back."""
        return {"shown": self.shown}

    def ask_again(self, message: str) -> None:
        self.add_error(None, forms.ValidationError(message, code=ASKS_AGAIN))

    def full_clean(self) -> None:
        super().full_clean()
        if self.is_bound and not self.errors:
            with self.showing_refusals():
                self.check()
            if not self.errors:
                self._require_seen()

    def _require_seen(self) -> None:
        if self.data.get("shown") != self.shown:
            self.ask_again(self.outdated)
        warnings = self.warnings()
        acceptance = digest_of(self.shown, self.at_stake())
        if warnings and self.data.get("accepted") != acceptance:
            self.to_accept = acceptance
            for warning in warnings:
                self.ask_again(warning)
