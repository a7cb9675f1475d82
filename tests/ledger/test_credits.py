"""No credit is lost or spent twice."""

import uuid
from base64 import b64encode
from datetime import timedelta

import pytest
import time_machine
from django.db import IntegrityError, transaction
from django.utils import timezone

from studio.generations import sweep
from studio.generations.models import Generation
from studio.ledger import balances, budgets, holds
from studio.ledger.models import Account, DailySpend, Entry, EntryKind
from tests.support.assistant import at_once
from tests.support.engines import OpenAI, status
from tests.support.installation import until
from tests.support.pictures import picture


def fifty_at_once(assistant):
    results = at_once(50, lambda n: assistant.result("generate", modelId="qr-code", prompt=str(n)))
    started = [r["structuredContent"]["generationId"] for r in results if not r["isError"]]
    assert {assistant.wait(generation_id)["status"] for generation_id in started} == {"completed"}
    return started, {r["content"][0]["text"] for r in results if r["isError"]}


def test_fifty_calls_against_ten_credits(new_person):
    person = new_person(credits=10)
    assistant = person.key()
    started, [refusal] = fifty_at_once(assistant)
    assert len(started) == Generation.objects.filter(owner=person.user).count() == 10
    assert "Too few credits" in refusal
    assert assistant.credits() == (0, 0)
    person.assert_ledger_adds_up()


def test_fifty_calls_against_a_budget_of_ten(person):
    assistant = person.key(budget=10, budget_period="day")
    started, [refusal] = fifty_at_once(assistant)
    assert len(started) == 10 and "budget" in refusal
    assert assistant.call("get_credits")["budgetRemaining"] == 0
    assert assistant.credits() == (90, 0)
    person.assert_ledger_adds_up()


def test_the_ledger_adds_up_after_every_outcome(person, assistant):
    def expect(balance, held):
        assert assistant.credits() == (balance, held)
        person.assert_ledger_adds_up()

    assistant.wait(assistant.start())
    expect(99, 0)
    with OpenAI() as engine:
        engine.script("/v1/", status(500, b"Out of order"))
        assert assistant.wait(assistant.start(engine.add_model()))["status"] == "failed"
    expect(99, 0)
    cancelled, forgotten = (assistant.reserve()["generationId"] for _ in range(2))
    expect(97, 2)
    assistant.call("cancel_generation", generationId=cancelled)
    expect(98, 1)
    Generation.objects.filter(pk=forgotten).update(
        created_at=timezone.now() - timedelta(minutes=61)
    )
    sweep.recover()
    assert "within an hour" in assistant.wait(forgotten)["error"]
    expect(99, 0)
    page = person.web.get("/credits/")
    assert [page.text.count(kind) for kind in ("Grant", "Hold", "Spend ", "Refund")] == [1, 4, 1, 3]


def test_many_cancels_refund_once(person, assistant):
    which = {"generationId": assistant.reserve()["generationId"]}
    replies = at_once(12, lambda _: assistant.call("cancel_generation", **which))
    assert {(reply["status"], reply["creditsRefunded"]) for reply in replies} == {("cancelled", 1)}
    assert assistant.credits() == (100, 0)
    person.assert_ledger_adds_up()


def test_a_cancel_that_races_the_finish_has_one_winner(person, assistant):
    def start_and_cancel(_):
        generation_id = assistant.start()
        said = assistant.call("cancel_generation", generationId=generation_id)["status"]
        return generation_id, said

    outcomes = at_once(20, start_and_cancel)
    until(lambda: not Generation.objects.filter(owner=person.user, lease_until__isnull=False))
    assert all(assistant.state(generation_id)["status"] == said for generation_id, said in outcomes)
    person.assert_ledger_adds_up()


def test_idempotency(person, assistant):
    assert len(set(at_once(12, lambda _: assistant.start(idempotencyKey="once")))) == 1
    first = assistant.start(idempotencyKey="once", wait=True)
    assert assistant.credits() == (99, 0)
    other = {"modelId": "qr-code", "prompt": "other", "idempotencyKey": "once"}
    assert "other arguments" in assistant.error("generate", **other)
    person.web.submit(f"/generations/{first}/delete/")
    assert assistant.start(idempotencyKey="once", wait=True) == first
    assert person.key().start(idempotencyKey="once") != first


def test_two_uploads_start_one_job(assistant):
    upload = {
        "generationId": assistant.reserve()["generationId"],
        "imageBase64": b64encode(picture()).decode(),
    }
    results = at_once(4, lambda _: assistant.result("upload_input", **upload))
    assert sorted(result["isError"] for result in results) == [False, True, True, True]


@pytest.mark.parametrize(("period", "after_a_month"), [("day", 2), ("month", 2), ("total", 1)])
def test_a_budget_counts_its_own_period(person, period, after_a_month):
    assistant = person.key(budget=2, budget_period=period)
    assistant.reserve()
    assert assistant.call("get_credits")["budgetRemaining"] == 1
    long_ago = timezone.now().date() - timedelta(days=32)
    DailySpend.objects.filter(spender=assistant.credential.pk).update(day=long_ago)
    assert assistant.call("get_credits")["budgetRemaining"] == after_a_month


def test_a_refund_returns_to_the_period_of_its_hold(person):
    yesterdays, todays = uuid.uuid4(), uuid.uuid4()
    spender = person.key().credential.pk
    with transaction.atomic():
        account = balances.lock(person.user.pk)
        with time_machine.travel(timezone.now() - timedelta(days=1)):
            holds.hold(account, 5, yesterdays, spender, "")
        holds.hold(account, 3, todays, spender, "")
        holds.hold(account, 3, todays, spender, "")
        holds.settle(account, yesterdays, EntryKind.REFUND)
        holds.settle(account, yesterdays, EntryKind.SPEND)
    assert (budgets.spent(spender, "day"), budgets.spent(spender, "total")) == (3, 3)
    assert (account.balance, account.held) == (97, 3)


def test_the_database_itself_refuses_a_wrong_entry(person, assistant):
    reference = assistant.wait(assistant.start())["generationId"]
    with pytest.raises(IntegrityError):
        Account.objects.filter(owner=person.user).update(balance=-1)
    with pytest.raises(IntegrityError):
        Entry.objects.create(
            account_id=person.user.pk,
            kind="refund",
            amount=1,
            balance_after=100,
            reference=reference,
        )
