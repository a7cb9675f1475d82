"""Who can call a tool, and what a change would do to live credentials before it is saved."""

import pytest

from studio.access import registry
from studio.accounts.permissions import COMMAND_LINE
from studio.activity import usage
from studio.activity.models import Event
from studio.credentials.models import PausedBy
from studio.flows import pausing, revocation
from tests.support.installation import until
from tests.support.people import page_of
from tests.support.web import effects_on

pytestmark = pytest.mark.slow


def use(assistant, tool):
    assistant.result(tool)
    until(lambda: tool in usage.recent_uses(assistant.credential.pk))


def test_a_new_category_shows_who_gains_and_loses_and_changes_nothing_yet(servers, person, admin):
    added = servers.add()
    name = f"{added.name}_add"
    reader = added.key(person, f"{added.name}:read", name="Reader")
    writer = added.key(person, f"{added.name}:write", name="Writer")
    paused = added.key(person, f"{added.name}:write", name="Paused")
    added.key(person, name="Both")
    pausing.pause(COMMAND_LINE, [paused.credential.pk], PausedBy.ADMIN)
    revocation.revoke(COMMAND_LINE, added.key(person, f"{added.name}:write").credential)
    use(writer, name)
    before = registry.stored_version(), Event.objects.count()

    asked = admin.web.submit(f"/admin/tools/{name}/", category="read")
    assert effects_on(asked) == {
        "Writer": {"Loses": name, "Used lately": name},
        "Paused": {"Loses": name},
        "Reader": {"Gains": name},
    }
    assert (registry.stored_version(), Event.objects.count()) == before
    assert name in writer.tool_names() and name not in reader.tool_names()

    added.key(person, f"{added.name}:read", name="Latecomer")
    again = admin.web.accept(asked)
    assert "Latecomer" in effects_on(again) and name in writer.tool_names()
    admin.web.accept(again)
    assert name in reader.tool_names() and name not in writer.tool_names()


def test_a_change_that_was_only_tried_never_reaches_the_registry(servers, person, admin):
    added = servers.add()
    assistant = added.key(person, name="K")
    name = f"{added.name}_echo"
    assert effects_on(admin.web.submit(f"/admin/tools/{name}/", price=4)) == {
        "K": {"New price": name}
    }
    # This takes the version number that the trial had.
    added.set_tool("drop", left_out=True)
    assert len(assistant.tool_names()) == 2 and registry.current().tools[name].price == 0


def test_ceilings_show_their_effects(servers, person, outsider, admin):
    added = servers.add().accept(for_everyone=True)
    mine = person.key(f"models {added.name}:read", name="Mine")
    outsider.key(f"{added.name}:read", name="Theirs")
    use(mine, "list_models")
    own = admin.web.submit(page_of(person, "ceiling/"), ceiling=["read", f"{added.name}:read"])
    assert effects_on(own) == {"Mine": {"Loses": "list_models", "Used lately": "list_models"}}
    admin.web.accept(own)
    default = admin.web.submit("/admin/settings/ceiling/", ceiling=["models", "read", "generate"])
    assert effects_on(default) == {"Theirs": {"Loses": f"{added.name}_echo"}}
    admin.web.accept(default)
    assert mine.tool_names() == [f"{added.name}_echo"]


def test_a_removal_names_only_the_servers_own_tools(servers, person, admin):
    added = servers.add()
    added.key(person, f"read {added.name}:read", name="K")
    assert effects_on(admin.web.get(added.page + "remove/")) == {
        "K": {"Loses": f"{added.name}_echo"}
    }


def test_who_can_call_a_tool_is_who_really_can(servers, person, outsider, admin):
    added = servers.add(accept=False).accept("add")
    name, too_old = f"{added.name}_echo", added.key(person)
    added.accept()
    keys = [too_old, added.key(person), added.key(outsider, tools=(f"{added.name}_add",))]
    keys += [added.key(outsider, f"{added.name}:read"), added.key(person, f"{added.name}:write")]
    page = admin.web.get(f"/admin/tools/{name}/")
    able = [key.credential.pk for key in keys if "result" in key.attempt(name).json()]
    assert sorted(page.values("data-caller")) == sorted(able) and len(able) == 2
    assert "No. Newer than this credential" in page.text
    until(lambda: outsider.email in admin.web.get(added.page).text.partition("Used in 30 days")[2])
    calls = admin.web.get("/admin/activity/", params={"tool": f"{added.name}:*", "outcome": "ok"})
    assert len(calls.html.select("tbody tr")) == 2
