"""Pausing and resuming one credential."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studio.credentials.models import PausedBy
from studio.dashboard.forms.dialogs import Dialog, DialogWithReason
from studio.dashboard.pages import Request, actor_of
from studio.dashboard.views.credentials import visible_credentials
from studio.flows import pausing


def pause(request: Request, credential_id: str) -> HttpResponse:
    credential = get_object_or_404(visible_credentials(request), pk=credential_id)
    by = pausing.kind_of_pause(actor_of(request), credential)
    mine = by == PausedBy.OWNER
    until = {PausedBy.OWNER: "you resume", PausedBy.LEAD: "a lead or an admin resumes"}
    form = (Dialog if mine else DialogWithReason)(
        request,
        f"Pause “{credential.name}”?",
        f"Its requests and links are refused until {until.get(by, 'an admin resumes')} "
        "it. Generations that it has ordered go on.",
        f"Pause {credential.kind}",
        back=credential.get_absolute_url(),
        facts={} if mine else {"Owner": credential.owner.email},
    )
    if not form.is_valid():
        return form.response()
    reason = form.cleaned_data.get("reason", "")
    if pausing.pause(actor_of(request), [credential.pk], by, reason):
        return form.done(f"Paused “{credential.name}”.")
    return form.done(f"“{credential.name}” was {credential.status} already.", messages.INFO)


def resume(request: Request, credential_id: str) -> HttpResponse:
    credential = get_object_or_404(visible_credentials(request), pk=credential_id)
    form = Dialog(
        request,
        f"Resume “{credential.name}”?",
        "It works again from its very next request, with the secret and limits that it had.",
        f"Resume {credential.kind}",
        back=credential.get_absolute_url(),
        facts={"Paused because": credential.paused_reason} if credential.paused_reason else {},
        identity=credential.paused_at,
    )
    if form.is_valid():
        with form.showing_refusals():
            if pausing.resume(actor_of(request), [credential.pk]):
                return form.done(f"Resumed “{credential.name}”.")
            return form.done(f"“{credential.name}” is {credential.status}.", messages.INFO)
    return form.response()
