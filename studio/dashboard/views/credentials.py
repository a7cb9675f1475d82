"""One key or connection: how it stands, and renaming, narrowing and revoking it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib import messages
from django.db.models import BooleanField, Case, QuerySet, When
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from studio.activity import calllog, usage
from studio.activity.models import LIST_TOOLS, PREVIOUS_SECRET, Event
from studio.credentials import changes, keys
from studio.credentials.models import Credential, Kind
from studio.credentials.principal import Principal, principal_of
from studio.dashboard import charts
from studio.dashboard.forms.limits import NarrowForm, RenameForm
from studio.dashboard.pages import Request, actor_of, confirmation, dialog, reporting
from studio.dashboard.tags import ago
from studio.errors import Refusal
from studio.flows import granting, revoking
from studio.ledger import budgets
from studio.tools import advice
from studio.tools.preview import Preview


def owned(request: Request, credential_id: str) -> Credential:
    return get_object_or_404(Credential, pk=credential_id, owner=request.user)


def visible_credentials(request: Request) -> QuerySet[Credential]:
    everyones = Credential.objects.select_related("owner")
    return everyones if request.user.is_admin else everyones.filter(owner=request.user)


def with_last_use(credentials: QuerySet[Credential]) -> QuerySet[Credential]:
    return credentials.select_related("owner").annotate(last_used=usage.last_use_of_row())


def for_listing(credentials: QuerySet[Credential]) -> QuerySet[Credential]:
    """Those that work come first."""
    ended = Case(
        When(revoked_at__isnull=False, then=True),
        When(expires_at__lte=timezone.now(), then=True),
        default=False,
        output_field=BooleanField(),
    )
    return with_last_use(credentials).order_by(ended, "-created_at")


@dataclass
class Step:
    label: str
    at: datetime | None
    # What it means that this step has not happened.
    otherwise: str = ""


def _trail(credential: Credential, first_used: datetime | None) -> list[Step]:
    if credential.kind == Kind.KEY:
        start = [Step("Issued", credential.created_at)]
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
            "Nothing has arrived. Check the URL in the assistant, then restart it.",
        ),
        Step("Last listed its tools" if listed else "Has not listed its tools", listed),
    ]


def _overlap(credential: Credential) -> dict[str, Any] | None:
    old = keys.live_secrets(credential).exclude(ends_at=None).first()
    if old is None or credential.ended:
        return None
    rotated_at = credential.secrets.latest("created_at").created_at
    used = usage.last_use(credential.pk, PREVIOUS_SECRET)
    return {"secret": old, "last_used": used if used and used > rotated_at else None}


def detail(request: Request, credential_id: str) -> HttpResponse:
    credential = get_object_or_404(with_last_use(visible_credentials(request)), pk=credential_id)
    mine = credential.owner == request.user
    advised, first_used = advice.advise(credential), usage.first_use(credential.pk)
    context = {
        "section": f"{credential.kind}s" if mine else "admin-credentials",
        "credential": credential,
        "editable": mine and not credential.ended,
        "preview": Preview(principal_of(credential)),
        "advice": advised,
        "advised": advised.suggested
        and Preview(Principal(advised.suggested, credential.owner.ceiling)),
        "first_used": first_used,
        "spent": budgets.spent(credential.pk, credential.budget_period),
        "overlap": _overlap(credential),
        "trail": _trail(credential, first_used),
        "last_refusal": usage.last_refusal(credential.pk),
        "charts": charts.for_credential(credential.pk),
        "events": Event.objects.filter(subject=credential.pk).order_by("-pk")[:8],
    }
    return render(request, "credentials/detail.html", context)


def rename(request: Request, credential_id: str) -> HttpResponse:
    credential = owned(request, credential_id)
    form = RenameForm(request.POST or None, initial={"name": credential.name})
    if form.is_valid():
        with form.showing_refusals():
            changes.rename(actor_of(request), credential, form.cleaned_data["name"])
            return redirect(credential)
    title = f"Rename this {credential.kind}"
    return dialog(request, "dialogs/form.html", title=title, form=form, button="Rename")


def narrow(request: Request, credential_id: str) -> HttpResponse:
    credential = owned(request, credential_id)
    form = NarrowForm(request.POST or None, credential=credential)
    if form.is_valid():
        with form.showing_refusals():
            granting.narrow(actor_of(request), credential, form.limits(), form.cleaned_data["days"])
            if form.limits() != credential.limits or form.cleaned_data["days"]:
                messages.success(request, "Saved. It holds from the very next request.")
            return redirect(credential)
    limits = form.limits() if form.is_bound else credential.limits
    context = {
        "section": f"{credential.kind}s",
        "credential": credential,
        "form": form,
        "preview": Preview(Principal(limits, request.user.ceiling, credential.ended)),
    }
    return render(request, "credentials/narrow.html", context)


@require_POST
def narrow_to_use(request: Request, credential_id: str) -> HttpResponse:
    credential = owned(request, credential_id)
    # Worked out again, since a tool may have been used after the page was drawn.
    calllog.catch_up()
    with reporting(request, "Narrowed to the tools that it has used."):
        suggested = advice.advise(credential).suggested
        if suggested is None:
            raise Refusal("There is nothing to drop.")
        granting.narrow(actor_of(request), credential, suggested)
    return redirect(credential)


def revoke(request: Request, credential_id: str) -> HttpResponse:
    credential = get_object_or_404(visible_credentials(request), pk=credential_id)
    if request.method == "POST":
        with reporting(request, f"Revoked “{credential.name}”."):
            revoking.revoke(actor_of(request), credential, request.POST.get("reason", ""))
        return redirect(credential)
    someone_elses = credential.owner != request.user
    return confirmation(
        request,
        f"Revoke “{credential.name}”?",
        "Its next request is refused and its links stop working. Its generations that have not "
        "started are cancelled and refunded. This cannot be undone.",
        f"Revoke {credential.kind}",
        facts={"Last used": ago(usage.last_use(credential.pk))}
        | ({"Owner": credential.owner.email} if someone_elses else {}),
        asks_reason=someone_elses,
    )
