"""What each released version stored opens whole. The old code comes from git's history."""

import json
import subprocess
import tarfile

import pytest

from tests.support.assistant import Assistant, http
from tests.support.engines import ComfyUI, OpenAI
from tests.support.installation import ROOT, Installation, until
from tests.support.people import PASSWORD
from tests.support.pictures import opened, picture
from tests.support.web import Visitor

pytestmark = pytest.mark.slow

RELEASES = {"0.1.0": "8c1b9bf", "0.2.0": "8b09cef", "0.3.0": "973f5ee"}
STORED_BYTES = """
from studio.generations.models import StorageUse
print(StorageUse.objects.get(owner__email="a@example.com").bytes)
"""
LONG_IDLE = """
from datetime import timedelta
from django.db.models import F
from studio.activity.models import Use
Use.objects.update(day=F("day") - timedelta(days=40))
from studio.accounts.models import User
User.objects.filter(email="b@example.com").update(ceiling=("read",))
"""


@pytest.fixture(scope="module", params=RELEASES)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def source(version, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = folder / "source.tar"
    subprocess.run(["git", "archive", "-o", archive, RELEASES[version]], cwd=ROOT, check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder / "source", filter="data")
    return str(folder / "source")


@pytest.fixture(scope="module")
def released(source, tmp_path_factory):
    """An installation that the release has migrated, for each test to copy."""
    installation = Installation(tmp_path_factory.mktemp("released"), PYTHONPATH=source)
    installation.json("model", "list")
    return installation


def records(installation):
    exported = installation.run("activity", "export", "--format", "jsonl").stdout
    return [*installation.json("key", "list"), *map(json.loads, exported.splitlines())]


def test_from_a_release(tmp_path, version, source, released):
    installation = Installation(tmp_path, released, PYTHONPATH=source)
    assert version in installation.run("--version").stdout
    installation.json(
        "user", "create", "admin@example.com", "--admin", "--password-stdin", stdin=PASSWORD
    )
    used = installation.key_for_new_person("a@example.com", 5, "--name", "École", "--budget", 3)
    unused = installation.key_for_new_person("b@example.com")
    leaked = installation.json("key", "rotate", unused["id"], "--overlap-hours", 24)
    with installation.serving() as server:
        assistant = Assistant(server.url, used["key"])
        generation_id = assistant.start()
        output = assistant.output(generation_id)
        http.post(f"{server.url}/leaked", json={"keys": [leaked["key"]]})
    installation.python(LONG_IDLE)
    before = records(installation)

    del installation.settings["PYTHONPATH"]
    for old, new in zip(before, records(installation), strict=True):
        assert old.items() <= new.items()
    installation.json("settings", "set", "--scopes", "models,read,generate", "--allowance", 0)
    ceilings = [person["rules"]["scopes"] for person in installation.json("user", "list")]
    assert [(len(each["value"]), each["source"]) for each in ceilings] == [
        (3, "default"),
        (3, "default"),
        (1, "own"),
    ]
    month = before[-1]["at"][:7]
    spent = installation.run("spend", "export", "--month", month, "--by", "credential").stdout
    assert f'"{used["id"]}","École","a@example.com","1"' in spent
    with installation.serving() as server:
        assistant, admin = Assistant(server.url, used["key"]), Visitor(server.url)
        admin.sign_in("admin@example.com", PASSWORD)
        for query, key in (("q=ÉCOLE", used), ("state=never+used", unused)):
            [box] = admin.get(f"/admin/credentials/?{query}").html.select("[name=selected]")
            assert box["value"] == key["id"]
        until(lambda: "École" in admin.get("/admin/credentials/?state=idle").text)
        assert "was reported as leaked and" in admin.get(f"/credentials/{unused['id']}/").text
        assert (assistant.output(generation_id), assistant.credits()) == (output, (4, 0))
        assert assistant.call("get_credits")["budgetRemaining"] == 2
        assert assistant.output(assistant.start())
    assert int(installation.python(STORED_BYTES)) == 2 * len(output)


def test_a_releases_files_and_unfinished_work(tmp_path, source, released):
    installation = Installation(tmp_path, released, PYTHONPATH=source)
    key = installation.key_for_new_person()["key"]
    with installation.serving() as server:
        assistant = Assistant(server.url, key)
        made = assistant.start(prompt="The LIGHTHOUSE", wait=True)
    again = {"options": {"width": 8}, "inputGenerationId": made, "idempotencyKey": "k"}
    with installation.serving("--no-worker") as server:
        assistant = Assistant(server.url, key)
        queued, reserved = assistant.start("image-resize", "", **again), assistant.reserve()
        shown = assistant.result("download_output", generationId=made)["content"][1]

    del installation.settings["PYTHONPATH"]
    with installation.serving() as server:
        assistant = Assistant(server.url, key)
        assert assistant.result("download_output", generationId=made)["content"][1] == shown
        [found] = assistant.call("list_generations", query="lighthouse")["generations"]
        assert (found["generationId"], assistant.start("image-resize", "", **again)) == (
            made,
            queued,
        )
        assistant.upload(reserved["generationId"], picture())
        sizes = [opened(assistant.output(each)).size for each in (queued, reserved["generationId"])]
        assert (sizes, assistant.credits()[1]) == ([(8, 8), (8, 4)], 0)


# Later releases store a model's sizes and bindings as this one does.
@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"], indirect=True)
def test_a_releases_models_work_as_they_did(tmp_path, source, released):
    installation = Installation(tmp_path, released, PYTHONPATH=source)
    key = installation.key_for_new_person()["key"]
    with OpenAI() as paid, ComfyUI() as comfy:
        installation.add_model("draws", paid)
        installation.add_model("edits", paid, "--needs-input")
        installation.add_model("dall-e-3", paid)
        added = installation.add_model("comfy", comfy, "--bind", "prompt=6.text")
        assert added["bindings"]["prompt"] == "6.text"

        del installation.settings["PYTHONPATH"]
        with installation.serving() as server:
            assistant = Assistant(server.url, key)
            models = {model["id"]: model for model in assistant.call("list_models")["models"]}
            for model, ratio in (("draws", ""), ("draws", "3:2"), ("comfy", "16:9")):
                assert assistant.output(assistant.start(model, "a cat", aspectRatio=ratio))
    assert (models["draws"]["inputAccepted"], models["draws"]["inputRequired"]) == (True, False)
    assert models["edits"]["inputRequired"]
    assert models["dall-e-3"]["aspectRatios"] == ["1:1", "7:4", "4:7"]
    assert [sent.json.get("size") for sent in paid.requests("/v1/")] == [None, "1536x1024"]
    graph = comfy.requests("/prompt")[0].json["prompt"]
    assert (graph["6"]["inputs"]["text"], graph["7"]["inputs"]["text"]) == ("a cat", "a bottle")
    assert graph["5"]["inputs"] == {"width": 688, "height": 384}


@pytest.mark.own_set_up
def test_a_releases_backup(tmp_path, source, released):
    archive = tmp_path / "backup.tar"
    copy_of = None if "DATABASE_URL" in released.settings else released
    old = Installation(tmp_path / "old", copy_of, embedded=True, PYTHONPATH=source)
    key = old.key_for_new_person()["key"]
    with old.serving() as server:
        assistant = Assistant(server.url, key)
        output = assistant.output(generation_id := assistant.start())
    assert old.run("backup", archive).returncode == 0
    new = Installation(tmp_path / "new", embedded=True)
    assert "Credentials paused: 1" in new.run("restore", archive).stdout
    new.json("key", "resume", "--all")
    with new.serving() as server:
        assistant = Assistant(server.url, key)
        assert (assistant.output(generation_id), assistant.credits()) == (output, (99, 0))
