"""People: their pages, roles, resets and deactivation."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from studio.accounts import rules
from studio.accounts.links import password_link
from studio.accounts.models import Policy, User
from studio.activity.models import Event
from studio.core import mail
from studio.credentials.models import Credential
from studio.dashboard.console.ceilings import OwnCeilingForm
from studio.dashboard.forms.dialogs import Confirmation, ConfirmationWithReason, Dialog
from studio.dashboard.pages import Request, actor_of, page_of
from studio.dashboard.search import redirect_search
from studio.dashboard.signin import confirming_identity
from studio.dashboard.times import ago
from studio.dashboard.views.teams import in_words
from studio.flows import people


def find_person(person_id: int) -> User:
    return get_object_or_404(User, pk=person_id)


def page_url(person: User) -> str:
    return reverse("admin-person", args=[person.pk])


def listing(request: Request) -> HttpResponse:
    if moved := redirect_search(request):
        return moved
    search = request.GET.get("q", "").strip().lower()
    found = User.objects.filter(email__contains=search).select_related("account").order_by("email")
    return render(
        request, "console/people.html", {"page": page_of(request, found), "search": search}
    )


def link_page(request: Request, person: User, link: str, mailed: bool) -> HttpResponse:
    return render(request, "console/link.html", {"person": person, "link": link, "mailed": mailed})


def _new_link(request: Request, person: User) -> HttpResponse:
    link = password_link(actor_of(request), person, request.get_host())
    try:
        mailed = people.mail_link(actor_of(request), person, link)
    except mail.NotSent as failure:
        messages.warning(request, f"{failure} Pass the link on yourself.")
        mailed = False
    return link_page(request, person, link, mailed)


@require_safe
def detail(request: Request, person_id: int) -> HttpResponse:
    person = find_person(person_id)
    context = {
        "person": person,
        "ceiling_form": OwnCeilingForm(request, person),
        "inherited_ceiling": rules.inherited(person.team, Policy.current())["scopes"],
        "rules": in_words(rules.in_force(person), {"own": "Their own", "team": "Team"})[1:],
        "live_count": Credential.objects.live().filter(owner=person).count(),
        "last_admin": people.is_last_admin(person),
        "has_second_factor": person.authenticator_set.exists(),
        "events": Event.objects.filter(owner=person).order_by("-at")[:10],
    }
    return render(request, "console/person.html", context)


@confirming_identity
def change_role(request: Request, person_id: int) -> HttpResponse:
    person = find_person(person_id)
    role, article = ("member", "a") if person.is_admin else ("admin", "an")
    form = Confirmation(
        request,
        f"Make {person.email} {article} {role}?",
        "An admin sees and revokes every credential, and can reset anyone's password.",
        f"Make {role}",
        back=page_url(person),
    )
    if form.is_valid():
        with form.showing_refusals():
            people.set_admin(actor_of(request), person, not person.is_admin)
            if person == request.user:
                form.back = reverse("overview")
            return form.done(f"{person.email} is now {article} {role}.")
    return form.response()


@confirming_identity
def reset_password(request: Request, person_id: int) -> HttpResponse:
    person = find_person(person_id)
    if person.only_invited:
        kind, button = Dialog, "Make a new link"
        title, lead = f"Invite {person.email} again?", "Their earlier link stops working."
    else:
        kind, button = Confirmation, "Reset password"
        title = f"Reset the password of {person.email}?"
        lead = (
            "Their password and sessions end, and you get a link for them. They will see that "
            "you did this. Their keys and connections keep working."
        )
    state = person.get_session_auth_hash()
    form = kind(request, title, lead, button, back=page_url(person), identity=state)
    if form.is_valid():
        with form.showing_refusals():
            people.reset_password(actor_of(request), person)
            return _new_link(request, person)
    return form.response()


@confirming_identity
def reset_second_factor(request: Request, person_id: int) -> HttpResponse:
    person = find_person(person_id)
    form = Confirmation(
        request,
        f"Reset the second factor of {person.email}?",
        "Their authenticator app, passkeys, recovery codes and sessions end. They will see that "
        "you did this.",
        "Reset second factor",
        back=page_url(person),
        identity=sorted(person.authenticator_set.values_list("pk", flat=True)),
    )
    if not form.is_valid():
        return form.response()
    people.reset_second_factor(actor_of(request), person)
    try:
        people.mail_second_factor_notice(actor_of(request), person)
    except mail.NotSent as failure:
        messages.warning(request, f"{failure} Tell them yourself.")
    return form.done("Their second factors are removed.")


def deactivate(request: Request, person_id: int) -> HttpResponse:
    person = find_person(person_id)
    form = ConfirmationWithReason(
        request,
        f"Deactivate {person.email}?",
        "They are signed out, and all their keys and connections are revoked for good."
        + " Their linked accounts are deleted." * person.links.exists(),
        "Deactivate",
        back=page_url(person),
        # A note, or someone who kept issuing keys could never be deactivated.
        notes={
            "Live credentials": Credential.objects.live().filter(owner=person).count(),
            "Last signed in": ago(person.last_login),
        },
        identity=[person.is_active, person.is_admin],
    )
    form.fields["reason"].help_text = "They will see it when they try to sign in."
    if form.is_valid():
        with form.showing_refusals():
            people.deactivate(actor_of(request), person, form.cleaned_data["reason"])
            return form.done(f"Deactivated {person.email}.")
    return form.response()


def reactivate(request: Request, person_id: int) -> HttpResponse:
    person = find_person(person_id)
    form = Dialog(
        request,
        f"Reactivate {person.email}?",
        "They can sign in again. Their old keys and connections stay revoked.",
        "Reactivate",
        back=page_url(person),
        facts={"Closed because": person.deactivation_reason or "No reason was given"},
        # Each deactivation makes a new one.
        identity=person.salt,
    )
    if form.is_valid():
        people.reactivate(actor_of(request), person)
        return form.done(f"{person.email} can sign in again.")
    return form.response()
