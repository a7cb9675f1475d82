"""The forms that set a team's rules, and a person's team, rules and end date."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms

from studio.access import registry
from studio.accounts import rules
from studio.accounts.models import LONGEST_KEY_DAYS, Policy, Team, User
from studio.credentials.models import Credential, CredentialQuerySet
from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.asking import ask_above_field, lead_answers_field, offer_asking
from studio.dashboard.forms.base import offer, offer_scopes, scopes_field
from studio.dashboard.forms.checkboxes import CheckboxesField
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.forms.effects import EffectsForm
from studio.dashboard.pages import Request, actor_of
from studio.flows import membership, teams
from studio.generations.models import MediaModel
from studio.ledger import team_caps
from studio.ledger.grants import LARGEST_GRANT

LABELS = {
    "scopes": "Scope ceiling",
    "models": "Models",
    "allowance": "Monthly allowance",
    "longest_key_days": "Longest key life",
    "own_keys": "Keys of their own",
    "ask_first": "Asks first for",
    "ask_above": "Asks first above",
    "lead_answers": "Who answers",
}
_ANY = "*"


def credits_field(label: str, blank: str, help_text: str = "") -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": blank})
    return forms.IntegerField(
        label=label,
        help_text=help_text,
        min_value=0,
        max_value=LARGEST_GRANT,
        required=False,
        widget=widget,
    )


def team_field() -> forms.ModelChoiceField[Team]:
    return _TeamField(Team.objects.live(), required=False, empty_label="No team")


class _TeamField(forms.ModelChoiceField[Team]):
    def label_from_instance(self, team: Any) -> str:
        return str(team.name)


class ModelsField(CheckboxesField):
    """Gives None for any model, which is a choice of its own."""

    @staticmethod
    def shown(models: Sequence[str] | None) -> list[str]:
        return [_ANY] if models is None else list(models)

    def offer_models(self, held: Sequence[str] | None) -> None:
        ids = sorted({*MediaModel.objects.values_list("pk", flat=True), *(held or ())})
        offer(self, [(_ANY, "any model"), *zip(ids, ids, strict=True)])

    def clean(self, value: Any) -> list[str] | None:
        chosen: list[str] = super().clean(value)
        if _ANY in chosen and len(chosen) > 1:
            raise forms.ValidationError("Tick either any model, or some of them.")
        return None if _ANY in chosen else chosen


class _RulesForm(EditForm, EffectsForm, ActionForm):
    """Each rule has a box that says whether it is set here, and a field that the box reveals."""

    scopes = scopes_field(LABELS["scopes"])
    models = ModelsField(label=LABELS["models"])
    allowance = credits_field("Credits to top up to each month", "No allowance")
    longest_key_days = forms.IntegerField(
        label="Days",
        help_text="Keys that would last longer are cut short, for good.",
        min_value=1,
        max_value=LONGEST_KEY_DAYS,
        required=False,
    )
    own_keys = forms.BooleanField(label="They may issue and rotate keys", required=False)
    ask_first = CheckboxesField(label="What asks first")
    ask_above = ask_above_field("Price in credits")
    lead_answers = lead_answers_field()

    offered: Sequence[str] = tuple(LABELS)

    def __init__(
        self,
        request: Request,
        own: Mapping[str, Any],
        inherited: Mapping[str, rules.Rule],
        initial: dict[str, Any],
    ) -> None:
        values = {name: own.get(name, inherited[name].value) for name in self.offered}
        shown = values | {"models": ModelsField.shown(values["models"])}
        super().__init__(request, initial | shown | {f"sets_{n}": n in own for n in self.offered})
        offer_scopes(self.fields["scopes"], registry.current())
        self.fields["models"].offer_models(values["models"])  # type: ignore[attr-defined]
        offer_asking(self.fields["ask_first"], registry.current(), values["ask_first"])
        for name in self.offered:
            value, source = inherited[name]
            self.fields[f"sets_{name}"] = forms.BooleanField(
                label=LABELS[name],
                help_text=f"Unless ticked, {'the team' if source == 'team' else 'Settings'} "
                f"decides: {rules.in_words(name, value)[:200]}.",
                required=False,
            )

    @property
    def rule_fields(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[f"sets_{name}"], self[name]) for name in self.offered]

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("sets_longest_key_days") and given.get("longest_key_days", 1) is None:
            self.add_error("longest_key_days", "Give a number of days.")

    def rule_changes(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {n: given[n] if given[f"sets_{n}"] else rules.INHERIT for n in self.offered}


class TeamForm(_RulesForm):
    name = forms.CharField(max_length=teams.LONGEST_NAME)
    monthly_cap = credits_field(
        "Monthly cap in credits", "No cap", "On what its members hold and spend together."
    )
    group = forms.CharField(
        label="Group in single sign-on",
        help_text="As the groups claim gives it. If blank, the team's name is matched.",
        max_length=255,
        required=False,
    )

    def __init__(self, request: Request, team: Team) -> None:
        self.team = team
        stored = {name: getattr(team, name) for name in ("name", "monthly_cap", "group")}
        super().__init__(request, team.rules, rules.inherited(None, Policy.current()), stored)

    def touched(self) -> CredentialQuerySet:
        return Credential.objects.live().filter(owner__team_id=self.team.pk or 0)

    def other_warnings(self) -> Sequence[str]:
        cap = self.cleaned_data["monthly_cap"]
        if (
            not self.team.pk
            or cap in (None, self.team.monthly_cap)
            or cap > team_caps.used(self.team.pk)
        ):
            return []
        return ["It has used this cap already, so its members can spend nothing until next month."]

    def save(self) -> None:
        columns = {name: self.cleaned_data[name] for name in ("name", "monthly_cap", "group")}
        if self.team.pk:
            teams.change(actor_of(self.request), self.team, self.rule_changes(), **columns)
        else:
            teams.create(actor_of(self.request), rules=self.rule_changes(), **columns)


class MembershipForm(_RulesForm):
    is_lead = forms.BooleanField(
        label="Leads the team",
        help_text="A lead sees its credentials and spending, pauses and revokes them, and issues "
        "its service accounts' keys.",
        required=False,
    )
    ends = forms.CharField(
        label="Last day (UTC)",
        help_text="After it the account is deactivated, and its credentials are revoked.",
        required=False,
        widget=forms.TextInput({"type": "date"}),
    )

    # The ceiling has a form of its own, on their page.
    offered = tuple(LABELS)[1:]

    def __init__(self, request: Request, person: User) -> None:
        self.person = person
        stored = {
            "team": person.team_id,
            "is_lead": person.is_lead,
            "ends": str(person.last_day or ""),
        }
        super().__init__(
            request, person.own_rules, rules.inherited(person.team, Policy.current()), stored
        )
        self.fields["team"] = team_field()

    def touched(self) -> CredentialQuerySet:
        return Credential.objects.live().filter(owner=self.person)

    def _columns(self) -> dict[str, Any]:
        given = self.cleaned_data
        columns = {"team": given["team"], "is_lead": given["is_lead"] and bool(given["team"])}
        # Left alone otherwise, since the command line can give an exact time.
        if given["ends"] != self.initial["ends"]:
            columns["ends_at"] = membership.parse_end(given["ends"])
        return columns

    def other_warnings(self) -> Sequence[str]:
        columns, warnings = self._columns(), []
        if User(ends_at=columns.get("ends_at")).has_ended:
            warnings.append("That day has passed, so the account is deactivated now.")
        if self.person.is_lead and columns["is_lead"] and columns["team"] != self.person.team:
            warnings.append(
                f"“Leads the team” is still ticked, so they will lead {columns['team'].name}."
            )
        return warnings

    def save(self) -> None:
        membership.change(
            actor_of(self.request), self.person, self.rule_changes(), **self._columns()
        )
