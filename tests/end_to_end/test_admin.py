"""An admin sees and stops anything."""

import threading
import time

from playwright.sync_api import expect

from tests.support import contract, oauth
from tests.support.assistant import Assistant
from tests.support.installation import until
from tests.support.people import PASSWORD, page_of
from tests.support.web import Visitor


def test_find_a_key_by_its_secret_and_revoke_it_under_a_looping_client(admin, person, new_tab):
    assistant, tab = person.key(name="The leaked one"), new_tab(admin)
    requests, stop, visited = [], threading.Event(), []

    def loop():
        while not stop.wait(0.005):
            requests.append((time.monotonic(), assistant.status()))

    looping = threading.Thread(target=loop)
    looping.start()
    tab.on("request", lambda request: visited.append(request.url))
    try:
        tab.goto("/admin/credentials/")
        tab.get_by_label("Search").fill(f" Bearer {assistant.secret} ")
        tab.keyboard.press("Enter")
        tab.wait_for_url("**?q=key_*")
        expect(tab.locator("tbody tr")).to_have_count(1)
        tab.get_by_role("button", name="Revoke", exact=True).click()
        expect(tab.get_by_role("dialog")).to_contain_text("The leaked one")
        tab.get_by_label("Reason").fill("Seen in a public repository")
        with tab.expect_response(lambda reply: reply.request.method == "POST"):
            tab.get_by_role("button", name="Revoke key").click()
        revoked_at = time.monotonic()
        until(lambda: sum(began > revoked_at for began, _ in requests) > 20)
    finally:
        stop.set()
        looping.join()
    assert requests[0][1] == 200
    assert {status for began, status in requests if began > revoked_at} == {401}
    assert not any(assistant.secret[8:20] in url for url in visited)
    assert f"by {admin.email}. Seen in a public repository" in person.web.get(assistant.page).text


def test_lowering_a_ceiling_shrinks_the_live_list(admin, person, new_tab):
    holders, tab = [person.key(), oauth.connect(person).assistant], new_tab(admin)
    tab.goto(page_of(person))
    for action, scopes in ((tab.uncheck, "models read"), (tab.check, "models read generate")):
        action("[value=generate]")
        for button in ("Save the ceiling", "Save with these effects"):
            with tab.expect_navigation():
                tab.get_by_role("button", name=button).click()
        assert [holder.tool_names() for holder in holders] == [contract.TOOLS_OF[scopes]] * 2


def test_revoking_a_selection_shows_the_count_first(admin, person, new_tab):
    keys, tab = [person.key(name=f"Key {n}") for n in range(3)], new_tab(admin)
    tab.goto(f"/admin/credentials/?person={person.user.pk}")
    tab.get_by_label("Select all").check()
    tab.get_by_label("Select Key 1").uncheck()
    tab.get_by_role("button", name="Revoke selected").click()
    expect(tab.get_by_role("dialog")).to_contain_text("Revoke 2 credentials?")
    assert [key.status() for key in keys] == [200, 200, 200]
    tab.get_by_role("button", name="Revoke 2").click()
    expect(tab.get_by_text("Revoked 2 credentials")).to_be_visible()
    assert [key.status() for key in keys] == [401, 200, 401]


def test_the_status_page(installation):
    installation.json(
        "user", "create", "admin@example.com", "--admin", "--password-stdin", stdin=PASSWORD
    )
    key = installation.key_for_new_person("a@example.com", 1)["key"]
    with installation.serving("--no-worker") as server:
        assistant, admin = Assistant(server.url, key), Visitor(server.url)
        assistant.start()
        for _ in range(3):
            assistant.error("generate", modelId="qr-code", prompt="x")
        installation.python(
            "from datetime import timedelta; from django.db.models import F; from studio.generations.models import Generation\n"
            "Generation.objects.update(created_at=F('created_at') - timedelta(minutes=6))"
        )
        admin.sign_in("admin@example.com", PASSWORD)
        until(lambda: "test Too few credits 3" in admin.get("/admin/").text)
        text = admin.get("/admin/").text
        assert "Credentials that can spend 1" in text and "test a@example.com 1" in text
        assert "No worker is alive" in text and "qr-code a@example.com Still queued" in text
        with installation.working():
            assistant.wait(assistant.call("list_generations")["generations"][0]["generationId"])
            assert "Workers alive 1" in admin.get("/admin/").text


def test_a_grant_can_be_corrected(shared, admin, person, assistant):
    assistant.reserve()
    path = page_of(person, "correct-credits/")
    assert "at most the balance of 99" in admin.web.submit(path, credits=100).problems
    admin.web.submit(path, credits=40, reason="Granted twice")
    assert shared.json("credits", "correct", person.email, 9)["balance"] == 50
    assert assistant.credits() == (50, 1)
    assert f"Correction By {admin.email}: Granted twice" in person.web.get("/credits/").text
    person.assert_ledger_adds_up()
