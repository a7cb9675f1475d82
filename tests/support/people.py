"""People and keys, made through the product's own flows in the shared installation."""

import uuid

from django.db.models import Sum
from django.utils import timezone

from studio.accounts.permissions import COMMAND_LINE
from studio.credentials.limits import Limits
from studio.flows import keys, membership, people
from studio.generations.models import UNFINISHED, Generation
from studio.ledger.models import Account
from tests.support.assistant import Assistant
from tests.support.web import Visitor

PASSWORD = "a long test password"


class Person:
    def __init__(self, url, **details):
        self.url = url
        self.email = f"{uuid.uuid4().hex[:12]}@example.com"
        self.user = people.create(COMMAND_LINE, self.email, **details)
        self.user.last_login = timezone.now()
        self.user.save(update_fields=["last_login"])
        self.web = Visitor(url).adopt_session(self.user)

    def key(self, scopes="models read generate", name="A key", days=None, **limits):
        limits = Limits(tuple(scopes.split()), **{"rate_limit": 1_000_000, **limits})
        issued = keys.issue(COMMAND_LINE, self.user, name, limits, days)
        assistant = Assistant(self.url, issued.key)
        assistant.credential = issued.credential
        assistant.page = issued.credential.get_absolute_url()
        return assistant

    def change(self, rules=None, **columns):
        self.user.refresh_from_db()
        membership.change(COMMAND_LINE, self.user, rules, **columns)
        self.user.refresh_from_db()
        return self

    def made_lead(self):
        return self.change(is_lead=True)

    def assert_ledger_adds_up(self):
        account = Account.objects.get(owner=self.user)
        total = dict(account.entries.values_list("kind").annotate(Sum("amount")))
        grant, hold, spend, refund = (total.get(k, 0) for k in ("grant", "hold", "spend", "refund"))
        assert (account.balance, account.held) == (
            grant - total.get("correction", 0) - hold + refund,
            hold - spend - refund,
        )
        generations = list(Generation.objects.filter(owner=self.user))
        assert account.held == sum(g.credits for g in generations if g.status in UNFINISHED)
        assert spend == sum(g.credits for g in generations if g.status == "completed")


def page_of(person, action=""):
    return f"/admin/people/{person.user.pk}/{action}"
