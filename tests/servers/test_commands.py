"""`studio server`, and importing the configuration files that people have."""

import json

import pytest

from studio.errors import Refusal
from studio.servers import config_files, locations
from studio.servers.models import Server
from tests.support.command_line import run_command
from tests.support.servers import PROGRAM

pytestmark = pytest.mark.slow
SECRET = "ghp_0123456789abcdefghijklmn"


@pytest.fixture
def studio(servers, monkeypatch, capsys):
    """Runs a command line, and returns its exit status and all that it printed."""
    monkeypatch.setenv("SAMPLE_TOKEN", SECRET)

    def run(line):
        status, printed = run_command(line, capsys)
        assert SECRET not in printed
        return status, printed

    return run


def test_from_adding_to_removing(studio, servers, person):
    remote = servers.remote(tokens={f"Bearer {SECRET}"})
    assert (
        "3 new"
        in studio(f"server add hub --url {remote.endpoint}?key={SECRET} --secret-env SAMPLE_TOKEN")[
            1
        ]
    )
    assert '+   "description": "Does echo.' in studio("server show hub")[1]
    assert "Accepted 2 tools" in studio("server accept hub --tools echo,HUB_ADD --for-everyone")[1]
    assistant = person.key("hub:read hub:write hub:delete")
    assert assistant.tool_names() == ["hub_add", "hub_echo"]

    studio("server accept hub")
    assert json.loads(studio(f"key add-tools {assistant.credential.pk} --json")[1])["added"] == [
        "hub_drop"
    ]
    [effect] = json.loads(studio("server set-tool hub drop --leave-out --dry-run --json")[1])[
        "effects"
    ]
    assert effect["loses"] == ["hub_drop"] and len(assistant.tool_names()) == 3
    studio("server set-tool hub drop --price 2"), studio("server set hub --timeout 9")
    [record] = json.loads(studio("server list --json")[1])
    assert (record["health"], record["timeout_seconds"], record["location"]) == (
        "healthy",
        9,
        remote.endpoint,
    )
    assert [tool["price"] for tool in record["tools"]] == [0, 2, 0]

    remote.tokens.clear()
    status, printed = studio("server sync hub")
    assert status and "HTTP 401" in printed and "failing" in studio("server list")[1]
    assert (
        assistant.credential.pk in studio("server remove hub")[1] and assistant.tool_names() == []
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("add hub", "either --url"),
        ("add Hub --url {url}", "lower-case"),
        ("add hub --url example.com/mcp", "looks like https://"),
        ("add hub --url http://me:{secret}@127.0.0.1:1/", "name and password"),
        ("add hub --url {own}/mcp", "own address"),
        ("add hub --url http://127.0.0.1:1/mcp", "Connection refused"),
        ("add hub --url {url} --secret-env {secret}", "not its value"),
        ("add hub --url {url} --secret-env UNSET_NAME", "UNSET_NAME is not set"),
        ("add hub --url {url} --auth personal --shared", "cannot share a session"),
        ("add hub --url {url} --header Host", "not a header"),
        ("add hub --url {url} --timeout 0", "from 1 to 3,600"),
        ("add hub --env STUDIO_DATA_DIR -- cat", "own settings"),
        ("add hub --auth personal -- cat", "one account"),
        ("accept nowhere", "No server is named"),
    ],
)
def test_bad_input_is_one_line_and_adds_nothing(studio, servers, site, line, cause):
    status, printed = studio(
        "server " + line.format(url=servers.remote().endpoint, own=site.url, secret=SECRET)
    )
    assert status and cause in printed and len(printed.splitlines()) == 1
    assert not Server.objects.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_import_adds_what_it_can_and_names_the_rest(studio, servers, tmp_path, encoding):
    remote = servers.remote(tokens={f"Bearer {SECRET}"})
    (tmp_path / ".vscode").mkdir()
    (file := tmp_path / ".vscode/mcp.json").write_text(
        f"""// Mine
        {{ "servers": {{
          "GitHub MCP": {{ "type": "http", "url": "{remote.endpoint}", /* a comment */
            "headers": {{ "Authorization": "Bearer ${{env:SAMPLE_TOKEN}}", "X-Team": "a//b", }}, }},
          "local": {{ "command": "{PROGRAM[0]}", "args": {json.dumps(PROGRAM[1:])},
            "env": {{ "ROOT": "${{workspaceFolder}}", "PORT": 80, "MODE": "${{UNSET:-dev}}" }} }},
          "old": {{ "type": "sse", "url": "{remote.endpoint}" }},
          "asks": {{ "url": "{remote.endpoint}", "headers": {{ "X-Key": "${{input:key}}" }} }},
          "ours": {{ "command": "cat", "env": {{ "KEY": "${{STUDIO_DATA_DIR}}" }} }},
          "off": {{ "command": "cat", "disabled": true }}, "odd": {{ "args": "x" }}, "read": {{ "command": "cat" }},
        }}, }}""".replace("\n", "\r\n"),
        encoding,
    )
    report = json.loads(studio(f"server import {file} --json")[1])
    assert [each["name"] for each in report["added"]] == ["github-mcp", "local"]
    causes = {"old": "sse", "asks": "input:key", "ours": "own settings", "off": "disabled", "odd": "malformed", "read": "built-in"}  # fmt: skip
    assert [each["name"] for each in report["skipped"]] == list(causes)
    assert all(causes[each["name"]] in each["reason"] for each in report["skipped"])
    assert remote.seen[-1].headers["X-Team"] == "a//b"
    assert Server.objects.get(name="local").location.environment == {
        "ROOT": str(tmp_path),
        "PORT": "80",
        "MODE": "dev",
    }
    assert "named local already" in studio(f"server import {file}")[1]


def test_an_upload_runs_no_program_and_reads_no_variable(servers, admin):
    url = servers.remote().endpoint
    entries = {"web": {"url": url}, "run": {"command": "cat"}, "env": {"url": url + "?${HOME}"}}
    content = json.dumps({"projects": {"/a": {"mcpServers": entries}}}).encode()
    page = admin.web.submit("/admin/servers/import/", files={"file": ("claude.json", content)})
    assert page.text.count("takes the command line") == 2
    assert [server.name for server in Server.objects.all()] == ["web"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'{{\n\n"a": "{SECRET}" "b"}}', "near line 3"),
        ("", "not valid JSON"),
        ("[" * 9999, "not valid"),
        ("[]", "no entry"),
    ],
    ids=range(4),
)
def test_a_bad_file_is_refused_without_being_quoted(content, cause):
    with pytest.raises(Refusal, match=cause) as refused:
        config_files.entries_in(content.encode())
    assert SECRET not in str(refused.value)


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ({"url": f"https://a.example/s/{SECRET}/mcp?k=short"}, "https://a.example/s/…/mcp"),
        ({"command": ["npx", "-y", "@modelcontextprotocol/server-filesystem", "/srv"]}, "npx -y @modelcontextprotocol/server-filesystem /srv"),
        ({"command": ["db", "postgres://me:hunter2@db/x", "--api-key", "abc", "--token=def"]}, "db … --api-key … --token=…"),
    ],
)  # fmt: skip
def test_a_location_is_shown_without_what_looks_secret(location, shown):
    assert locations.Location(**location).shown == shown


@pytest.mark.parametrize(
    ("arguments", "secret"),
    [
        (["-p", "Hunter2!x"], "Hunter2!x"),
        (["--header", "Authorization: Basic dXNlcjpw"], "dXNlcjpw"),
        (['--config={"apiKey":"sk-abc123"}'], "sk-abc123"),
        (["--password", "correct battery"], "battery"),
        (["postgres://me:pw@db.internal/x"], "db.internal"),
    ],
)
def test_an_arguments_value_is_neither_shown_nor_passed_on(arguments, secret):
    location = locations.Location(command=["program", *arguments])
    assert secret not in location.shown + location.without_secrets(f"Failed with {secret} just now")


def test_an_imported_key_header_is_the_secret_and_a_scheme_has_no_case():
    location = config_files.location_of(
        {"url": "Http://a.example/", "headers": {"X-API-Key": "k"}}, None
    )
    assert location.headers_with("new") == {"X-API-Key": "new"} and location.is_unencrypted
