"""A key's dialogs in a browser."""

from playwright.sync_api import expect

from tests.support.assistant import Assistant


def test_dialogs_keep_a_bad_value_and_show_a_secret_once(person, assistant, new_tab):
    tab = new_tab(person)
    tab.goto(assistant.page)
    tab.get_by_role("button", name="Rename").click()
    tab.get_by_label("Name", exact=True).fill(" ")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("dialog")).to_contain_text("required")
    tab.get_by_role("button", name="Go back").click()
    tab.get_by_role("button", name="Rotate").click()
    tab.get_by_role("button", name="Rotate key").click()
    key = tab.inner_text("#key")
    tab.get_by_role("link", name="Keys", exact=True).first.click()
    tab.go_back()
    expect(tab.get_by_text("Is it working?")).to_be_visible()
    assert key not in tab.content() and Assistant(person.url, key).status() == 200
