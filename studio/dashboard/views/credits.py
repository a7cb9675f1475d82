"""A person's balance and ledger."""

from django.db.models import Exists, OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import render

from studio.credentials.models import Credential
from studio.dashboard.pages import Request, page_of
from studio.generations import queries
from studio.ledger.models import Account


def ledger(request: Request) -> HttpResponse:
    account = Account.objects.get(owner=request.user)
    name = Subquery(Credential.objects.filter(pk=OuterRef("spender")).values("name"))
    kept = Exists(queries.owned_by(request.user.pk).filter(pk=OuterRef("reference")))
    entries = account.entries.annotate(spender_name=name, generation_kept=kept).order_by("-pk")
    return render(request, "credits.html", {"account": account, "page": page_of(request, entries)})
