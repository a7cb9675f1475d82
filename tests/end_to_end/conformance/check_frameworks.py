"""Agent frameworks, installed and run as the snippets beside a new key say."""

import ast
import json
import re
import shlex
import subprocess
import textwrap

import pytest

from studio.dashboard import snippets
from studio.generations.models import Generation
from tests.support import contract, venvs
from tests.support.installation import ROOT

QUIET = {
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_TELEMETRY_MODE": "off",
    "OTEL_SDK_DISABLED": "true",
}
# What takes the place of a snippet's "Next" comment to call a tool and print its answer.
CALLS = {
    "LangChain": "print((await next(t for t in tools if t.name == {name}).ainvoke({arguments}))[0]['text'])",
    "OpenAI Agents": "print((await studio.call_tool({name}, {arguments})).content[0].text)",
    "Pydantic AI": "import json; print(json.dumps(await studio.direct_call_tool({name}, {arguments})))",
    "FastMCP": "print((await studio.call_tool({name}, {arguments})).content[0].text)",
    "Vercel AI SDK": "console.log((await tools[{name}].execute({arguments}, {{}})).content[0].text);",
}
FRAMEWORKS = [each.client for each in snippets.with_key("", "key") if each.set_up]


@pytest.fixture
def prepare(request, workstation):
    """Follows a snippet's steps, and returns the file that they name and the command to run it."""

    def follow(framework, assistant):
        given = snippets.with_key(assistant.url, assistant.secret)
        [snippet] = [each for each in given if each.client == framework]
        assert assistant.secret not in snippet.text
        installer, _, *packages = shlex.split(snippet.set_up.splitlines()[0])
        if installer == "npm":
            folder = request.getfixturevalue("node_modules")(*packages)
            (workstation.project / "node_modules").symlink_to(folder / "node_modules")
        else:
            path = workstation.environment["PATH"]
            workstation.environment["PATH"] = f"{venvs.install(*packages).parent}:{path}"
        workstation.environment |= QUIET
        workstation.export(snippet.set_up)
        name, command = re.search(r"save this as (\S+),.*: (.*)", snippet.steps).groups()
        file = workstation.project / name
        file.write_text(snippet.text)
        return file, command.split()

    return follow


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_snippet_lists_the_keys_tools(workstation, prepare, person, framework):
    _, command = prepare(framework, person.key("models read"))
    assert ast.literal_eval(workstation.run(command)) == contract.TOOLS_OF["models read"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_generating_and_a_long_wait(workstation, prepare, assistant, framework):
    file, command = prepare(framework, assistant)
    unfinished = assistant.reserve()["generationId"]
    calls = {
        "generate": {"modelId": "qr-code", "prompt": "hello"},
        # Longer than the 5 seconds after which some clients give up by default.
        "wait_generation": {"generationId": unfinished, "timeoutSeconds": 7},
    }
    lines = "\n".join(
        CALLS[framework].format(name=json.dumps(name), arguments=json.dumps(arguments))
        for name, arguments in calls.items()
    )
    file.write_text(
        re.sub(r"( +)(#|//) Next: .*", lambda at: textwrap.indent(lines, at[1]), file.read_text())
    )
    *listed, started, waited = workstation.run(command).splitlines()
    assert ast.literal_eval("".join(listed)) == contract.ALL
    assert assistant.output(json.loads(started)["generationId"]).startswith(b"\x89PNG")
    assert json.loads(waited)["timedOut"] is True


def printed_by(script, package, assistant):
    command = [venvs.install(package), ROOT / "tests/clients" / script, assistant.url]
    return json.loads(
        subprocess.check_output(command, env=QUIET | {"STUDIO_KEY": assistant.secret}, timeout=120)
    )


def test_strict_schemas_can_hold_any_option(assistant):
    printed = printed_by("strict_agent.py", "openai-agents", assistant)
    # It leaves the two tools without arguments as they are.
    assert printed["strict"] == contract.ALL[2:]
    generation = Generation.objects.get(pk=printed["started"]["generationId"])
    assert generation.options == {"width": 8, "height": 8, "fit": "cover"}


def test_a_typed_client_keeps_every_property(assistant):
    for sent, typed in printed_by("typed_client.py", "fastmcp", assistant):
        assert sent == typed


@pytest.mark.parametrize("framework", ["LangChain", "Pydantic AI", "FastMCP"])
def test_oauth_in_place_of_the_key(workstation, prepare, approve, assistant, framework):
    file, command = prepare(framework, assistant)
    del workstation.environment["STUDIO_KEY"]
    file.write_text(file.read_text().replace('os.environ["STUDIO_KEY"]', '"oauth"'))
    with workstation.start(command) as program:
        approve("read")
        assert ast.literal_eval(program.finish()) == contract.READ
