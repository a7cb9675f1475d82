"""The management API on a real server: a script that sets up an organisation, and fuzzing."""

import subprocess
import sys

import pytest

from tests.api.support import Api
from tests.support.assistant import Assistant
from tests.support.installation import Installation
from tests.support.mcp_server import McpServer

pytestmark = pytest.mark.slow

# These would connect to an address that was generated, or store one for later.
TAKE_AN_ADDRESS = ("put_server", "import_servers", "put_model", "pin_document", "put_destination")
# Each file starts a sandbox, and none that is generated is a font.
TOO_SLOW = ("add_font",)


@pytest.fixture(scope="module")
def remote():
    with McpServer() as running:
        yield running


@pytest.fixture(scope="module")
def api(tmp_path_factory, blank):
    own = Installation(tmp_path_factory.mktemp("api"), blank, STUDIO_RATE_LIMIT="1000000")
    own.json("user", "create", "root@example.com", "--admin")
    secret = own.json("token", "create", "--user", "root@example.com", "--name", "Set-up")["token"]
    with own.serving() as server:
        yield Api(server.url, secret)
        assert "Traceback" not in server.log, server.log


def set_up(api, remote):
    """Returns the reply to every write."""
    replies = [api("PUT", "servers/wiki", {"url": remote.endpoint})]
    digest = api("GET", "servers/wiki")["digest"]
    replies.append(api("POST", "servers/wiki/accept", {"digest": digest}))
    for team in ("design", "sales", "support", "platform"):
        rules = {"scopes": ["read", "wiki:read"], "allowance": 200}
        replies.append(api("PUT", f"teams/{team}", {"monthly_cap": 1000, "rules": rules}))
        for n in range(10):
            wanted = {"team": team, "lead": n == 0}
            replies.append(api("PUT", f"people/{team}{n}@example.com", wanted))
    replies.append(api("PUT", "people/ci-bot", {"team": "platform"}))
    return [*replies, api("PUT", "people/ci-bot/keys/builds", {"scopes": ["wiki:read"]})]


def test_a_script_sets_up_an_organisation_and_can_run_again(api, remote):
    first = set_up(api, remote)
    events = api.everything("activity")
    assert all(reply["changed"] for reply in first)
    assert not any(reply["changed"] or reply.get("secret") for reply in set_up(api, remote))
    assert api.everything("activity") == events
    assert len(api.everything("people", limit=7)) == 42
    assert [team["members"] for team in api.everything("teams")] == [10, 11, 10, 10]
    bot = Assistant(api.url, first[-1]["secret"])
    assert bot.tool_names() == ["wiki_echo"] and bot.result("wiki_echo")["content"]
    assert Assistant(api.url, api.secret).status() == 401


def test_schemathesis_finds_no_500_and_no_reply_outside_the_schema(api, remote, tmp_path):
    key = set_up(api, remote)[-1]["result"]["id"]
    # Real names for most paths, so that the requests get past the look-up.
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        [[operations]]
        include-path-regex = "/credentials/"
        parameters = {{ "path.id" = "{key}" }}
        [[operations]]
        include-path-regex = "/people/.*/"
        parameters = {{ "path.email" = "sales1@example.com", "path.account" = "ci-bot" }}
        [[operations]]
        include-path-regex = "/servers/.*/"
        parameters = {{ "path.name" = "wiki", "path.tool" = "echo" }}
        """
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    # The token must outlive the run, and the server the requests that name it.
    left_out = (*TAKE_AN_ADDRESS, *TOO_SLOW, "revoke_token", "delete_server")
    done = subprocess.run(
        [
            *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"),
            *("run", f"{api.url}/api/v1/openapi.json", "--checks", checks),
            *("--header", f"Authorization: Bearer {api.secret}", "--phases", "fuzzing"),
            *("--max-examples", "12", "--seed", "1", "--no-shrink"),
            *("--suppress-health-check", "all"),
            *(f"--exclude-operation-id={name}" for name in left_out),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert api("GET", "settings")
