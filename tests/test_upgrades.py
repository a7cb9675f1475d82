"""What an earlier release stored opens whole."""

from tests.support.assistant import Assistant
from tests.support.people import PASSWORD
from tests.support.web import Visitor

BACK_TO_0_1_0 = """
from datetime import timedelta
from django.core.management import call_command
from django.db.models import F
from studio.activity.models import Use
Use.objects.update(day=F("day") - timedelta(days=40))
for app in ("credentials", "activity"):
    call_command("migrate", app, "0001", verbosity=0)
"""


def test_from_0_1_0(installation):
    installation.json(
        "user", "create", "admin@example.com", "--admin", "--password-stdin", stdin=PASSWORD
    )
    used = installation.key_for_new_person("a@example.com", 5, "--name", "École")
    unused = installation.key_for_new_person("b@example.com")
    with installation.serving() as server:
        assistant = Assistant(server.url, used["key"])
        generation_id = assistant.start()
        output = assistant.output(generation_id)

    def records():
        return installation.json("key", "list"), installation.run("activity", "export").stdout

    before = records()
    installation.python(BACK_TO_0_1_0)
    assert records() == before
    with installation.serving() as server:
        assistant, admin = Assistant(server.url, used["key"]), Visitor(server.url)
        admin.sign_in("admin@example.com", PASSWORD)
        for query, key in (("q=ÉCOLE", used), ("state=idle", used), ("state=never+used", unused)):
            [box] = admin.get(f"/admin/credentials/?{query}").html.select("[name=selected]")
            assert box["value"] == key["id"]
        assert (assistant.output(generation_id), assistant.credits()) == (output, (4, 0))
