"""Revoking all that match ends the set that was counted, under the filter on the screen."""


def test_another_set_of_the_same_size_is_asked_about_again(admin, person):
    leaving, joining = person.key(name="Old script"), person.key(name="Production")
    query = {"which": "matching", "person": person.user.pk, "q": "script"}
    dialog = admin.web.post("/admin/credentials/revoke/", query)
    for key, name in ((leaving, "Old"), (joining, "Production script")):
        person.web.submit(key.page + "rename/", name=name)
    asked = admin.web.submit(dialog)
    assert "has changed" in asked.problems and "“Production script”" in asked.text
    assert (leaving.status(), joining.status()) == (200, 200)
