"""One key or connection: how it stands, and renaming, narrowing and revoking it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Case, Exists, OuterRef, QuerySet, When
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone

from studio.access import least_privilege, registry
from studio.access.preview import Preview, tools_to_offer
from studio.access.tool_spec import ToolSpec
from studio.accounts.permissions import Permission
from studio.activity import calllog, usage
from studio.activity.models import LIST_TOOLS, PREVIOUS_SECRET, Event
from studio.core.text import some_of
from studio.credentials.models import (
    Credential,
    CredentialKind,
    CredentialQuerySet,
    KeySecret,
    not_ended,
)
from studio.credentials.principal import as_edited, principal_of
from studio.dashboard import charts
from studio.dashboard.forms.base import offer
from studio.dashboard.forms.credentials import NarrowForm, NewToolsForm, RenameForm
from studio.dashboard.forms.dialogs import Confirmation, ConfirmationWithReason
from studio.dashboard.pages import Request, actor_of
from studio.dashboard.times import ago
from studio.flows import credential_edits, keys, pausing, revocation
from studio.ledger import budgets

_LEAK_SHOWN_FOR = timedelta(days=14)


def _within(request: Request, permission: Permission) -> QuerySet[Credential]:
    actor, everyones = actor_of(request), Credential.objects.select_related("owner")
    return (
        everyones
        if actor.may(permission)
        else everyones.filter(owner__in=actor.people_for(permission))
    )


def owned(request: Request, credential_id: str) -> Credential:
    """Finds a person's own credential, or one of a service account that they look after."""
    return get_object_or_404(_within(request, Permission.EDIT_CREDENTIALS), pk=credential_id)


def visible_credentials(request: Request) -> QuerySet[Credential]:
    return _within(request, Permission.SEE_CREDENTIALS)


def _section(request: Request, credential: Credential) -> str:
    if credential.owner == request.user:
        return f"{credential.kind}s"
    return "admin-credentials" if request.user.is_admin else "team"


def with_last_use(credentials: QuerySet[Credential]) -> QuerySet[Credential]:
    newest_secret = KeySecret.objects.filter(
        credential=OuterRef("pk"), fragment=OuterRef("fragment")
    )
    return credentials.select_related("owner").annotate(
        last_used=usage.last_use_of_row(),
        newest_secret_leaked=Exists(newest_secret.exclude(leaked_at=None)),
    )


def recent_leaks(credentials: QuerySet[Credential]) -> QuerySet[KeySecret]:
    since = timezone.now() - _LEAK_SHOWN_FOR
    leaked = KeySecret.objects.filter(credential__in=credentials, leaked_at__gt=since)
    return leaked.select_related("credential__owner").order_by("-leaked_at")[:5]


def for_listing(credentials: QuerySet[Credential]) -> QuerySet[Credential]:
    """Returns them with their last use, the live ones first."""
    return with_last_use(credentials).order_by(
        Case(When(not_ended(), then=0), default=1), "-created_at"
    )


@dataclass
class Step:
    label: str
    at: datetime | None
    # What it means that this step has not happened.
    otherwise: str = ""


def _trail(credential: Credential, first_used: datetime | None, refused: bool) -> list[Step]:
    if credential.kind == CredentialKind.KEY:
        start = [Step("Issued", credential.created_at)]
    elif credential.owner.is_service:
        asked = Step(
            "Token issued", credential.connection.first_token_at, "It has not asked for one."
        )
        start = [Step("Client registered", credential.created_at), asked]
    else:
        connection = credential.connection
        start = [
            Step("Client registered", connection.client.created),
            Step("Approved", credential.created_at),
            Step(
                "Token issued",
                connection.first_token_at,
                "The assistant has not collected its token. Connect again from the assistant.",
            ),
        ]
    listed = usage.last_use(credential.pk, LIST_TOOLS)
    return [
        *start,
        Step(
            "First call",
            first_used,
            "Requests have arrived, but none has been let in."
            if refused
            else "Nothing has arrived. Check the URL in the assistant, then restart it.",
        ),
        Step("Last listed its tools" if listed else "Has not listed its tools", listed),
    ]


def _overlap(credential: Credential) -> dict[str, Any] | None:
    old = list(keys.previous_secrets(credential))
    if not old or credential.ended:
        return None
    rotated_at = credential.secrets.latest("created_at").created_at
    used = usage.last_use(credential.pk, PREVIOUS_SECRET)
    return {"secrets": old, "last_used": used if used and used > rotated_at else None}


def _is_new(first_used: datetime | None) -> bool:
    return first_used is not None and first_used > timezone.now() - timedelta(days=7)


def _on_offer(tools: registry.Registry, credential: Credential) -> list[ToolSpec]:
    return tools_to_offer(tools, as_edited(credential, credential.limits))


def with_new_tools(credentials: CredentialQuerySet) -> list[tuple[Credential, int]]:
    """Returns the live ones to which tools can be added, each with how many."""
    tools = registry.current()
    behind = credentials.live().filter(new_tools=False, tools_as_of__lt=tools.version)
    offers = ((each, len(_on_offer(tools, each))) for each in behind.select_related("owner"))
    return [offer for offer in offers if offer[1]]


def detail(request: Request, credential_id: str) -> HttpResponse:
    credential = get_object_or_404(with_last_use(visible_credentials(request)), pk=credential_id)
    actor, tools, live = actor_of(request), registry.current(), not credential.ended
    advised, first_used = least_privilege.advise(tools, credential), usage.first_use(credential.pk)
    last_refusal = usage.last_refusal(credential.pk)
    section = _section(request, credential)
    context = {
        "section": section,
        "credential": credential,
        "editable": live and actor.may(Permission.EDIT_CREDENTIALS, credential.owner_id),
        "narrowable": live and actor.may(Permission.NARROW_CREDENTIALS, credential.owner_id),
        "resumable": pausing.may_resume(actor, credential),
        # An admin's pause replaces an owner's, which the owner could undo.
        "pausable": live
        and credential.paused_by in pausing.REPLACES[pausing.kind_of_pause(actor, credential)],
        "preview": Preview(tools, principal_of(credential)),
        "advice": advised,
        "advised": advised.suggested and Preview(tools, as_edited(credential, advised.suggested)),
        "new_tools": [tool.name for tool in _on_offer(tools, credential)],
        "is_new": _is_new(first_used),
        "leaks": recent_leaks(Credential.objects.filter(pk=credential.pk)),
        "spent": budgets.spent(credential.pk, credential.budget_period),
        "overlap": _overlap(credential),
        "trail": _trail(credential, first_used, last_refusal is not None),
        "last_refusal": last_refusal,
        "refused_from": last_refusal and usage.last_refused_address(last_refusal),
        # What it spent in an earlier team is none of this lead's business.
        "charts": charts.for_credential(
            credential.pk, actor.led_team_id if section == "team" else None
        ),
        "events": Event.objects.filter(subject=credential.pk).order_by("-pk")[:8],
    }
    return render(request, "credentials/detail.html", context)


def rename(request: Request, credential_id: str) -> HttpResponse:
    credential = owned(request, credential_id)
    form = RenameForm(
        request,
        f"Rename this {credential.kind}",
        "",
        "Rename",
        back=credential.get_absolute_url(),
        initial={"name": credential.name},
    )
    if form.is_valid():
        with form.showing_refusals():
            credential_edits.rename(actor_of(request), credential, form.cleaned_data["name"])
            return redirect(credential)
    return form.response()


def narrow(request: Request, credential_id: str) -> HttpResponse:
    credential = get_object_or_404(
        _within(request, Permission.NARROW_CREDENTIALS), pk=credential_id
    )
    form = NarrowForm(request, credential)
    if form.is_valid():
        with form.showing_refusals():
            credential_edits.narrow(actor_of(request), credential, form.limits(), form.lifetime)
            if form.limits() != credential.limits or form.lifetime:
                messages.success(request, "Saved. It applies from the next request.")
            return redirect(credential)
    section = _section(request, credential)
    return form.response("credentials/narrow.html", section=section, credential=credential)


def add_tools(request: Request, credential_id: str) -> HttpResponse:
    credential, tools = owned(request, credential_id), registry.current()
    offered = {tool.name: tool for tool in _on_offer(tools, credential)}
    if not offered:
        messages.info(request, "It has no new tools to add.")
        return redirect(credential)
    form = NewToolsForm(
        request,
        f"Add new tools to “{credential.name}”",
        "These came after you last saw its preview. One that you untick is not offered again.",
        "Add the ticked tools",
        back=credential.get_absolute_url(),
        identity=[(name, tool.scope, tool.price) for name, tool in offered.items()],
        initial={"tools": list(offered)},
    )
    offer(field := form.fields["tools"], [(name, name) for name in offered])
    field.widget.descriptions = {n: f"{t.scope} · {t.summary}" for n, t in offered.items()}
    field.widget.spending = {name for name, tool in offered.items() if tool.spends_credits}
    if form.is_valid():
        with form.showing_refusals():
            chosen = form.cleaned_data["tools"]
            credential_edits.add_new_tools(actor_of(request), credential, tools, chosen)
            return form.done(f"Added {len(chosen):,} tool{pluralize(len(chosen))}.")
    return form.response()


def narrow_to_use(request: Request, credential_id: str) -> HttpResponse:
    credential = get_object_or_404(
        _within(request, Permission.NARROW_CREDENTIALS), pk=credential_id
    )
    if request.method == "POST":
        # A tool may have been used after the dialog was drawn.
        calllog.flush()
    tools = registry.current()
    advised = least_privilege.advise(tools, credential)
    if advised.suggested is None:
        messages.info(request, "Nothing was changed, since there is no unused tool to drop.")
        return redirect(credential)
    after = Preview(tools, as_edited(credential, advised.suggested))
    count = len(after.names)
    form = Confirmation(
        request,
        f"Narrow “{credential.name}” to {count} tool{pluralize(count)}?",
        "It applies from the next request, and cannot be undone.",
        f"Narrow to {count} tool{pluralize(count)}",
        back=credential.get_absolute_url(),
        facts={
            "Keeps": some_of(after.names, 20) or "None",
            "Loses": some_of([name for name in advised.uses if name not in after.names], 20),
        },
        identity=[after.names, list(advised.uses)],
    )
    if form.is_valid():
        with form.showing_refusals():
            credential_edits.narrow(actor_of(request), credential, advised.suggested)
            return form.done("Narrowed to the tools that it has used.")
    cautions = []
    if after.starts_but_cannot_follow:
        cautions.append("It could start a generation but not follow it or fetch the result.")
    if _is_new(usage.first_use(credential.pk)):
        cautions.append("It has been in use for under a week, so it may yet need others.")
    return form.response(cautions=cautions)


def revoke(request: Request, credential_id: str) -> HttpResponse:
    credential = get_object_or_404(visible_credentials(request), pk=credential_id)
    someone_elses = credential.owner != request.user
    form = (ConfirmationWithReason if someone_elses else Confirmation)(
        request,
        f"Revoke “{credential.name}”?",
        "Its next request is refused and its links stop working. Its generations that have not "
        "started are cancelled and refunded. This cannot be undone.",
        f"Revoke {credential.kind}",
        back=credential.get_absolute_url(),
        facts={"Owner": credential.owner.email} if someone_elses else {},
        notes={"Last used": ago(usage.last_use(credential.pk))},
    )
    if not form.is_valid():
        return form.response()
    if revocation.revoke(actor_of(request), credential, form.cleaned_data.get("reason", "")):
        return form.done(f"Revoked “{credential.name}”.")
    return form.done(f"“{credential.name}” was revoked already.", messages.INFO)
