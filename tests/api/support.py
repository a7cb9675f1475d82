"""A caller of the management API."""

import uuid

from studio.accounts.permissions import COMMAND_LINE
from studio.activity.models import Event
from studio.flows import api_tokens
from tests.support.assistant import http


def unique(prefix="n"):
    return f"{prefix}{uuid.uuid4().hex[:10]}"


class Api:
    def __init__(self, url, secret):
        self.url, self.secret = url, secret
        self.headers = {"Authorization": f"Bearer {secret}"}

    @classmethod
    def of(cls, admin, **details):
        token, secret = api_tokens.issue(COMMAND_LINE, admin.user, "Script", **details)
        api = cls(admin.url, secret)
        api.token = token
        return api

    def send(self, method, path, body=None, **request):
        address = f"{self.url}/api/v1/{path}"
        return http.request(method, address, json=body, headers=self.headers, **request)

    def __call__(self, method, path, body=None, **request):
        reply = self.send(method, path, body, **request)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def refusal(self, method, path, body=None, **request):
        """Returns the status, and the field that the error names."""
        reply = self.send(method, path, body, **request)
        assert reply.json().keys() == {"error", "field"}, reply.text
        return reply.status_code, reply.json()["field"]

    def everything(self, path, **query):
        items, cursor = [], ""
        while cursor is not None:
            page = self("GET", path, params=query | {"cursor": cursor})
            items, cursor = items + page["items"], page["next_cursor"]
        return items

    def events(self):
        return Event.objects.filter(actor=self.token.label).count()

    def once(self, method, path, body=None):
        """Makes a write as a dry run, for real, and again. Returns the first two replies."""
        before = self.events()
        tried = self(method, path, body, params={"dry_run": "true"})
        assert tried["changed"] and tried["dry_run"] and self.events() == before
        assert not tried.get("secret") and not tried.get("link")
        done = self(method, path, body)
        assert done["changed"] and (after := self.events()) > before
        again = self(method, path, body)
        assert not again["changed"] and self.events() == after
        assert not again.get("secret") and not again.get("link")
        return tried, done
