"""How long single things take."""

import io
import json
import os
import random
import statistics
import time
import uuid
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import segno
from PIL import Image

from tests.bench.stage import heading, median_ms, milliseconds, row
from tests.support.assistant import Assistant, http
from tests.support.installation import Installation
from tests.support.pictures import SVG, encoded, picture
from tests.support.svg_cases import CASES
from tests.support.web import Visitor

PASSWORD = "a long test password"
# The example pair of RFC 7636.
PKCE = SimpleNamespace(
    verifier="dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk",
    challenge="E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM",
)


# Times each stage of one job in a single process, and counts its queries.
STAGES = """
import json, statistics, time
from django.db import connection
from studio.credentials.models import Credential
from studio.credentials.principal import current_principal
from studio.generations import catalog, claims, create, runner
from studio.generations.specs import Order
credential = Credential.objects.get(pk={credential!r})
buyer, samples, queries = create.Buyer(current_principal(credential.pk)), [], []
def timed(step):
    began = time.perf_counter()
    return step(), (time.perf_counter() - began) * 1000
def count(execute, *query):
    result, taken = timed(lambda: execute(*query))
    queries[-1].append(taken)
    return result
with connection.execute_wrapper(count):
    for _ in range(41):
        queries.append([])
        _, ordered = timed(lambda: create.start(buyer, catalog.find("qr-code"), Order("hello")))
        claim, claimed = timed(lambda: claims.claim("qr-code", lambda model: 1))
        samples.append([ordered, claimed, timed(lambda: runner._run(*claim))[1], sum(queries[-1]), len(queries[-1])])
print(json.dumps([statistics.median(column) for column in zip(*samples)]))
"""


def job_stages(stage):
    heading(
        "Median, ms",
        "Ordering",
        "Claiming",
        "Running, storing and settling",
        "Of all that, in SQL",
        "Queries",
    )
    for postgres in (False, True):
        installation = stage.installation(postgres=postgres)
        figures = json.loads(
            installation.python(STAGES.format(credential=installation.seeded["credential"]))
        )
        row("PostgreSQL" if postgres else "SQLite", *figures)


def _draw_code():
    segno.make_qr("hello").save(io.BytesIO(), kind="png", scale=17)


def job_latency(stage):
    heading(
        "Median, ms",
        "Bare Celery round trip",
        "The model",
        "Allowed",
        "generate to finished",
        "…and heard by the client",
    )
    # At random moments, or they would fall in step with the embedded broker's polling.
    pauses = [random.uniform(0.05, 0.15) for _ in range(200)]
    model = statistics.median(time.sleep(pause) or milliseconds(_draw_code) for pause in pauses)
    for postgres in (False, True):
        installation = stage.installation(postgres=postgres)
        bare = statistics.median(
            json.loads(
                installation.python(
                    f"from tests.bench.bare_celery import round_trips; print(round_trips({pauses}))"
                )
            )
        )
        with installation.serving() as server:
            assistant = Assistant(server.url, installation.seeded["key"])
            assistant.start(wait=True)
            heard = [
                time.sleep(pause)
                or milliseconds(lambda assistant=assistant: assistant.start(wait=True))
                for pause in pauses
            ]
        finished = installation.python(
            "from studio.generations.models import Generation\n"
            f"newest = Generation.objects.order_by('-created_at')[:{len(pauses)}]\n"
            "print([(g.finished_at - g.created_at).total_seconds() * 1000 for g in newest])"
        )
        row(
            "Redis" if postgres else "Embedded",
            bare,
            model,
            "No target" if postgres else 2 * bare + model,
            statistics.median(json.loads(finished)),
            statistics.median(heard),
        )


def register_client(url):
    document = {"redirect_uris": ["https://a.example/"], "token_endpoint_auth_method": "none"}
    reply = http.post(f"{url}/register", json=document).raise_for_status()
    return {"client_id": reply.json()["client_id"]}


def consent_query(client):
    challenge = {"code_challenge": PKCE.challenge, "code_challenge_method": "S256"}
    return client | challenge | {"response_type": "code"}


def _oauth_steps(visitor, url):
    row("Registering a client", median_ms(lambda: register_client(url)))
    client = register_client(url)
    query = consent_query(client)
    row(
        "The consent page",
        median_ms(lambda: visitor.http.get("/authorize", params=query).raise_for_status()),
    )
    location = visitor.submit(
        visitor.get("/authorize", params=query), follow=False, allow=""
    ).location
    form = {
        "grant_type": "authorization_code",
        "code": dict(parse_qsl(urlsplit(location).query))["code"],
        "code_verifier": PKCE.verifier,
    }
    tokens = http.post(f"{url}/token", data=client | form).json()

    def refresh():
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        tokens.update(http.post(f"{url}/token", data=client | form).raise_for_status().json())

    row("A token refresh", median_ms(refresh))


def _media_steps(assistant):
    def upload():
        reserved = assistant.reserve(format="png")
        link = reserved["uploadUrl"]
        taken = milliseconds(lambda: http.put(link, content=picture()).raise_for_status())
        assistant.wait(reserved["generationId"])
        return taken

    def to_the_end(*order):
        return lambda: milliseconds(lambda: assistant.start(*order, wait=True))

    small_steps = {
        "qr-code, to the end": to_the_end("qr-code", "https://example.com"),
        "svg-render of one shape, to the end": to_the_end("svg-render", SVG),
        "svg-render of a diagram with HTML labels": to_the_end(
            "svg-render", CASES["mermaid-labels"]
        ),
        "Uploading a tiny PNG": upload,
    }
    # In turn, so that a slow minute of the machine falls on all alike.
    rounds = [[step() for step in small_steps.values()] for _ in range(21)]
    for label, taken in zip(small_steps, zip(*rounds, strict=True), strict=True):
        row(label, statistics.median(taken))
    noise = Image.frombytes("RGB", (2940, 2940), os.urandom(2940 * 2940 * 3))
    photo = encoded(Image.radial_gradient("L").resize((4000, 3000)).convert("RGB"), "JPEG")
    for label, image in (
        ("a 12-megapixel JPEG", photo),
        ("a 25 MiB PNG", encoded(noise, compress_level=0)),
    ):
        reserved = [assistant.reserve(format="png") for _ in range(3)]
        taken = []
        for each in reserved:
            taken.append(
                milliseconds(
                    lambda each=each, image=image: http.put(
                        each["uploadUrl"], content=image
                    ).raise_for_status()
                )
            )
            link = assistant.wait(each["generationId"])["outputUrl"]
        row(f"Uploading {label}", statistics.median(taken))
    row("Downloading 25 MiB", median_ms(lambda: http.get(link).raise_for_status(), 7))


def everything_else(stage):
    installation = stage.installation()
    heading("Median", "ms")
    with installation.serving() as server:
        visitors = [Visitor(server.url) for _ in range(6)]
        signing_in = iter(visitors)
        row(
            "Signing in",
            median_ms(lambda: next(signing_in).sign_in("admin@example.com", PASSWORD), 5),
        )
        headers = {"X-CSRFToken": visitors[0].http.cookies["studio_csrf"]}
        ticked = {"scopes": ["models", "read"]}
        row(
            "The live preview",
            median_ms(
                lambda: (
                    visitors[0]
                    .http.post("/keys/new/", data=ticked, headers=headers | {"X-Preview": "1"})
                    .raise_for_status()
                )
            ),
        )
        _oauth_steps(visitors[0], server.url)
        _media_steps(Assistant(server.url, installation.seeded["key"]))

    def start_up(starting):
        began = time.perf_counter()
        with starting.serving():
            return (time.perf_counter() - began) * 1000

    row("Starting `serve`", statistics.median(start_up(installation) for _ in range(3)))
    row(
        "…for the first time",
        statistics.median(
            start_up(Installation(stage.folder / uuid.uuid4().hex, embedded=True)) for _ in range(3)
        ),
    )
