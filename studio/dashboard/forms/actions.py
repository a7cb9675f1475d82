"""The base class of our forms that change something."""

from typing import Any

from django import forms

from studio.dashboard import detours
from studio.dashboard.forms.shown import ShownForm
from studio.dashboard.pages import Request
from studio.dashboard.submit_once import wants_preview


class ActionForm(ShownForm):
    """A form that binds itself to a POST. On a GET it shows the saved draft, or else `initial`."""

    def __init__(self, request: Request, initial: dict[str, Any] | None = None) -> None:
        self.request = request
        if request.method == "POST":
            self.draft = None
            super().__init__(request.POST.copy(), request.FILES, initial=initial)
        else:
            self.draft = detours.take_draft(request)
            super().__init__(initial=initial)

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        if self.draft is None:
            return super().get_initial_for_field(field, field_name)
        return field.widget.value_from_datadict(self.draft, self.files, field_name)

    def hidden_state(self) -> dict[str, str]:
        return super().hidden_state() | {"author": detours.author_of(self.request)}

    def is_valid(self) -> bool:
        return not wants_preview(self.request) and super().is_valid()
