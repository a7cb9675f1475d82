"""The console's states and name search, and what must hold when there are many credentials."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.past_keys import key, many_keys


@pytest.mark.parametrize("count", [0, 1, 1000, 2001])
def test_listing_any_number_of_keys(shared, person, count):
    ids = {credential.pk for credential in many_keys(person, count, "Clé")}
    command = ("key", "list", "--user", person.email)
    listed = json.loads(shared.run(*command, "--json").stdout)
    assert len(listed) == count and {record["id"] for record in listed} == ids
    heading, *lines = shared.run(*command).stdout.splitlines()
    assert heading.startswith("ID" if count else "No keys yet.")
    assert {line.split()[0] for line in lines if line.endswith("active  Clé")} == ids


def test_a_match_in_the_owners_address_is_marked_on_a_phone_too(admin, person, new_tab):
    key(person, "Laptop")
    tab = new_tab(admin, viewport={"width": 375, "height": 700})
    tab.goto(f"/admin/credentials/?q={person.email[2:10].upper()}")
    expect(tab.locator(".owner:visible")).to_have_text(person.email)
    expect(tab.locator("mark:visible")).to_have_text(person.email[2:10])
