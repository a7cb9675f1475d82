"""The first page."""

from playwright.sync_api import expect


def test_the_checklist_notices_each_step_without_a_reload(person, new_tab):
    tab = new_tab(person)
    tab.goto("/")
    done = tab.locator("#checklist .done")
    expect(done).to_have_count(0)
    assistant = person.key()
    expect(done).to_have_count(1)
    assistant.tools()
    expect(done).to_have_count(2)
    assistant.start(wait=True)
    expect(done).to_have_count(3)
    tab.reload()
    expect(tab.locator("#checklist")).to_have_count(0)
    expect(tab.get_by_alt_text("Output of qr-code")).to_be_visible()
