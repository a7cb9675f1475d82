"""The preview beside a form is what the form then grants."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import contract, oauth
from tests.support.browser import previewed, slow_down

BUTTONS = {"consent": "Allow", "new key": "Create key", "narrow": "Save"}


def open_form(person, tab, which):
    """Opens one of the three forms, showing `models` and `read`, or all nine tools to narrow."""
    if which == "consent":
        callback = f"{person.url}/healthz"
        flow = oauth.Flow(person, None, callback, redirect_uris=[callback])
        tab.goto(flow.path(scope="models read"))
    elif which == "new key":
        tab.goto("/keys/new/?name=Laptop&scopes=models&scopes=read")
    else:
        tab.goto(person.key().page + "narrow/")
    return slow_down(tab, 100)


def granted(person):
    return [" ".join(credential.scopes) for credential in person.user.credentials.all()]


@pytest.mark.parametrize("which", BUTTONS)
def test_after_back_the_preview_follows_the_restored_boxes(person, new_tab, which):
    tab = open_form(person, new_tab(person), which)
    tab.locator("[value=generate][name=scopes]").click()
    expected = "models read" if which == "narrow" else "models read generate"
    count = f"these {len(contract.TOOLS_OF[expected])} tools"
    expect(tab.get_by_text(count)).to_be_visible()
    tab.goto("/credits/")
    tab.go_back()
    expect(tab.get_by_text(count)).to_be_visible()
    assert previewed(tab) == contract.TOOLS_OF[expected]
    with tab.expect_navigation():
        tab.get_by_role("button", name=BUTTONS[which]).click()
    assert granted(person) == [expected]


@pytest.mark.parametrize("which", BUTTONS)
def test_a_preview_that_failed_grants_nothing_unseen(person, new_tab, which):
    tab = open_form(person, new_tab(person), which)
    before, shown = granted(person), previewed(tab)
    tab.route(
        "**/*",
        lambda route: (
            route.fulfill(status=429) if "x-preview" in route.request.headers else route.fallback()
        ),
    )
    tab.locator("[value=generate][name=scopes]").click()
    expect(tab.get_by_text("This preview is out of date")).to_be_visible()
    assert previewed(tab) == shown
    tab.get_by_role("button", name=BUTTONS[which]).click()
    expect(tab.locator("#problems")).to_be_focused()
    assert granted(person) == before and previewed(tab) != shown
    seen = previewed(tab)
    with tab.expect_navigation():
        tab.get_by_role("button", name=BUTTONS[which]).click()
    assert [contract.TOOLS_OF[scopes] for scopes in granted(person)] == [seen]


def test_enter_straight_after_typing_a_limit_waits_for_the_preview(person, new_tab):
    tab = open_form(person, new_tab(person), "new key")
    tab.get_by_label("Expires after").fill("12")
    tab.keyboard.press("Enter")
    expect(tab.locator("#key")).to_be_visible()
    assert person.user.credentials.get().lifetime_days == 12


def test_narrowing_to_no_tools_asks_first(person, assistant, new_tab):
    tab = new_tab(person)
    tab.goto(assistant.page + "narrow/")
    for scope in ("models", "read", "generate"):
        tab.uncheck(f"[name=scopes][value={scope}]")
    expect(tab.get_by_text("It sees no tools")).to_be_visible()
    for _ in range(2):
        with tab.expect_navigation():
            tab.get_by_role("button", name="Save").click()
        expect(tab.locator("#problems")).to_contain_text("no tools left")
        assert len(assistant.tool_names()) == 9
    with tab.expect_navigation():
        tab.get_by_role("button", name="Narrow it anyway").click()
    assert assistant.tool_names() == []


def test_a_secret_pasted_into_the_tester_stays_out_of_the_url(person, assistant, new_tab):
    tab, visited = new_tab(person), []
    tab.on("request", lambda request: visited.append(request.url))
    tab.goto("/preview/")
    tab.get_by_label("X-MCP-Tools").fill(f"get_credits,{assistant.secret}")
    expect(tab.get_by_text("this 1 tool")).to_be_visible()
    assert not any(assistant.secret[8:20] in url for url in [*visited, tab.url])


@pytest.mark.parametrize("emptied", ["scopes", "models"])
def test_enter_does_not_accept_a_warning(person, new_tab, emptied):
    key, tab = person.key(models=("qr-code",)), new_tab(person)
    held = key.credential.limits
    tab.goto(f"{key.page}narrow/")
    for box in tab.locator(f"[name={emptied}]:enabled").all():
        box.uncheck()
    for _ in range(3):
        with tab.expect_navigation():
            tab.locator("[name=days]").press("Enter")
    expect(tab.get_by_text(re.compile("It would have no .* cannot be undone"))).to_be_visible()
    key.credential.refresh_from_db()
    assert key.credential.limits == held
