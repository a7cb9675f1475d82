"""The command line."""

import json
import socket
import stat
import subprocess
import sys

import pytest

from tests.support import contract
from tests.support.assistant import Assistant, at_once, http
from tests.support.installation import ROOT, Installation
from tests.support.people import PASSWORD
from tests.support.web import Visitor


def test_a_keys_life(server, shared):
    link = shared.json("user", "create", " Life@Example.com")["link"]
    assert "Overview" in Visitor(server.url).submit(link, password=PASSWORD).text
    assert shared.json("credits", "grant", "life@example.com", 5)["balance"] == 105
    limits = [
        "--tools",
        "get_credits, generate",
        "--budget",
        4,
        "--budget-period",
        "day",
        "--allow-ip",
        "127.0.0.1/8,::1",
    ]
    issued = shared.json(
        "key",
        "create",
        "--user",
        "life@example.com",
        "--name",
        "CI",
        "--scopes",
        "Read, models",
        *limits,
    )
    old = Assistant(server.url, issued["key"])
    assert shared.json("preview", "--credential", issued["id"])["tools"] == old.tools()
    assert old.call("get_credits")["budgetRemaining"] == 4

    new = Assistant(server.url, shared.json("key", "rotate", issued["id"])["key"])
    assert (old.status(), new.tool_names()) == (401, ["get_credits"])
    listing = shared.run("key", "list").stdout
    assert issued["id"] in listing and new.secret not in listing
    shared.json("key", "revoke", issued["id"])
    assert new.status() == 401
    assert [key["status"] for key in shared.json("key", "list", "--user", "life@example.com")] == [
        "revoked"
    ]


def test_deactivate(shared, person, assistant):
    shared.json("user", "deactivate", person.email)
    assert (assistant.status(), person.web.get("/").status) == (401, 302)


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        ("serve --host 0.0.0.0", {}, "set STUDIO_URL"),
        ("key list", {"STUDIO_URL": "studio.example.com"}, "STUDIO_URL must"),
        ("key list", {"STUDIO_RATE_LIMIT": "fast"}, "STUDIO_RATE_LIMIT must"),
        (
            "key list",
            {"STUDIO_SECRET_KEY": "another" * 8},
            "not the one this database was made with",
        ),
        ("key list", {"DATABASE_URL": "mysql://u:hunter2@h/d"}, "DATABASE_URL must"),
    ],
)
def test_a_bad_setting_is_one_line_that_names_the_cause(shared, arguments, settings, cause):
    done = shared.run(*arguments.split(), **settings)
    [line] = done.stderr.splitlines()
    assert done.returncode and cause in line and not done.stdout
    assert "hunter2" not in line


def test_a_port_in_use(shared):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in shared.run("serve", "--port", taken.getsockname()[1]).stderr


def test_first_commands_can_start_together_in_a_private_folder(tmp_path):
    fresh = Installation(tmp_path)
    at_once(3, lambda n: fresh.json("user", "create", f"{n}@example.com"))
    assert stat.S_IMODE(fresh.data.stat().st_mode) == 0o700


def manage(installation, *arguments, **settings):
    command = [sys.executable, ROOT / "manage.py", *arguments]
    return subprocess.run(
        command, env=installation.environment(**settings), capture_output=True, text=True
    )


def test_manage_py_runs_the_same_commands(shared):
    printed = json.loads(manage(shared, "preview", "--scopes", "read", "--json").stdout)
    assert [tool["name"] for tool in printed["tools"]] == contract.READ


def test_the_migrations_match_the_models(shared):
    done = manage(shared, "makemigrations", "--check", "--dry-run")
    assert done.returncode == 0, done.stdout


def test_djangos_deployment_checks_are_clean(shared):
    done = manage(
        shared,
        "check",
        "--deploy",
        "--fail-level",
        "WARNING",
        STUDIO_URL="https://studio.example.com",
    )
    assert done.returncode == 0, done.stderr


def test_doctor(installation):
    installation.json(
        "model",
        "add",
        "far",
        "--engine",
        "openai",
        "--url",
        "http://127.0.0.1:1",
        "--output",
        "image",
        "--credits",
        1,
    )

    def failures():
        done = installation.run("doctor", "--json")
        assert done.returncode == 1
        return {
            found["check"]: found["detail"] for found in json.loads(done.stdout) if not found["ok"]
        }

    with installation.serving():
        assert "Models page" in failures().pop("model far") and len(failures()) == 1
    stopped = failures()
    assert "studio serve" in stopped["public URL"] and "studio worker" in stopped["worker"]


@pytest.mark.own_set_up
def test_a_command_leaves_the_embedded_database_in_one_file(tmp_path, migrated):
    installation = migrated(Installation(tmp_path, embedded=True))
    installation.json("user", "create", "a@example.com")
    assert [path.name for path in installation.data.glob("*.sqlite3*")] == ["studio.sqlite3"]


@pytest.mark.own_set_up
def test_a_backup_made_while_serving_restores_whole(tmp_path, migrated):
    original, copy = (Installation(tmp_path / name, embedded=True) for name in ("original", "copy"))
    key, archive = migrated(original).key_for_new_person()["key"], tmp_path / "backup.tar"
    with original.serving() as server:
        assistant = Assistant(server.url, key)
        generation_id = assistant.start()
        content = assistant.output(generation_id)
        assert original.run("backup", archive).returncode == 0
        assert "is in use" in original.run("restore", archive).stderr
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert "has people in it" in original.run("restore", archive).stderr
    (tmp_path / "short.tar").write_bytes(archive.read_bytes()[:20_000])
    assert "not a whole" in copy.run("restore", tmp_path / "short.tar").stderr
    assert copy.run("restore", "--resume", archive).returncode == 0
    with copy.serving() as server:
        assistant = Assistant(server.url, key)
        assert (assistant.output(generation_id), assistant.credits()) == (content, (99, 0))
        assert http.get(f"{server.url}/healthz").json() == {"status": "ok"}
