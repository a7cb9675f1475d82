"""An OAuth client that goes step by step, so that a test can bend any one step."""

import base64
import hashlib
import secrets
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.utils import timezone

from studio.accounts.permissions import OAUTH_CLIENT
from studio.credentials.models import Credential
from tests.support.assistant import Assistant, http

CALLBACK = "https://assistant.example/callback"


def query_of(location):
    return dict(parse_qsl(urlsplit(location).query))


def register(url, **metadata):
    defaults = {
        "client_name": "Test Assistant",
        "redirect_uris": [CALLBACK],
        "token_endpoint_auth_method": "none",
    }
    return http.post(f"{url}/register", json=defaults | metadata)


class Flow:
    def __init__(self, person, client_id=None, redirect_uri=CALLBACK, **metadata):
        self.person, self.url, self.redirect_uri = person, person.url, redirect_uri
        self.client_id = client_id or self._registered_id(metadata)
        self.verifier = secrets.token_urlsafe(40)

    def _registered_id(self, metadata):
        # Directly, so that a long run does not meet the limit on registrations by address.
        from studio.oauth import clients
        from studio.oauth import metadata as reader

        document = {"client_name": "Test Assistant", "redirect_uris": [CALLBACK], **metadata}
        described = reader.read({"token_endpoint_auth_method": "none", **document})
        client, self.secret = clients.register(OAUTH_CLIENT, described)
        return client.client_id

    def path(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest())
        parameters = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": self.redirect_uri,
            "state": "a state & more",
            "scope": "models read generate",
            "resource": f"{self.url}/mcp",
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
        } | changes
        return "/authorize?" + urlencode(
            {k: v for k, v in parameters.items() if v is not None}, True
        )

    def consent(self, **changes):
        return self.person.web.get(self.path(**changes))

    def approve(self, page=None, **fields):
        answer = self.person.web.submit(page or self.consent(), follow=False, allow="", **fields)
        assert answer.status == 302, answer.text
        self.returned = query_of(answer.location)
        self.credential = Credential.objects.filter(owner=self.person.user).latest("created_at")
        return self

    def post(self, path, auth=None, **form):
        form = {k: v for k, v in ({"client_id": self.client_id} | form).items() if v is not None}
        return http.post(self.url + path, data=form, auth=auth)

    def exchange(self, **changes):
        form = {
            "grant_type": "authorization_code",
            "code": self.returned["code"],
            "code_verifier": self.verifier,
            "redirect_uri": self.redirect_uri,
        }
        reply = self.post("/token", **form | changes)
        if reply.is_success:
            self.tokens = reply.json()
            self.assistant = self.holding(reply)
        return reply

    def refresh(self, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": self.tokens["refresh_token"]}
        return self.post("/token", **form | changes)

    def holding(self, reply):
        assistant = Assistant(self.url, reply.raise_for_status().json()["access_token"])
        assistant.credential, assistant.page = self.credential, self.credential.get_absolute_url()
        return assistant


def connect(person, scopes="models read generate", client_id=None, **fields):
    flow = Flow(person, client_id).approve(scopes=scopes.split(), **fields)
    flow.exchange().raise_for_status()
    return flow


CONSENT = "wants to use your account"


LIMITS = {
    "tools": ("get_credits", "generate"),
    "models": ("qr-code",),
    "budget": 2,
    "budget_period": "day",
    "rate_limit": 50,
    "addresses": ("127.0.0.0/8",),
}


def connect_narrowly(person):
    flow = connect(person, "read")
    ends = timezone.now() + timedelta(days=20)
    Credential.objects.filter(pk=flow.credential.pk).update(expires_at=ends, **LIMITS)
    flow.credential.refresh_from_db()
    return flow
