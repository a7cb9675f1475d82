"""Caps are exact, allowances top up once, and reports equal the ledger."""

import csv
import io
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
import time_machine
from django.db import transaction
from django.db.models import Sum
from django.test import override_settings
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.accounts.models import User
from studio.accounts.permissions import COMMAND_LINE, SCHEDULER
from studio.core.database import recycled_connection
from studio.flows import teams
from studio.ledger import allowances, balances, holds, team_caps
from studio.ledger.models import Account, Entry, EntryKind
from studio.ops import spending
from tests.support.assistant import at_once
from tests.support.engines import OpenAI, status
from tests.support.installation import until

pytestmark = pytest.mark.slow


def spend(person, amount, note="qr-code", spender="", kind=EntryKind.SPEND):
    with transaction.atomic():
        account, reference = balances.lock(person.user.pk), uuid4()
        holds.hold(account, amount, reference, spender, note)
        holds.settle(account, reference, kind)


def balance(person):
    return Account.objects.get(pk=person.user.pk).balance


def test_fifty_simultaneous_orders_from_three_members_spend_exactly_the_cap(new_team, new_person):
    team = new_team(monthly_cap=10)
    members = [new_person(team=team) for _ in range(3)]
    keys = [member.key() for member in members]
    results = at_once(
        50, lambda n: keys[n % 3].result("generate", modelId="qr-code", prompt="x", wait=True)
    )
    refused = [result["content"][0]["text"] for result in results if result["isError"]]
    assert len(refused) == 40 and all(f"cap of your team, {team.name}" in text for text in refused)
    assert sum(map(balance, members)) == 290 and team_caps.used(team.pk) == 10
    assert (
        "cap of your team"
        in members[0].web.submit("/generations/new/?model=qr-code", prompt="x").problems
    )


def test_a_cap_counts_holds_and_tools_and_a_refund_returns_to_its_team(
    servers, new_team, new_person
):
    team, other = new_team(), new_team()
    member, added = new_person(team=team), servers.add()
    added.set_tool("echo", price=2)
    key = added.key(member, f"generate {added.scopes}")
    reserved = key.reserve()["generationId"]
    teams.change(COMMAND_LINE, team, monthly_cap=2)
    assert "cap of your team" in key.error(f"{added.name}_echo")
    member.change(team=other)
    key.call("cancel_generation", generationId=reserved)
    key.result(f"{added.name}_echo")
    assert (team_caps.used(team.pk), team_caps.used(other.pk)) == (0, 2)


def test_an_allowance_tops_up_when_it_first_applies_and_once_a_month(new_team, new_person):
    team = new_team(allowance=50)
    member, rich = new_person(team=team), new_person().change(team=team)
    assert (balance(member), balance(rich)) == (50, 100)
    member.key().reserve()
    spend(member, 30)
    member.change(team=None).change(team=team).change({"allowance": 40})
    assert balance(member) == 19
    assert balance(member.change({"allowance": 60})) == 59

    spend(member, 9)
    everyone = User.objects.filter(team=team)
    Account.objects.filter(owner__team=team).update(allowance_month=date(2020, 1, 1))
    at_once(6, lambda _: recycled_connection()(allowances.top_up)(SCHEDULER, everyone))
    entries = Entry.objects.filter(account__owner__team=team, note="Monthly allowance")
    assert [entry.amount for entry in entries.order_by("pk")] == [50, 40, 9]
    assert (balance(member), balance(rich)) == (59, 100)


def test_the_scheduler_tops_up_in_a_new_month(new_team, new_person):
    member = new_person(team=new_team(allowance=5))
    spend(member, 5)
    last_month = team_caps.this_month() - timedelta(days=1)
    Account.objects.filter(pk=member.user.pk).update(allowance_month=last_month.replace(day=1))
    until(lambda: balance(member) == 5)


DAYS = st.dates(date(2023, 11, 25), date(2024, 3, 5))
SPENDS = st.tuples(DAYS, st.integers(0, 1), st.integers(0, 2), st.integers(0, 4), st.sampled_from(["a", "b", "Call to x_y"]), st.booleans())  # fmt: skip


@settings(max_examples=10)
@given(
    st.lists(SPENDS, max_size=12),
    st.lists(st.tuples(DAYS, DAYS).map(sorted), min_size=3, max_size=3),
)
def test_every_report_equals_the_ledger(new_team, new_person, spends, ranges):
    people, places = [new_person(), new_person()], [None, new_team(), new_team()]
    for day, who, where, amount, note, refunded in spends:
        people[who].change(team=places[where])
        with time_machine.travel(
            datetime(day.year, day.month, day.day, 23, 59, tzinfo=UTC), tick=False
        ):
            spend(people[who], amount, note, kind=EntryKind.REFUND if refunded else EntryKind.SPEND)
    for first, last in ranges:
        ledger = Entry.objects.filter(kind="spend", at__date__range=(first, last))
        views = [
            ({}, {}),
            ({"team_id": places[1].pk},) * 2,
            ({"owner_id": people[0].user.pk}, {"account": people[0].user.pk}),
        ]
        for whose, condition in views:
            total = ledger.filter(**condition).aggregate(n=Sum("amount", default=0))["n"]
            for by in spending.COLUMNS:
                report = spending.Report(first, last, by, **whose)
                assert (
                    sum(row["credits"] for row in report.rows())
                    == sum(report.over_time().values())
                    == total
                )
        by_team = {
            row["team"]: row["credits"] for row in spending.Report(first, last, "team").rows()
        }
        in_team = [s[3] for s in spends if s[2] == 1 and not s[5] and first <= s[0] <= last]
        assert by_team.get(places[1].name, 0) == sum(in_team)


def test_each_viewer_sees_their_own_part(new_team, new_person, admin):
    team, other = new_team(), new_team()
    lead, member = new_person(team=team).made_lead(), new_person(team=other)
    spend(member, 7), spend(member.change(team=team), 5), spend(lead, 1)

    def total(viewer, **query):
        page = viewer.web.get("/credits/spending/", params=query)
        return int(page.one("#total").get_text()) if page.status == 200 else page.status

    assert (total(member), total(lead), total(lead, whose=f"person-{lead.user.pk}")) == (12, 6, 1)
    assert (
        total(admin, whose=f"team-{other.pk}"),
        total(admin, whose=f"person-{member.user.pk}"),
    ) == (7, 12)
    for viewer, whose in (
        (member, f"team-{team.pk}"),
        (lead, "everyone"),
        (lead, f"team-{other.pk}"),
        (lead, f"person-{member.user.pk}"),
    ):
        assert total(viewer, whose=whose) == total(viewer, whose=whose, format="csv") == 404
    assert total(member, since="2001-01-15", until="2999-12-31") == 12


def test_the_export_opens_cleanly_and_shows_money(person, policy):
    policy(credit_value=Decimal("0.0125"), currency="EUR")
    key = person.key(name='=Café; "x"')
    spend(person, 3, spender=key.credential.pk), spend(person, 2, "Call to hub_find")

    def export(by, file_format):
        return person.web.get(
            "/credits/spending/", params={"by": by, "format": file_format}
        ).response

    content = export("credential", "csv").content
    assert content.startswith(b"\xef\xbb\xbf") and export("model", "csv").content.startswith(
        b'"model"'
    )
    assert list(csv.reader(io.StringIO(content.decode("utf-8-sig")))) == [
        ["credential", "credential_name", "person", "credits", "value", "currency"],
        [key.credential.pk, '\'=Café; "x"', person.email, "3", "0.0375", "EUR"],
        ["", "", person.email, "2", "0.025", "EUR"],
    ]
    assert [json.loads(line)["tool"] for line in export("tool", "jsonl").text.splitlines()] == [
        "generate",
        "hub_find",
    ]
    assert "0.06 EUR" in person.web.get("/credits/spending/").text


def test_the_call_logs_export_names_the_model_credits_and_generation(person, assistant):
    assistant.state(generation_id := assistant.start())

    def calls():
        lines = person.web.get(
            "/activity/export/?format=jsonl&show=calls"
        ).response.text.splitlines()
        return len(lines) == 2 and [
            (r["model"], r["credits"], r["generation"]) for r in map(json.loads, lines)
        ]

    assert until(calls) == [("qr-code", 1, generation_id), ("qr-code", None, generation_id)]


def test_metrics_have_spending_failures_and_health(servers, new_team, new_person):
    member, added = new_person(team=(team := new_team())), servers.add()
    spend(member, 4)
    with OpenAI() as engine:
        engine.script("/v1/", status(402, {"error": {"message": "Add credit."}}))
        member.key().start(failing := engine.add_model(), wait=True)
    added.remote.__exit__()
    added.sync()
    with override_settings(METRICS_TOKEN="t"):
        text = member.web.get("/metrics", headers={"Authorization": "Bearer t"}).response.text
    assert f'studio_credits_spent_total{{on="qr-code",team="{team.name}"}} 4.0' in text
    assert f'studio_server_up{{server="{added.name}"}} 0.0' in text
    assert 'studio_engine_up{model="qr-code"} 1.0' in text
    assert f'studio_generations_failed_total{{model="{failing}"}} 1.0' in text


def test_a_removed_team_is_told_from_its_namesake(new_team, person):
    spend(person.change(team=(old := new_team())), 3)
    spend(person.change(team=None), 1)
    teams.remove(COMMAND_LINE, old)
    spend(person.change(team=teams.create(COMMAND_LINE, old.name)), 2)
    today = datetime.now(UTC).date()
    rows = spending.Report(today, today, "team", owner_id=person.user.pk).rows()
    assert [row["team"] for row in rows] == [f"{old.name} (removed {today})", old.name, None]
    assert spending.Report(today, today, "team", team_id=0, owner_id=person.user.pk).total == 1
