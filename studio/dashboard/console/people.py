"""Inviting people, and changing what they may do."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from studio.accounts.links import password_link
from studio.accounts.models import User
from studio.activity.models import Event
from studio.core import mail
from studio.credentials.models import Credential
from studio.dashboard.forms.base import Form, scopes_field
from studio.dashboard.pages import Request, actor_of, confirmation, dialog, page_of, reporting
from studio.dashboard.signin import confirming_identity
from studio.dashboard.tags import ago
from studio.flows import people
from studio.ledger import book
from studio.scopes import ALL_SCOPES, known_scopes


class CeilingForm(Form):
    ceiling = scopes_field(
        "Scope ceiling",
        initial=list(ALL_SCOPES),
        help_text="No credential of theirs can exceed this, from its next request.",
    )


class InviteForm(CeilingForm):
    email = forms.EmailField()
    credits = forms.IntegerField(
        min_value=0, max_value=book.LARGEST_GRANT, initial=people.STARTING_CREDITS
    )
    admin = forms.BooleanField(label="Make them an admin", required=False)
    field_order = ["email", "credits", "ceiling", "admin"]


class GrantForm(Form):
    credits = forms.IntegerField(min_value=1, max_value=book.LARGEST_GRANT)


def _person(person_id: int) -> User:
    return get_object_or_404(User, pk=person_id)


def _back_to(person: User) -> HttpResponse:
    return redirect("admin-person", person.pk)


def listing(request: Request) -> HttpResponse:
    search = request.GET.get("q", "").strip().lower()
    found = User.objects.filter(email__contains=search).select_related("account").order_by("email")
    return render(
        request, "console/people.html", {"page": page_of(request, found), "search": search}
    )


def _hand_over_link(request: Request, person: User, subject: str) -> HttpResponse:
    link = password_link(person, request.get_host())
    body = f"{request.user.email} sent you this link. Open it within 7 days to set your password:"
    mailed = mail.send(person.email, subject, f"{body}\n\n{link}\n")
    return render(request, "console/link.html", {"person": person, "link": link, "mailed": mailed})


@confirming_identity
def invite(request: Request) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if form.is_valid():
        given = form.cleaned_data
        given["ceiling"] = known_scopes(given["ceiling"])
        with form.showing_refusals():
            person = people.create(actor_of(request), **given)
            return _hand_over_link(request, person, "You are invited")
    return dialog(
        request,
        "dialogs/form.html",
        title="Invite someone",
        lead="You get a link with which they set their own password.",
        form=form,
        button="Invite",
    )


def detail(request: Request, person_id: int) -> HttpResponse:
    person = _person(person_id)
    context = {
        "person": person,
        "ceiling_form": CeilingForm(initial={"ceiling": list(person.ceiling)}),
        "live_count": Credential.objects.live().filter(owner=person).count(),
        "last_admin": people.is_last_admin(person),
        "has_second_factor": person.authenticator_set.exists(),
        "events": Event.objects.filter(owner=person).order_by("-at")[:10],
    }
    return render(request, "console/person.html", context)


@require_POST
def set_ceiling(request: Request, person_id: int) -> HttpResponse:
    person = _person(person_id)
    with reporting(request, "The ceiling is saved."):
        people.set_ceiling(actor_of(request), person, tuple(request.POST.getlist("ceiling")))
    return _back_to(person)


def grant_credits(request: Request, person_id: int) -> HttpResponse:
    person, form = _person(person_id), GrantForm(request.POST or None)
    if form.is_valid():
        entry = book.grant(actor_of(request), person.pk, form.cleaned_data["credits"])
        messages.success(request, f"Their balance is now {entry.balance_after:,}.")
        return _back_to(person)
    title = f"Grant credits to {person.email}"
    return dialog(request, "dialogs/form.html", title=title, form=form, button="Grant")


@confirming_identity
def change_role(request: Request, person_id: int) -> HttpResponse:
    person = _person(person_id)
    if request.method == "POST":
        with reporting(request, "Their role is changed."):
            people.set_admin(actor_of(request), person, request.POST.get("role") == "admin")
        still_admin = person.is_admin or person != request.user
        return _back_to(person) if still_admin else redirect("overview")
    role, article = ("member", "a") if person.is_admin else ("admin", "an")
    return confirmation(
        request,
        f"Make {person.email} {article} {role}?",
        "An admin sees and revokes every credential, and can reset anyone's password.",
        f"Make {role}",
        carried=[("role", role)],
    )


@confirming_identity
def reset_password(request: Request, person_id: int) -> HttpResponse:
    person = _person(person_id)
    if request.method == "POST":
        people.reset_password(actor_of(request), person)
        return _hand_over_link(request, person, "An admin reset your password")
    return confirmation(
        request,
        f"Reset the password of {person.email}?",
        "Their password and sessions end, and you get a link for them. They will see that you "
        "did this. Their keys and connections keep working.",
        "Reset password",
    )


@confirming_identity
def reset_second_factor(request: Request, person_id: int) -> HttpResponse:
    person = _person(person_id)
    if request.method == "POST":
        with reporting(request, "Their second factors are removed."):
            people.reset_second_factor(actor_of(request), person)
        mail.send(person.email, "An admin reset your second factor", person.notice)
        return _back_to(person)
    return confirmation(
        request,
        f"Reset the second factor of {person.email}?",
        "Their authenticator app, passkeys, recovery codes and sessions end. They will see that "
        "you did this.",
        "Reset second factor",
    )


def deactivate(request: Request, person_id: int) -> HttpResponse:
    person = _person(person_id)
    if request.method == "POST":
        with reporting(request, f"Deactivated {person.email}."):
            people.deactivate(actor_of(request), person, request.POST.get("reason", ""))
        return _back_to(person)
    live = Credential.objects.live().filter(owner=person).count()
    return confirmation(
        request,
        f"Deactivate {person.email}?",
        "They are signed out, and all their keys and connections are revoked for good.",
        "Deactivate",
        facts={"Active credentials": live, "Last signed in": ago(person.last_login)},
        asks_reason=True,
    )


@require_POST
def reactivate(request: Request, person_id: int) -> HttpResponse:
    person = _person(person_id)
    with reporting(request, f"{person.email} can sign in again."):
        people.reactivate(actor_of(request), person)
    return _back_to(person)
