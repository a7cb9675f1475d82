"""The manual's tables agree with the code."""

import re

import pytest

from studio import __version__, cli
from studio.builtin.tool_list import provide
from studio.credentials import keyformat
from studio.scopes import BUILT_IN_SCOPES
from tests.support.commands import every_command
from tests.support.installation import ROOT


def table(page, first_heading):
    """Each row as a list of cells, and each cell as the list of its `code` words."""
    text = (ROOT / "docs" / page).read_text()
    rows = re.search(rf"^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", text, re.M)[1].splitlines()
    return [[re.findall("`(.*?)`", cell) for cell in row.split("|")[1:-1]] for row in rows]


def test_the_tool_table():
    def documented(tool):
        schema = tool.definition["inputSchema"]
        arguments = [
            name + "?" * (name not in schema.get("required", ())) for name in schema["properties"]
        ]
        return [[tool.name], [tool.scope], [f"{tool.group}:{tool.category}"], arguments]

    assert [row[:4] for row in table("tools.md", "Tool")] == list(map(documented, provide().tools))


def test_the_scope_table():
    expected = [
        [[scope], [tool.name for tool in provide().tools if tool.scope == scope]]
        for scope in BUILT_IN_SCOPES
    ]
    assert table("scopes.md", "Scope") == expected


def test_the_settings_table():
    source = "".join(path.read_text() for path in (ROOT / "studio/settings").glob("*.py"))
    read = set(re.findall(r'\("((?:STUDIO|DATABASE|REDIS)_[A-Z_]+)"', source))
    assert {row[0][0] for row in table("deployment.md", "Variable")} == read


def test_the_command_table():
    paths = list(every_command(cli.studio))
    leaves = {
        " ".join(("studio", *path))
        for path in paths
        if not any(other[:-1] == path for other in paths)
    }
    assert {row[0][0] for row in table("administration.md", "Command")} == leaves


def test_the_scanner_pattern_and_the_version():
    assert f"`{keyformat.PATTERN.pattern}`" in (ROOT / "docs/administration.md").read_text()
    assert f"## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]+)#?([^):]*)\)", page.read_text()):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", (page.parent / target).read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
