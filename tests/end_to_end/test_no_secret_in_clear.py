"""Real use fills the database, the logs and the exports, and none of them holds a secret."""

import json
import subprocess

from django.apps import apps
from django.conf import settings
from django.db import connection

from studio.activity.models import Call
from studio.generations.models import MediaModel
from tests.support import oauth
from tests.support.assistant import Assistant, http
from tests.support.engines import SECRET, WORKFLOW, OpenAI, status
from tests.support.installation import until
from tests.support.people import PASSWORD
from tests.support.second_factors import add_authenticator_app
from tests.support.web import Visitor, key_in


def everything_stored():
    with connection.cursor() as cursor:
        for model in apps.get_models():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(model._meta.db_table)}")
            yield str(cursor.fetchall())
    for path in [*settings.DATA_DIR.glob("studio.sqlite3*"), *settings.DATA_DIR.glob("throttle*")]:
        # In another process, since closing the file here would drop SQLite's locks on it.
        yield subprocess.check_output(["cat", path]).decode("latin-1")


def test_no_secret_in_clear(server, shared, admin, new_person):
    person = new_person(password=PASSWORD)
    visitor = Visitor(server.url)
    visitor.sign_in(person.email, "a mistyped password")
    visitor.sign_in(person.email, PASSWORD)
    key = key_in(visitor.submit("/keys/new/", name="One", scopes=["read", "generate"]).text)
    page = person.user.credentials.get().get_absolute_url()
    rotated = key_in(visitor.submit(page + "rotate/", overlap_hours=1).text)
    visitor.submit(page + "rename/", name=f"Pasted by mistake {rotated}")
    assistant = Assistant(server.url, rotated)
    link = assistant.wait(assistant.start())["outputUrl"]
    for target in (link, link + "x", f"{server.url}/mcp?key={key}", f"{server.url}/{key}"):
        http.get(target)
    assistant.post(
        "tools/list", headers={"Authorization": rotated, "Origin": f"https://{key}.example"}
    )
    assistant.attempt(key)

    flow = oauth.Flow(person, token_endpoint_auth_method="client_secret_post").approve()
    flow.exchange(client_secret=flow.secret)
    renewed = flow.refresh(client_secret=flow.secret).json()
    totp_secret, shown = add_authenticator_app(person)
    invitation = (
        admin.web.submit("/admin/people/invite/", email=f"new-{person.email}")
        .one("#link")
        .get_text()
    )
    Visitor(server.url).get(invitation)
    admin.web.submit("/admin/credentials/", q=key)

    with OpenAI() as engine:
        engine.script("/v1/", status(400, {"error": {"message": f"Bad key {SECRET}"}}))
        typed = {"id": "leaky", "url": f"{engine.url}/v1", "secret": SECRET}
        sent = admin.web.fill("/admin/models/new/openai/", **typed)
        Visitor(server.url).post(*sent)
        admin.web.submit("/admin/models/new/openai/", **typed)
        assistant.start("leaky", wait=True)
        admin.web.submit(
            "/admin/models/new/comfyui/",
            id="graph",
            url=engine.url,
            files={"workflow": ("w.json", json.dumps(WORKFLOW))},
        )
    http.post(f"{server.url}/leaked", json={"keys": [key]})
    admin.web.submit(page + "revoke/", reason=f"Found {rotated}")
    until(Call.objects.filter(credential_id=page.split("/")[2]).exists)

    secrets = [
        *(PASSWORD, "a mistyped password", key, rotated, visitor.http.cookies["studio_session"]),
        *(
            link.rpartition(".")[2],
            invitation.rpartition(":")[2],
            flow.secret,
            flow.returned["code"],
        ),
        *(
            pair[kind]
            for pair in (flow.tokens, renewed)
            for kind in ("access_token", "refresh_token")
        ),
        *(totp_secret, SECRET, "key-inside-the-workflow"),
    ]
    exports = [
        shared.run("activity", "export", "--format", kind).stdout for kind in ("csv", "jsonl")
    ]
    kept = "".join([*everything_stored(), *exports, server.log])
    assert (
        MediaModel.objects.filter(pk__in=["leaky", "graph"]).delete()[1]["generations.MediaModel"]
        == 2
    )
    assert person.email in kept and shown.status == 200
    assert [secret for secret in secrets if secret in kept] == []
