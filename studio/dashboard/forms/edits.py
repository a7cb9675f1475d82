"""Optimistic locking for edit forms, so that a stale page cannot overwrite newer changes."""

import json
from typing import Any

from django.core import signing

from studio.dashboard.forms.shown import ShownForm

_SALT = "edit form"


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    text = ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)
    return f"“{text[:120]}”" if text else "blank"


def _as_posted(value: Any) -> list[str]:
    if isinstance(value, list):
        return value
    return [] if value is None or value is False else [str(value)]


class EditForm(ShownForm):
    """A form that edits stored values, given as `initial`, and detects concurrent changes.

    The page sends back the values that it was rendered with. If the stored ones have changed since,
    nothing is saved. The form is shown again with the newer values in the fields that the person
    left alone, and with their own in the rest.
    """

    def _stored(self) -> dict[str, Any]:
        stored: dict[str, Any] = json.loads(json.dumps(self.initial))
        return stored

    def hidden_state(self) -> dict[str, str]:
        # A restored draft stays based on the values of the page that it was typed on.
        drafted = (getattr(self, "draft", None) or {}).get("based_on")
        based_on = drafted or signing.dumps(self._stored(), salt=_SALT, compress=True)
        return super().hidden_state() | {"based_on": based_on}

    def full_clean(self) -> None:
        notices = self._take_newer_values() if self.is_bound else []
        super().full_clean()
        for notice in notices:
            self.ask_again(notice)

    def _take_newer_values(self) -> list[str]:
        """Merges in the newer stored values, and returns a sentence for each field that changed."""
        try:
            earlier = signing.loads(self.data.get("based_on", ""), salt=_SALT)
        except signing.BadSignature:
            return ["This form is incomplete, so nothing was saved. Check it again."]
        data: Any = self.data
        self.data = data = data.copy()
        notices = []
        for name, now in self._stored().items():
            if name not in self.fields or now == earlier.get(name):
                continue
            field, typed = self.fields[name], self[name].data
            if not field.has_changed(now, typed):
                continue
            notice = f"“{self[name].label}” was changed to {_in_words(now)} after you opened this."
            if field.has_changed(earlier.get(name), typed):
                notices.append(f"{notice} Saving again replaces that with yours.")
            else:
                data.setlist(name, _as_posted(now))
                notices.append(f"{notice} The form now has that.")
        return notices
