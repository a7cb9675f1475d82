"""Decides whom an identity provider may sign in."""

import logging
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from allauth.account.adapter import get_adapter as get_account_adapter
from allauth.account.models import EmailAddress
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.http import HttpRequest
from django.shortcuts import render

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


class SingleSignOnAdapter(DefaultSocialAccountAdapter):
    """Signs in only people who were invited, by an address that the provider vouches for.

    The address matters the first time. After that, they are known by the provider's `sub`.
    """

    def authenticate_by_email(self, sociallogin: Any) -> Any:
        said = _Statement.of(sociallogin)
        address = EmailAddress(email=said.address, verified=said.verdict == "verified")
        sociallogin.email_addresses = [address]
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
