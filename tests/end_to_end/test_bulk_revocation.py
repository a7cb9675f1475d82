"""Revoking all that match ends the set that was counted, under the filter on the screen."""

from playwright.sync_api import expect

from tests.support.browser import slow_down


def test_a_key_made_after_the_count_is_left_and_said_to_be(admin, person, new_tab):
    counted, tab = [person.key(), person.key()], new_tab(admin)
    tab.goto(f"/admin/credentials/?person={person.user.pk}&kind=key")
    tab.get_by_role("button", name="Revoke all that match").click()
    for words in ("Revoke 2 credentials?", person.email, "Kind"):
        expect(tab.get_by_role("dialog")).to_contain_text(words)
    newer = person.key()
    tab.get_by_role("button", name="Revoke 2").click()
    expect(tab.get_by_text("Not revoked: 1 more")).to_be_visible()
    assert [key.status() for key in (*counted, newer)] == [401, 401, 200]


def test_a_search_that_is_typed_but_not_sent_is_the_one_that_counts(
    admin, person, outsider, new_tab
):
    pasted, bystander, tab, visited = person.key(), outsider.key(), new_tab(admin), []
    tab.on("request", lambda request: visited.append(request.url))
    tab.goto("/admin/credentials/")
    tab.get_by_label("Search").fill(pasted.secret)
    tab.get_by_role("button", name="Revoke all that match").click()
    tab.get_by_role("button", name="Revoke 1", exact=True).click()
    expect(tab.get_by_text("Revoked 1 credential.")).to_be_visible()
    assert (pasted.status(), bystander.status()) == (401, 200)
    assert not any(pasted.secret[8:20] in url for url in visited)


def test_after_back_the_filter_is_that_of_the_list(admin, person, assistant, new_tab):
    tab = slow_down(new_tab(admin), 100)
    tab.goto("/admin/credentials/")
    tab.get_by_label("Search").fill(person.email)
    with tab.expect_navigation():
        tab.get_by_label("Kind").select_option("key")
    tab.go_back()
    expect(tab.get_by_label("Search")).to_have_value("")
    expect(tab.get_by_label("Kind")).to_have_value("")
    tab.get_by_role("button", name="Revoke all that match").click()
    expect(tab.get_by_role("dialog")).to_contain_text("Everyone's, with no filter")
