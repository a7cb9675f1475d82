"""Claude Code, Codex and Gemini CLI, set up with the dashboard's snippets. No model is asked."""

import json

import pytest

from studio.dashboard import snippets
from studio.generations.models import Generation
from tests.support import contract
from tests.support.installation import until
from tests.support.loopback import StandIn

SCOPES = "models generate"
TOOLS = sorted(contract.TOOLS_OF[SCOPES])
ORDER = {"modelId": "qr-code", "prompt": "hello"}

pytestmark = pytest.mark.parametrize("credential", ["key", "oauth"])


@pytest.fixture
def snippet_for(person, credential):
    url = f"{person.url}/mcp"
    if credential == "key":
        given = snippets.with_key(url, person.key(SCOPES).secret)
    else:
        given = snippets.for_oauth(url)
    return {each.client: each.text for each in given}.__getitem__


def assert_it_generated(person):
    reader = person.key("read")
    [generation] = Generation.objects.filter(owner=person.user)
    assert reader.output(str(generation.pk)).startswith(b"\x89PNG")


def test_claude_code(node_modules, workstation, snippet_for, approve, person, credential):
    packages = node_modules("@anthropic-ai/claude-code") / "node_modules/@anthropic-ai"
    # Its install script, which we do not run, would put this program on PATH.
    (workstation.bin / "claude").symlink_to(min(packages.glob("claude-code-*")) / "claude")
    workstation.environment |= {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
    }
    workstation.run(["sh", "-c", snippet_for("Claude Code")])
    if credential == "oauth":
        with workstation.terminal(["claude", "mcp", "login", "studio"]) as terminal:
            approve(SCOPES)
            terminal.wait_for("Authenticated")

    options = "--print --verbose --input-format stream-json --output-format stream-json"
    with workstation.start(["claude", *options.split()]) as claude:

        def ask(subtype, **request):
            claude.say(
                type="control_request", request_id=subtype, request={"subtype": subtype, **request}
            )
            answer = next(m for m in claude.messages() if m["type"] == "control_response")
            assert answer["response"]["subtype"] == "success", answer
            return answer["response"]["response"]

        def settled():
            return [s for s in ask("mcp_status")["mcpServers"] if s["status"] != "pending"]

        [server] = until(settled)
        assert server["status"] == "connected", server
        assert sorted(tool["name"] for tool in server["tools"]) == TOOLS
        ask("mcp_call", tool="mcp__studio__generate", arguments=ORDER)
    assert_it_generated(person)


CODEX_SETTINGS = """\
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
model_provider = "none"
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false, plugins = false }}
model_providers.none = {{ name = "None", base_url = "{url}" }}

"""


def test_codex(node_modules, workstation, snippet_for, approve, person, credential):
    codex = node_modules("@openai/codex") / "node_modules/.bin/codex"
    with StandIn() as no_model:
        settings = CODEX_SETTINGS.format(url=no_model.url)
        workstation.write(".codex/config.toml", settings + snippet_for("Codex"))
        if credential == "key":
            workstation.export(snippet_for("Codex"))
        else:
            with workstation.start([codex, "mcp", "login", "studio"]) as login:
                approve(SCOPES)
                login.finish()

        with workstation.start([codex, "app-server"]) as app:

            def ask(method, **params):
                app.say(id=method, method=method, params=params)
                answer = next(m for m in app.messages() if m.get("id") == method)
                assert "result" in answer, answer
                return answer["result"]

            ask("initialize", clientInfo={"name": "checks", "version": "1"})
            app.say(method="initialized")
            [server] = ask("mcpServerStatus/list")["data"]
            assert sorted(server["tools"]) == TOOLS
            thread = ask("thread/start")["thread"]["id"]
            ask(
                "mcpServer/tool/call",
                threadId=thread,
                server="studio",
                tool="generate",
                arguments=ORDER,
            )
    assert_it_generated(person)


GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}


class ScriptedModel(StandIn):
    """Gemini CLI shows its tools only to a model. This one notes them and orders a QR code."""

    offered = None

    def answer(self, seen, reply):
        part = {"text": "Done."}
        if self.offered is None and seen.json.get("tools"):
            self.offered = [f["name"] for f in seen.json["tools"][0]["functionDeclarations"]]
            part = {"functionCall": {"name": "mcp_studio_generate", "args": ORDER}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        event = f"data: {json.dumps({'candidates': [candidate]})}\n\n"
        reply.send(event.encode(), headers={"Content-Type": "text/event-stream"})


def test_gemini_cli(node_modules, workstation, snippet_for, approve, person, credential):
    gemini = [
        node_modules("@google/gemini-cli") / "node_modules/.bin/gemini",
        "--model",
        "scripted",
    ]
    settings = GEMINI_SETTINGS | json.loads(snippet_for("Gemini CLI"))
    workstation.write(".gemini/settings.json", json.dumps(settings))
    with ScriptedModel() as model:
        workstation.environment |= {
            "GEMINI_API_KEY": "unused",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GOOGLE_GEMINI_BASE_URL": model.url,
        }
        if credential == "oauth":
            with workstation.terminal(gemini) as terminal:
                terminal.wait_for("Type your message")
                terminal.enter("/mcp auth studio")
                terminal.wait_for("Do you want to continue?")
                terminal.enter()
                approve(SCOPES)
                terminal.wait_for("Successfully authenticated")
        workstation.run([*gemini, "--approval-mode", "yolo", "--prompt", "Draw a QR code."])
    ours = [name for name in model.offered if name.startswith("mcp_studio_")]
    assert sorted(name.removeprefix("mcp_studio_") for name in ours) == TOOLS
    assert_it_generated(person)
