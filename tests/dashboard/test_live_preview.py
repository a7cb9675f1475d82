"""The preview beside a form is what the form then grants."""

import pytest

from tests.support import contract
from tests.support.assistant import Assistant
from tests.support.web import key_in


@pytest.mark.parametrize(
    ("query", "tools"),
    [
        ("", contract.TOOLS_OF["models read"]),
        ("scopes=models&scopes=read&scopes=generate&narrow_tools=get_credits", ["get_credits"]),
        ("scopes=read&scopes=generate&narrow_scope=*:read&budget=0", contract.READ),
        ("scopes=read&limit_tools=on&tools=get_credits&tools=generate", ["get_credits"]),
    ],
)
def test_a_key_like_this_has_the_previewed_tools(person, query, tools):
    preview = person.web.get(f"/preview/?{query}")
    form = person.web.get(preview.one("#result a.button")["href"])
    assert preview.values("data-tool") == form.values("data-tool") == tools
    key = key_in(person.web.submit(form, name="Like this", sees_preview=False).text)
    assert Assistant(person.url, key).tool_names() == tools
    assert person.user.credentials.get().budget == (0 if "budget" in query else None)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"days": 31}, "between 1 and 30 days"),
        ({"days": 0}, "greater than"),
        ({"rate_limit": 601}, "Only an admin"),
        ({"limit_tools": "on", "tools": ["generate"]}, "would have no tools"),
        ({"limit_models": "on"}, "at least one of the models"),
    ],
)
def test_the_preview_refuses_what_create_would(person, policy, typed, cause):
    policy(longest_key_days=30)
    target, fields = person.web.fill("/keys/new/", name="x", scopes=["read"], **typed)
    assert cause in person.web.post(target, fields, headers={"X-Preview": "1"}).text
    assert cause in person.web.post(target, fields).problems
    assert not person.user.credentials.exists()


def test_a_preview_changes_nothing(person):
    target, fields = person.web.fill("/keys/new/", name="x", scopes=["read"])
    person.web.post(target, fields, headers={"X-Preview": "1"})
    assert not person.user.credentials.exists()


def test_a_name_may_begin_as_a_key_does(person):
    person.web.submit(
        "/keys/new/", name=(name := "stk_backup_for_the_production_db"), scopes="read"
    )
    assert person.user.credentials.get().name == name
