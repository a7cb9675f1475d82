"""Approving a client again starts from the connection that it has."""

import pytest
from playwright.sync_api import expect

from tests.support.oauth import Flow, connect_narrowly
from tests.support.people import PASSWORD


@pytest.fixture
def narrowed(person):
    return connect_narrowly(person)


def test_changing_account_keeps_the_request(person, new_person, new_tab):
    other, tab = new_person(password=PASSWORD), new_tab(person)
    tab.goto(Flow(person).path())
    tab.get_by_role("button", name="Use another account").click()
    tab.get_by_label("Email").fill(other.email)
    tab.get_by_label("Password").fill(PASSWORD)
    tab.keyboard.press("Enter")
    expect(tab.get_by_text(f"You are signed in as {other.email}")).to_be_visible()


def test_a_quick_enter_does_not_outrun_the_warning(person, narrowed, new_tab):
    tab = new_tab(person)
    tab.goto(Flow(person, narrowed.client_id).path())
    tab.locator("[name=budget]").fill("")
    tab.keyboard.press("Enter")
    expect(tab.locator("#loosened")).to_be_visible()
    tab.wait_for_load_state("networkidle")
    assert person.user.credentials.count() == 1
