"""The pages behind one-time links: creating the first admin, and setting a password."""

from allauth.account.internal.flows.login import record_authentication
from allauth.account.utils import perform_login
from django import forms
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters

from studio.accounts import links
from studio.accounts.models import User
from studio.dashboard.forms.base import Form
from studio.dashboard.views.errors import message_page
from studio.flows import people


class PasswordForm(Form):
    password = forms.CharField(
        strip=False,
        max_length=1000,
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class SetupForm(PasswordForm):
    email = forms.EmailField(widget=forms.EmailInput({"autocomplete": "username", "autofocus": ""}))
    field_order = ["email"]


def _sign_in(request: HttpRequest, person: User) -> HttpResponse:
    """Through django-allauth, so that a second factor is still asked for."""
    logout(request)
    record_authentication(request, person, method="password", email=person.email)
    response: HttpResponse = perform_login(request, person)
    return response


@login_not_required
@sensitive_post_parameters()
def setup(request: HttpRequest) -> HttpResponse:
    token = request.GET.get("token", "")
    if not links.setup_is_open(token):
        advice = (
            "It lasts an hour, and only until there is an admin. If there is none yet, "
            "restart the server for a new link."
        )
        return message_page("This set-up link has ended", advice, 404)
    form = SetupForm(request.POST or None)
    if form.is_valid():
        with form.showing_refusals():
            address = request.META["REMOTE_ADDR"]
            return _sign_in(request, people.create_first_admin(address, token, **form.cleaned_data))
    page = {"title": "Welcome to Scope Studio", "lead": "Create the first admin account."}
    return render(request, "password.html", {"form": form, "button": "Create account", **page})


@login_not_required
@sensitive_post_parameters()
def welcome(request: HttpRequest) -> HttpResponse:
    token = request.GET.get("token", "")
    person = links.password_link_user(token)
    if person is None:
        advice = "It works once, for 7 days. Ask an admin for a new one."
        return message_page("This link has ended", advice, 404)
    form = PasswordForm(request.POST or None)
    if form.is_valid():
        with form.showing_refusals():
            address = request.META["REMOTE_ADDR"]
            return _sign_in(
                request, people.set_password_by_link(address, token, **form.cleaned_data)
            )
    page = {"title": "Choose a password", "lead": f"For {person.email}."}
    return render(request, "password.html", {"form": form, "button": "Set password", **page})
