"""Several machines on PostgreSQL, Redis and S3; the move there; metrics and logs."""

import json
import subprocess
import sys
import uuid

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import services
from tests.support.assistant import Assistant, at_once, http
from tests.support.engines import ComfyUI
from tests.support.installation import Installation, free_port, new_database, until
from tests.support.people import PASSWORD
from tests.support.pictures import opened, picture
from tests.support.web import Visitor

pytestmark = [pytest.mark.own_set_up, pytest.mark.slow]


@pytest.fixture(scope="module")
def servers():
    if not services.available():
        pytest.skip("PostgreSQL and Redis are not installed")
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    with (
        services.running() as (postgres, redis),
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as s3,
    ):
        try:
            until(lambda: services.listening(port), 60)
            yield postgres, redis, f"http://127.0.0.1:{port}"
        finally:
            s3.kill()


@pytest.fixture
def shared_parts(servers):
    postgres, redis, s3 = servers
    bucket = uuid.uuid4().hex
    http.put(f"{s3}/{bucket}").raise_for_status()
    return {
        "DATABASE_URL": new_database(postgres.url),
        "REDIS_URL": redis.url,
        "STUDIO_STORAGE_URL": f"s3://{bucket}/studio",
        "AWS_ENDPOINT_URL": s3,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def test_machines_that_share_nothing_but_the_services(tmp_path, shared_parts):
    settings = shared_parts | {"STUDIO_SECRET_KEY": "the same on every machine" * 2}
    one, two, three = (Installation(tmp_path / name, embedded=True, **settings) for name in "123")
    issued = one.key_for_new_person("a@example.com", 11)
    limited = two.key_for_new_person("b@example.com", 1, "--rate-limit", 5)["key"]
    with (
        one.serving("--no-worker") as left,
        two.serving("--no-worker") as right,
        three.working(),
        three.working(),
    ):
        here, there = both = [Assistant(server.url, issued["key"]) for server in (left, right)]

        reserved = here.reserve()
        http.put(
            reserved["uploadUrl"].replace(left.url, right.url), content=picture()
        ).raise_for_status()
        link = there.wait(reserved["generationId"])["outputUrl"].replace(right.url, left.url)
        whole = http.get(link).content
        assert opened(whole).size == (8, 4)
        part = http.get(link, headers={"Range": "bytes=4-9"})
        assert (part.status_code, part.content) == (206, whole[4:10])
        assert http.get(link, headers={"Range": "bytes=99999-"}).status_code == 416

        results = at_once(
            50, lambda n: both[n % 2].result("generate", modelId="qr-code", prompt="x", wait=True)
        )
        assert [r["structuredContent"]["status"] for r in results if not r["isError"]] == [
            "completed"
        ] * 10
        assert here.credits() == (0, 0)
        assert [Assistant(server.url, limited).status() for server in (left, right) * 4] == [
            200
        ] * 5 + [429] * 3
        assert three.run("doctor", STUDIO_LISTENING_URL=left.url).returncode == 0
        three.json("key", "revoke", issued["id"])
        assert (here.status(), there.status(), http.get(link).status_code) == (401, 401, 403)
        assert "Traceback" not in left.log + right.log
    assert not list(tmp_path.glob("*/data/files/*"))


def test_a_large_video_passes_through_s3_in_flat_memory(tmp_path, shared_parts):
    installation = Installation(tmp_path, embedded=True, **shared_parts)
    key = installation.key_for_new_person()["key"]
    with ComfyUI() as comfy, installation.serving() as server:
        comfy.extension = "mp4"
        installation.add_model("film", comfy, output="video")
        assistant = Assistant(server.url, key)
        assert assistant.output(assistant.start("film"))[4:8] == b"ftyp"
        assert comfy.memory_rise_for_a_video(server, assistant, "film", 200)[1] < 100e6


def test_moving_from_sqlite_to_postgresql(tmp_path, shared_parts, migrated):
    installation = migrated(Installation(tmp_path, embedded=True))
    installation.json(
        "user", "create", "admin@example.com", "--admin", "--password-stdin", stdin=PASSWORD
    )
    key = installation.key_for_new_person(
        "a@example.com",
        9,
        "--budget",
        5,
        "--tools",
        "generate,wait_generation,download_output,get_credits",
    )["key"]
    with installation.serving() as server:
        assistant, admin = Assistant(server.url, key), Visitor(server.url)
        generation_id = assistant.start(prompt="Tab\t, newline\n, backslash \\N and é")
        before = (
            assistant.output(generation_id),
            assistant.call("get_credits"),
            assistant.wait(generation_id)["prompt"],
        )
        admin.sign_in("admin@example.com", PASSWORD)
        admin.submit(
            "/admin/models/new/openai/", id="paid", url="http://127.0.0.1:1/v1", secret="sk-kept"
        )
        assert "is in use" in installation.run("move-to-postgres", **shared_parts).stderr
    history = installation.run("activity", "export").stdout
    installation.settings |= shared_parts
    assert installation.run("move-to-postgres").returncode == 0
    assert "has people in it" in installation.run("move-to-postgres").stderr
    assert installation.run("activity", "export").stdout == history
    with installation.serving(port=server.url.rpartition(":")[2]):
        assert (
            assistant.output(generation_id),
            assistant.call("get_credits"),
            assistant.wait(generation_id)["prompt"],
        ) == before
        assert assistant.output(assistant.start())
        assert "A secret is stored" in admin.get("/admin/model/paid/").text
    installation.json("user", "create", "new@example.com")


def test_a_data_folder_refuses_a_database_that_is_not_its_own(tmp_path, servers, migrated):
    installation = migrated(Installation(tmp_path, embedded=True))
    key_id = installation.key_for_new_person()["id"]
    own, other = ({"DATABASE_URL": new_database(servers[0].url)} for _ in range(2))
    assert "has its own embedded database" in installation.run("key", "list", **own).stderr
    assert installation.run("move-to-postgres", **own).returncode == 0
    for settings, cause in (({}, "is not set"), (other, "names another")):
        for command in (["key", "revoke", key_id], ["serve", "--port", 0], ["worker"]):
            refused = installation.run(*command, **settings)
            assert refused.returncode == 1 and f"DATABASE_URL {cause}" in refused.stderr
    assert "DATABASE_URL is not set" in installation.run("backup", "stale.tar").stderr
    assert "DATABASE_URL is not set" in installation.run("doctor").stdout
    assert "Revoked" in installation.run("key", "revoke", key_id, **own).stdout
    # As after a dump is loaded on another host.
    copy = new_database(servers[0].url, template=own["DATABASE_URL"].rpartition("/")[2])
    assert key_id in installation.run("key", "list", "--json", DATABASE_URL=copy).stdout


def test_metrics_are_private_and_add_up_over_processes(server, installation):
    assert http.get(f"{server.url}/metrics").status_code == 404
    key = installation.key_for_new_person()["key"]
    with installation.serving(
        "--workers", "2", STUDIO_METRICS_TOKEN="scraper", STUDIO_LOG_FORMAT="json"
    ) as own:
        assistant = Assistant(own.url, key, headers={"Connection": "close"})
        at_once(20, lambda _: assistant.tools())
        assistant.reserve()
        assert http.get(f"{own.url}/metrics", headers=assistant.headers).status_code == 401

        def samples():
            text = http.get(f"{own.url}/metrics", headers={"Authorization": "Bearer scraper"}).text
            found = (
                sample
                for family in text_string_to_metric_families(text)
                for sample in family.samples
            )
            return {
                (s.name, s.labels.get("tool") or s.labels.get("status")): s.value for s in found
            }

        until(
            lambda: (
                samples().get(("studio_calls_total", "tools/list")) == 20
                and samples()["studio_workers", None]
            )
        )
        assert samples()["studio_generations", "reserved"] == 1
        assistant.post("tools/list", headers={"Origin": "https://elsewhere.example"})
        [line] = [json.loads(line) for line in own.log.splitlines() if "elsewhere" in line]
        assert (line["level"], line["logger"]) == ("warning", "studio.endpoint.proxy")
