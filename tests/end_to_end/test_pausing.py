"""A pause refuses a credential and loses nothing. A restore pauses them all."""

import pytest
from playwright.sync_api import expect

from tests.support.assistant import Assistant, http
from tests.support.engines import ComfyUI, OpenAI
from tests.support.installation import Installation, until
from tests.support.people import PASSWORD
from tests.support.web import Visitor


def test_resuming_does_not_bring_back_a_revoked_key(shared, person, assistant):
    shared.json("key", "pause", assistant.credential.pk)
    shared.json("key", "revoke", assistant.credential.pk)
    assert "is revoked" in shared.run("key", "resume", assistant.credential.pk).stderr
    assert assistant.status() == 401


def test_an_admin_pauses_many_and_resumes_some(admin, person, outsider, new_tab):
    keys, bystander, tab = [person.key(name=name) for name in "AB"], outsider.key(), new_tab(admin)
    tab.goto(f"/admin/credentials/?person={person.user.pk}")
    tab.get_by_role("button", name="Pause all that match").click()
    tab.get_by_role("button", name="Pause 2", exact=True).click()
    expect(tab.get_by_text("Paused 2 credentials.")).to_be_visible()
    assert [key.status() for key in (*keys, bystander)] == [401, 401, 200]
    tab.locator(f"[name=selected][value={keys[0].credential.pk}]").check()
    tab.get_by_role("button", name="Resume selected").click()
    tab.get_by_role("button", name="Resume 1", exact=True).click()
    expect(tab.get_by_text("Resumed 1 credential.")).to_be_visible()
    assert [key.status() for key in keys] == [200, 401]


@pytest.mark.own_set_up
def test_a_restore_repeats_nothing_unless_it_is_told_to_resume(tmp_path, migrated):
    old, new, moved = (Installation(tmp_path / n, embedded=True) for n in ("old", "new", "moved"))
    migrated(old)
    old.json("user", "create", "admin@example.com", "--admin", "--password-stdin", stdin=PASSWORD)
    key, archive = old.key_for_new_person()["key"], tmp_path / "backup.tar"
    doubted = old.key_for_new_person("doubted@example.com")["id"]
    old.json("key", "pause", doubted)
    with OpenAI() as paid, ComfyUI() as comfy:
        old.add_model("paid", paid)
        old.add_model("comfy", comfy)
        with old.serving("--no-worker") as server:
            assistant, admin = Assistant(server.url, key), Visitor(server.url)
            admin.sign_in("admin@example.com", PASSWORD)
            ids = [assistant.start(model) for model in ("paid", "comfy", "qr-code")]
            assert old.run("backup", archive).returncode == 0
        signed_in = {"Cookie": f"studio_session={admin.http.cookies['studio_session']}"}
        port = server.url.rpartition(":")[2]

        assert "Credentials paused: 2" in new.run("restore", archive).stdout
        with new.serving(port=port):
            assert "since a backup was restored" in assistant.post("tools/list").text
            assert http.get(f"{server.url}/admin/", headers=signed_in).status_code == 302
            assert new.json("key", "resume", "--restored") == {"resumed": 1}
            assert [k["id"] for k in new.json("key", "list") if k["status"] == "paused"] == [
                doubted
            ]
            ended = [assistant.wait(pk) for pk in ids]
            assert [job["status"] for job in ended] == ["failed", "failed", "completed"]
            assert "not sent again" in ended[0]["error"] and assistant.credits() == (99, 0)
        assert paid.seen == comfy.seen == []

        assert moved.run("restore", "--resume", archive).returncode == 0
        with moved.serving(port=port):
            assert http.get(f"{server.url}/admin/", headers=signed_in).status_code == 200
            until(lambda: assistant.credits() == (79, 0))
