"""With 500 more tools and three more scopes, nothing that was built for nine goes wrong."""

import gc
import weakref
from dataclasses import replace

import pytest
from django.core.exceptions import ImproperlyConfigured

from studio.access import narrowing, preview, registry
from studio.access.decision import Narrowing
from studio.access.registry import Registry
from studio.access.spenders import able_to_spend
from studio.access.tool_spec import Provided, Scope
from studio.accounts.permissions import COMMAND_LINE
from studio.activity.models import Call, Use
from studio.builtin.tool_list import provide
from studio.credentials.limits import Limits
from studio.credentials.models import Credential
from studio.credentials.principal import Principal
from studio.dashboard import preview_groups
from studio.errors import Refusal
from studio.flows import ceilings, keys
from tests.support import contract, extra_tools, oauth
from tests.support.assistant import HANDSHAKE, MODERN, Assistant
from tests.support.installation import until

EVERY_SCOPE = ("models", "read", "generate", "forge:read", "forge:write", "forge:delete")
BUILT_IN = contract.TOOLS_OF["models read generate"]


@pytest.fixture(scope="module")
def with_forge(site, tmp_path_factory):
    extra_tools.install(folder := tmp_path_factory.mktemp("provider"))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        registry.mark_changed()
        yield
    registry.mark_changed()


@pytest.fixture
def key_with(with_forge, person):
    ceilings.set_own(COMMAND_LINE, person.user, EVERY_SCOPE)

    def issue(*scopes, **limits):
        credential, secret = keys.issue(
            COMMAND_LINE, person.user, "Forge", Limits(scopes, **limits)
        )
        assistant = Assistant(person.url, secret)
        assistant.credential = credential
        return assistant

    return issue


def test_a_provider_adds_its_tools_after_the_nine(key_with):
    names = key_with(*EVERY_SCOPE).tool_names()
    assert names[:9] == BUILT_IN and len(names) == 9 + extra_tools.COUNT
    assert key_with("models", "read", "generate").tool_names() == BUILT_IN


def test_no_ceiling_holds_a_new_scope_and_no_stranger_hears_of_it(with_forge, outsider):
    with pytest.raises(Refusal, match=r"not allowed .* the scope forge:read"):
        keys.issue(COMMAND_LINE, outsider.user, "Forge", Limits(("forge:read",)))
    assert "forge" not in outsider.web.get("/.well-known/oauth-authorization-server").text


def test_a_change_holds_from_the_next_request(key_with, monkeypatch):
    assistant = key_with("forge:read")
    assert "forge_getIssue" in assistant.tool_names()
    whole = extra_tools.provide()
    with monkeypatch.context() as patch:
        patch.setattr(extra_tools, "provide", lambda: whole._replace(tools=whole.tools[1:]))
        assert "forge_getIssue" in assistant.tool_names()
        registry.mark_changed()
        assert "forge_getIssue" not in assistant.tool_names()
    registry.mark_changed()


def test_a_scope_is_matched_as_a_whole_word(key_with, person, admin):
    forge, built_in = key_with("forge:read"), key_with("read")
    assert list(person.user.credentials.filter(scopes__contains="read")) == [built_in.credential]
    assert not person.user.credentials.filter(scopes__contains="READ")
    admin.web.submit(
        f"/admin/credentials/revoke/?which=matching&scope=read&person={person.user.pk}"
    )
    assert (forge.status(), built_in.status()) == (200, 401)


def test_spending_goes_by_the_tool_and_not_by_a_name(key_with, person):
    spenders = [key_with("generate"), key_with("forge:write")]
    key_with("forge:read")
    key_with("generate", "forge:read", tools=("forge_generate", "upload_input"))
    found = able_to_spend(registry.current()) & Credential.objects.filter(owner=person.user)
    assert set(found) == {each.credential for each in spenders}


def test_the_pages_offer_the_new_scopes_and_tick_none(key_with, person):
    key_with("read")
    consent = person.web.get(oauth.Flow(person).path(scope=""))
    boxes = consent.html.select("input[name=scopes]")
    assert [box["value"] for box in boxes] == list(EVERY_SCOPE)
    assert [box["value"] for box in boxes if box.has_attr("checked")] == ["models", "read"]
    assert "of\xa0509" in person.web.get("/keys/").html.get_text()


def test_a_name_keeps_its_case_and_its_length(key_with):
    assistant = key_with("forge:read", tools=("FORGE_GETISSUE", extra_tools.LONG_NAME))
    assert assistant.tool_names() == ["forge_getIssue", extra_tools.LONG_NAME]
    narrowed = assistant.using({"X-MCP-Tools": "forge_getIssue"})
    assert narrowed.tool_names() == ["forge_getIssue"]
    assistant.result(extra_tools.LONG_NAME)
    own = {"credential_id": assistant.credential.pk}
    until(Call.objects.filter(tool=extra_tools.LONG_NAME, **own).exists)
    assert Use.objects.filter(name=extra_tools.LONG_NAME, **own).exists()


@pytest.mark.parametrize("version", [MODERN, HANDSHAKE])
def test_a_result_keeps_its_error_flag_and_its_meta(key_with, version):
    assistant = key_with("forge:read")
    result = assistant.using(version=version).result("forge_getIssue", fail=True)
    assert (result["isError"], result["structuredContent"]) == (True, {"fail": True})
    assert result["_meta"]["forge/trace"] == "t1"
    until(Call.objects.filter(credential_id=assistant.credential.pk, outcome="error").exists)


def test_callers_cannot_fill_memory_with_narrowings():
    tools, principal = Registry(0, [provide()]), Principal(Limits(("read",)))
    for number in range(2000):
        preview.visible_names(tools, principal, Narrowing(by_name=frozenset({str(number)})))
    [memo] = tools.memos.values()
    assert memo.cache_info().currsize < 1000


def test_a_registry_that_is_replaced_is_freed_with_all_that_was_worked_out_from_it():
    tools = Registry(0, [provide(), extra_tools.provide()])
    seen = preview.Preview(tools, Principal(Limits(EVERY_SCOPE)), narrowing.parse(tools, "*:read"))
    assert seen.wire and preview_groups.parts_of(seen).listed
    registry_left, tool_left = weakref.ref(tools), weakref.ref(tools.tools["forge_getIssue"])
    del tools, seen
    assert registry_left() is None
    gc.collect()
    assert tool_left() is None


@pytest.mark.parametrize(
    ("name", "scope", "cause"),
    [
        ("Generate", "own", "taken"),
        ("two words", "own", "not one word"),
        ("x" * 129, "own", "long"),
        ("fine", "read", "another's scope"),
    ],
)
def test_a_provider_cannot_shadow_a_tool_or_borrow_a_scope(name, scope, cause):
    tool = replace(provide().tools[0], scope=scope, definition={"name": name})
    with pytest.raises(ImproperlyConfigured, match=cause):
        Registry(0, [provide(), Provided([Scope("own", "")], [tool])])


def test_narrowing_by_a_scope_selects_its_tools_whatever_their_category():
    tool = replace(extra_tools.provide().tools[0], scope="forge:issues")
    tools = Registry(0, [provide(), Provided([Scope("forge:issues", "")], [tool])])
    assert narrowing.parse(tools, "Forge:issues").by_scope == {"forge_getIssue"}
    with pytest.raises(ImproperlyConfigured, match="lower-case"):
        Registry(0, [Provided([Scope("Forge", "")], [])])
