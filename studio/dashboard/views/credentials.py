"""Finds the credentials that a person may reach, and shows the page of one."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, Exists, OuterRef, QuerySet, When
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from studio.access import least_privilege, registry
from studio.access.preview import Preview, tools_to_offer
from studio.access.tool_spec import ToolSpec
from studio.accounts.permissions import Permission
from studio.activity import usage
from studio.activity.models import LIST_TOOLS, PREVIOUS_SECRET, Event
from studio.credentials.models import (
    Credential,
    CredentialKind,
    CredentialQuerySet,
    KeySecret,
    not_ended,
)
from studio.credentials.principal import as_edited, principal_of
from studio.dashboard import charts
from studio.dashboard.pages import Request, actor_of
from studio.flows import keys, pausing
from studio.ledger import budgets

_LEAK_SHOWN_FOR = timedelta(days=14)


def credentials_for(request: Request, permission: Permission) -> QuerySet[Credential]:
    actor, everyones = actor_of(request), Credential.objects.select_related("owner")
    return (
        everyones
        if actor.may(permission)
        else everyones.filter(owner__in=actor.people_for(permission))
    )


def owned(request: Request, credential_id: str) -> Credential:
    """Finds a person's own credential, or one of a service account that they look after."""
    return get_object_or_404(
        credentials_for(request, Permission.EDIT_CREDENTIALS), pk=credential_id
    )


def visible_credentials(request: Request) -> QuerySet[Credential]:
    return credentials_for(request, Permission.SEE_CREDENTIALS)


def section_of(request: Request, credential: Credential) -> str:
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


def is_newly_used(first_used: datetime | None) -> bool:
    return first_used is not None and first_used > timezone.now() - timedelta(days=7)


def tools_on_offer(tools: registry.Registry, credential: Credential) -> list[ToolSpec]:
    return tools_to_offer(tools, as_edited(credential, credential.limits))


def with_new_tools(credentials: CredentialQuerySet) -> list[tuple[Credential, int]]:
    """Returns the live ones to which tools can be added, each with how many."""
    tools = registry.current()
    behind = credentials.live().filter(new_tools=False, tools_as_of__lt=tools.version)
    offers = ((each, len(tools_on_offer(tools, each))) for each in behind.select_related("owner"))
    return [offer for offer in offers if offer[1]]


def detail(request: Request, credential_id: str) -> HttpResponse:
    credential = get_object_or_404(with_last_use(visible_credentials(request)), pk=credential_id)
    actor, tools, live = actor_of(request), registry.current(), not credential.ended
    advised, first_used = least_privilege.advise(tools, credential), usage.first_use(credential.pk)
    last_refusal = usage.last_refusal(credential.pk)
    section = section_of(request, credential)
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
        "new_tools": [tool.name for tool in tools_on_offer(tools, credential)],
        "is_new": is_newly_used(first_used),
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
