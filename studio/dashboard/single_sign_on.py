"""Decides whom an identity provider may sign in."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from allauth.account.adapter import get_adapter as get_account_adapter
from allauth.account.models import EmailAddress
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.http import HttpRequest
from django.shortcuts import render

from studio.accounts.models import User
from studio.accounts.permissions import SINGLE_SIGN_ON
from studio.errors import Refusal
from studio.flows import membership, people

log = logging.getLogger(__name__)

Claims = dict[str, Any]
Verdict = Literal["verified", "unverified", "not_vouched_for", "no_address", "two_people"]

# Microsoft Entra ID sends no `email_verified`, and `xms_edov` only in the ID token.
_PROOFS = ("email_verified", "xms_edov")


def _answers(claims: Claims) -> list[bool]:
    """Returns, for each verification claim that is present, whether it is true.

    An unknown spelling counts as false.
    """
    present = [claims[name] for name in _PROOFS if claims.get(name) is not None]
    return [str(value).lower() in ("true", "1") for value in present]


def _address_in(claims: Claims) -> str:
    address = claims.get("email")
    # The Kelvin sign lower-cases to a plain "k", which would give somebody else's address.
    return address.lower() if isinstance(address, str) and "\N{KELVIN SIGN}" not in address else ""


@dataclass(frozen=True)
class _Statement:
    """The provider's claims about a person, from the userinfo response and the ID token."""

    userinfo: Claims
    id_token: Claims

    @classmethod
    def of(cls, sociallogin: Any) -> "_Statement":
        sent = sociallogin.account.extra_data
        return cls(sent.get("userinfo") or {}, sent.get("id_token") or {})

    @property
    def address(self) -> str:
        return _address_in(self.userinfo) or _address_in(self.id_token)

    @property
    def groups(self) -> list[str] | None:
        """None if the provider has too many to send, as Entra ID does above 200."""
        name = settings.OIDC_GROUPS_CLAIM
        found: list[object] = []
        for claims in (self.userinfo, self.id_token):
            if name in (claims.get("_claim_names") or ()) or claims.get("hasgroups"):
                return None
            given = claims.get(name)
            found += given if isinstance(given, list) else [given]
        return [group for group in found if isinstance(group, str)]

    @property
    def verdict(self) -> Verdict:
        places = [claims for claims in (self.userinfo, self.id_token) if claims]
        # OpenID Connect Core 5.3.2 requires this check, and django-allauth leaves it out.
        if len({str(claims.get("sub")) for claims in places}) > 1:
            return "two_people"
        if "@" not in self.address:
            return "no_address"
        if not all(answer for claims in places for answer in _answers(claims)):
            return "unverified"
        # A verification claim counts only for the address in the same set of claims.
        proven = any(_answers(claims) for claims in places if _address_in(claims) == self.address)
        trusted = self.address.rpartition("@")[2] in settings.OIDC_TRUSTED_DOMAINS
        return "verified" if proven or trusted else "not_vouched_for"


def _turn_away(request: HttpRequest, said: _Statement) -> NoReturn:
    """Ends the sign-in with a 403 page that gives the reason.

    The page reveals whether an address was invited only if the address is verified.
    """
    context = {"verdict": said.verdict, "address": said.address}
    raise ImmediateHttpResponse(render(request, "account/signup_closed.html", context, status=403))


def _admit(said: _Statement) -> None:
    """Adds them, in their team from the start, so that its allowance is what they begin with."""
    if not User.objects.filter(email=said.address).exists():
        teams = membership.teams_for(said.groups or ()) if settings.OIDC_GROUPS_CLAIM else []
        # Another sign-in may have been first. A malformed address is turned away afterwards.
        with suppress(Refusal):
            people.create(SINGLE_SIGN_ON, said.address, team=next(iter(teams), None))


class SingleSignOnAdapter(DefaultSocialAccountAdapter):
    """Signs in those who were invited or whose domain is admitted, if the provider vouches.

    The address matters the first time. After that, they are known by the provider's `sub`.
    """

    def authenticate_by_email(self, sociallogin: Any) -> Any:
        said = _Statement.of(sociallogin)
        address = EmailAddress(email=said.address, verified=said.verdict == "verified")
        sociallogin.email_addresses = [address]
        signing_in = sociallogin.state.get("process", "login") == "login"
        admitted = said.address.rpartition("@")[2] in settings.OIDC_ADMIT_DOMAINS
        if signing_in and admitted and address.verified:
            _admit(said)
        return super().authenticate_by_email(sociallogin)

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        said, person = _Statement.of(sociallogin), sociallogin.user
        if said.verdict == "two_people":
            _turn_away(request, said)
        # Refuse a deactivated account here: django-allauth would link it first and refuse it
        # afterwards.
        if sociallogin.is_existing and not person.is_active:
            closed = get_account_adapter(request).respond_user_inactive(request, person)
            raise ImmediateHttpResponse(closed)
        if sociallogin.is_existing and settings.OIDC_GROUPS_CLAIM and said.groups is not None:
            membership.follow_groups(SINGLE_SIGN_ON, person, said.groups)

    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> NoReturn:
        _turn_away(request, _Statement.of(sociallogin))

    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: Any,
        error: Any = None,
        exception: Exception | None = None,
        extra_context: Any = None,
    ) -> None:
        # Without a state, the request is not the callback of a sign-in that began here.
        if "state" in (extra_context or {}):
            reported = [request.GET.get(name) for name in ("error", "error_description")]
            cause = (exception.__cause__ or exception) if exception else reported
            log.warning("Single sign-on failed: %.500r", cause)
