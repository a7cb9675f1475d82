"""Forms that open as a dialog, or as a page of their own when there is no page under them."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.pages import Request


class Dialog(ActionForm):
    """A confirmation form, valid only if its title, lead and `facts` are those that were shown.

    `notes` are shown too, but may change freely, as the time of the last use does. `identity` is
    not shown. It distinguishes two targets whose text would be the same.
    """

    destructive = False

    def __init__(
        self,
        request: Request,
        title: str,
        lead: str,
        button: str,
        *,
        back: str,
        facts: Mapping[str, object] | None = None,
        notes: Mapping[str, object] | None = None,
        identity: object = None,
        initial: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(request, initial)
        self.title, self.lead, self.button, self.back = title, lead, button, back
        self.action = request.get_full_path()
        self.details = {**(facts or {}), **(notes or {})}
        self._shows = [title, lead, facts, identity]

    def shows(self) -> object:
        return self._shows

    def response(self, template: str = "dialogs/form.html", **context: object) -> HttpResponse:
        frame = "dialogs/modal.html" if self.request.htmx else "dialogs/page.html"
        return render(self.request, template, {"frame": frame, "form": self, **context})

    def done(self, message: str, level: int = messages.SUCCESS) -> HttpResponse:
        """Goes back to the page under the dialog, with the message."""
        messages.add_message(self.request, level, message)
        return redirect(self.back)


class DialogWithReason(Dialog):
    reason = forms.CharField(
        max_length=300,
        required=False,
        help_text="The owner will see it.",
        widget=forms.TextInput({"autocomplete": "off"}),
    )


class Confirmation(Dialog):
    destructive = True


class ConfirmationWithReason(DialogWithReason, Confirmation):
    pass
