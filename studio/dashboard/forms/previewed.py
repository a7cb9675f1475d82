"""The base of the forms that have a live preview beside them."""

from dataclasses import asdict
from datetime import datetime, timedelta
from functools import cached_property

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from studio.access.preview import Preview
from studio.accounts.models import User
from studio.credentials.principal import imagined
from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.limits import LimitsForm
from studio.dashboard.submit_once import wants_preview
from studio.errors import Refusal


class PreviewedForm(LimitsForm, ActionForm):
    """The preview carries the digest of what it shows, so a stale one cannot be submitted."""

    # Shown only while a delete scope is ticked.
    ask_deleting = forms.BooleanField(
        label="Ask before anything is deleted or overwritten",
        help_text="Each call within a delete scope waits until it is approved here.",
        initial=True,
        required=False,
    )

    outdated = "The preview was out of date, so nothing was done. It is right now: check it again."
    for_assistant = False

    @cached_property
    def owner(self) -> User:
        return self.request.user

    @cached_property
    def preview(self) -> Preview:
        return Preview(self.registry, imagined(self.owner, self.limits()))

    @property
    def lifetime(self) -> int | None:
        return self.readable().get("days")

    @property
    def expires_at(self) -> datetime | None:
        return timezone.now() + timedelta(days=self.lifetime) if self.lifetime else None

    def shows(self) -> object:
        preview = self.preview
        prices = {tool.name: tool.price for tool in preview.tools if tool.price}
        return [
            asdict(preview.principal.limits),
            preview.names,
            preview.principal.models,
            prices,
            {name: asking.conditions for name, asking in preview.asking.items()},
            self.lifetime,
        ]

    def hidden_state(self) -> dict[str, str]:
        return {name: value for name, value in super().hidden_state().items() if name != "shown"}

    def require_tools(self, remedy: str = "") -> None:
        """A credential cannot be widened later, so a new one that can do nothing is a slip."""
        limits = self.limits()
        for field in ("scopes", "tools", "models"):
            if getattr(limits, field) == ():
                raise Refusal(f"Tick at least one of the {field}{remedy}.", field=field)
        if not (self.preview.names or self.preview.servers_to_link):
            raise Refusal(
                "None of these tools is within the ticked scopes, so it would have no tools.",
                field="tools",
            )

    @property
    def problems(self) -> list[str]:
        """What submitting would be refused for, found by the same checks."""
        if not wants_preview(self.request) and (self.is_bound or not self.limits().scopes):
            return []
        found = []
        for bound in self:
            try:
                if bound.name != "name":
                    bound.field.clean(bound.value())
            except forms.ValidationError as error:
                found.append(f"{bound.label}: {error.messages[0]}")
        try:
            self.check()
        except Refusal as refusal:
            found.append(str(refusal))
        return found

    def response(self, template: str, **context: object) -> HttpResponse:
        """Returns the page, or its preview alone when that is all that was asked for."""
        chosen = "preview/of_form.html" if wants_preview(self.request) else template
        return render(self.request, chosen, {"form": self, **context})
