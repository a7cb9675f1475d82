"""Renames, narrows and revokes a credential, and adds new tools to it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize

from studio.access import least_privilege, registry
from studio.access.preview import Preview
from studio.accounts.permissions import Permission
from studio.activity import calllog, usage
from studio.core.text import some_of
from studio.credentials.principal import as_edited
from studio.dashboard.forms.base import offer
from studio.dashboard.forms.credentials import NarrowForm, NewToolsForm, RenameForm
from studio.dashboard.forms.dialogs import Confirmation, ConfirmationWithReason
from studio.dashboard.pages import Request, actor_of
from studio.dashboard.times import ago
from studio.dashboard.views.credentials import (
    credentials_for,
    is_newly_used,
    owned,
    section_of,
    tools_on_offer,
    visible_credentials,
)
from studio.flows import credential_edits, revocation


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
        credentials_for(request, Permission.NARROW_CREDENTIALS), pk=credential_id
    )
    form = NarrowForm(request, credential)
    if form.is_valid():
        with form.showing_refusals():
            credential_edits.narrow(actor_of(request), credential, form.limits(), form.lifetime)
            if form.limits() != credential.limits or form.lifetime:
                messages.success(request, "Saved. It applies from the next request.")
            return redirect(credential)
    section = section_of(request, credential)
    return form.response("credentials/narrow.html", section=section, credential=credential)


def add_tools(request: Request, credential_id: str) -> HttpResponse:
    credential, tools = owned(request, credential_id), registry.current()
    offered = {tool.name: tool for tool in tools_on_offer(tools, credential)}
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
        credentials_for(request, Permission.NARROW_CREDENTIALS), pk=credential_id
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
    if is_newly_used(usage.first_use(credential.pk)):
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
