"""The forms that issue, narrow, rename and rotate a credential."""

from collections.abc import Sequence
from copy import deepcopy
from datetime import datetime
from functools import cached_property

from django import forms

from studio.access.preview import Preview
from studio.accounts.models import LONGEST_KEY_DAYS, User
from studio.credentials.limits import Limits
from studio.credentials.models import LONGEST_NAME, Credential
from studio.credentials.principal import as_edited
from studio.dashboard.forms.checkboxes import CheckboxesField
from studio.dashboard.forms.dialogs import Dialog
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.forms.limits import as_fields
from studio.dashboard.forms.previewed import PreviewedForm
from studio.dashboard.pages import Request, actor_of
from studio.flows import credential_edits, keys


class KeyForm(PreviewedForm):
    name = forms.CharField(
        max_length=LONGEST_NAME,
        widget=forms.TextInput({"placeholder": "Where you will use it", "autocomplete": "off"}),
    )
    days = forms.IntegerField(label="Expires after (days)", min_value=1, max_value=LONGEST_KEY_DAYS)

    def __init__(self, request: Request, owner: User) -> None:
        """A link can fill it in, as the Preview page's does."""
        self.owner = owner
        query, lists = request.GET, ("scopes", "tools", "models", "ask_first")
        linked = {name: query.getlist(name) if name in lists else query[name] for name in query}
        super().__init__(request, {"days": keys.default_lifetime_days(owner), **linked})
        self.offer_to(owner)

    def check(self) -> None:
        keys.check_issue(actor_of(self.request), self.owner, self.limits(), self.lifetime)
        self.require_tools()


class NarrowForm(EditForm, PreviewedForm):
    days = forms.IntegerField(
        label="Expire sooner, in (days)", min_value=1, max_value=LONGEST_KEY_DAYS, required=False
    )

    accept_label = "Narrow it anyway"

    def __init__(self, request: Request, credential: Credential) -> None:
        self.credential, held = credential, credential.limits
        super().__init__(request, as_fields(held))
        self.offer_to(credential.owner, held)
        del self.fields["ask_deleting"]
        for field in ("scopes", "tools", "models"):
            offered = [value for value, _ in self.fields[field].widget.choices]
            kept = offered if getattr(held, field) is None else list(getattr(held, field))
            if field == "tools":
                outside = set(self.server_tools_outside(held.scopes))
                kept = [name for name in kept if name not in outside]
            self.initial[field] = kept
            self.disable(field, [name for name in offered if name not in kept], "Not granted")
        self.fields.pop("new_tools", None)
        if held.new_tools:
            self.fields["new_tools"] = deepcopy(self.base_fields["new_tools"])

    @cached_property
    def preview(self) -> Preview:
        return self._preview_of(self.limits())

    def _preview_of(self, limits: Limits) -> Preview:
        return Preview(self.registry, as_edited(self.credential, limits))

    @property
    def expires_at(self) -> datetime | None:
        return super().expires_at or self.credential.expires_at

    def check(self) -> None:
        credential_edits.check_narrowing(self.credential, self.limits(), self.lifetime)

    def warnings(self) -> Sequence[str]:
        if self._preview_of(self.credential.limits).names and not self.preview.names:
            return ["It would have no tools left, and that cannot be undone."]
        if self.limits().models == () and self.credential.models != ():
            return ["It would have no models left to generate with, and that cannot be undone."]
        return []


class NewToolsForm(Dialog):
    tools = CheckboxesField(label="New tools")


class RenameForm(EditForm, Dialog):
    name = forms.CharField(max_length=LONGEST_NAME)


class RotateForm(Dialog):
    overlap_hours = forms.TypedChoiceField(
        label="The current secret stops working",
        coerce=int,
        choices=[
            (0, "Now"),
            (1, "In an hour"),
            (24, "In a day"),
            (72, "In 3 days"),
            (keys.LONGEST_OVERLAP_HOURS, "In 7 days"),
        ],
    )
