"""The call log across a shutdown, while its batch is unwritten, and in a browser."""

import csv
import io
import json

from playwright.sync_api import expect

from studio.credentials.models import Credential
from tests.support.assistant import Assistant
from tests.support.call_log import logged


def test_the_log_is_written_on_shutdown_and_exported(installation):
    key = installation.key_for_new_person("=cmd@example.com")["key"]
    with installation.serving("--no-worker") as server:
        for _ in range(20):
            Assistant(server.url, key).tools()
    rows = [
        json.loads(line)
        for line in installation.run("activity", "export", "--format", "jsonl").stdout.splitlines()
    ]
    assert [row["action"] for row in rows] == [
        "person.created",
        "credits.granted",
        "key.issued",
        *["tools/list"] * 20,
    ]
    cells = list(csv.DictReader(io.StringIO(installation.run("activity", "export").stdout)))
    assert len(cells) == 23 and {row["person"] for row in cells} == {"'=cmd@example.com"}


def test_a_pasted_key_finds_its_calls_and_the_export_follows_the_screen(person, new_tab):
    wanted, other, tab = person.key(name="=Wanted"), person.key(name="Other"), new_tab(person)
    for key in (wanted, other):
        key.credits()
        logged(key, 1)
    tab.goto("/activity/")
    tab.get_by_label("Credential").fill(wanted.secret)
    with tab.expect_download() as download:
        tab.get_by_role("button", name="CSV").click()
    [row] = csv.DictReader(download.value.path().open())
    assert (row["subject"], row["credential_name"]) == (wanted.credential.pk, "'=Wanted")
    tab.get_by_label("Credential").press("Enter")
    tab.wait_for_url(f"**/activity/?*credential={wanted.credential.pk}")
    expect(tab.locator("tbody tr")).to_have_count(1)


def test_a_tool_used_after_the_advice_was_drawn_is_kept(person, assistant):
    assistant.credits()
    logged(assistant, 1)
    dialog = person.web.get(assistant.page + "narrow-to-use/")
    assistant.call("list_models")
    asked_again = person.web.submit(dialog)
    assert "Keeps list_models, get_credits Loses" in asked_again.text
    assert len(assistant.tool_names()) == 9
    person.web.submit(asked_again)
    assert assistant.tool_names() == ["list_models", "get_credits"]
    assert Credential.objects.get(pk=assistant.credential.pk).scopes == ("models", "read")
