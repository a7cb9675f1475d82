"""Every page, empty and full, light and dark, narrow and wide: accessible and never overflowing.

Set SCREENSHOTS to a folder to keep a picture of each.
"""

import re

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from studio.accounts.permissions import COMMAND_LINE
from studio.credentials.models import PausedBy
from studio.flows import api_tokens, membership, pausing, people, teams
from studio.generations import fonts
from studio.generations.models import EngineHealth, MediaModel
from studio.notifications import destinations
from tests.support import oauth
from tests.support.approvals import answer, ask
from tests.support.browser import fill_in
from tests.support.design import Inspector
from tests.support.engines import ComfyUI, OpenAI, status
from tests.support.every_form import unique
from tests.support.hosted_engines import Fal
from tests.support.installation import until
from tests.support.notices import Receiver
from tests.support.people import PASSWORD
from tests.support.pictures import picture
from tests.support.second_factors import add_authenticator_app
from tests.support.servers import on_a_thread
from tests.support.svg_cases import font_file
from tests.support.web import key_in

pytestmark = pytest.mark.slow

LONG = "Averylongnamewithoutanyspaces" * 2 + " and then some more words to go with it"
LIGHTHOUSE = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="480"><rect width="640" height="480" fill="#16264a"/>'
    '<path d="M320 130 0 40v180zM320 130l320-90v180z" fill="#ffe9a3" opacity=".35"/><path d="M285 420l15-270h40l15 270z" fill="#f4f1ea"/>'
    '<path d="M292 300h56l3 50h-62zM297 200h46l3 50h-52z" fill="#d6453d"/><circle cx="320" cy="130" r="24" fill="#ffd65a"/>'
    '<path d="M0 420q160-40 320 0t320 0v60H0z" fill="#0c1630"/></svg>'
)
LISTS = [
    "/",
    "/keys/",
    "/connections/",
    "/generations/",
    "/credits/",
    "/activity/",
    "/notices/",
    "/approvals/",
]


@pytest.fixture(scope="module")
def pages(new_person):
    """Who opens each page, and its path, by a name for its picture."""
    newcomer, admin = new_person(credits=0), new_person(admin=True, password=PASSWORD)
    key = admin.key(name="Claude Code on my laptop", budget=50, rate_limit=None)
    long_key = admin.key(
        "read", name=LONG, days=3, addresses=("192.0.2.0/24", "2001:db8::/32"), models=("qr-code",)
    )
    revoked = admin.key("models", name="Old script")
    admin.web.submit(revoked.page + "revoke/")
    admin.web.submit(long_key.page + "rotate/", overlap_hours=24)
    paused = admin.key(name="Nightly report")
    pausing.pause(COMMAND_LINE, [paused.credential.pk], PausedBy.ADMIN, "Calls from a new address")
    secured = new_person()
    add_authenticator_app(secured)
    leaked = admin.key(name="Deploy script")
    admin.web.submit(
        "/leaked", text=key_in(admin.web.submit(leaked.page + "rotate/", overlap_hours=24).text)
    )
    limited = oauth.connect(admin, "read", budget=20)
    admin.web.submit(limited.assistant.page + "narrow/", addresses="192.0.2.0/24", days=30)
    connection = oauth.connect(admin, "models read")
    long_client = oauth.Flow(admin, client_name=LONG).approve()
    connection.assistant.tools(), connection.assistant.attempt("generate")
    with OpenAI() as engine, ComfyUI() as comfy:
        engine.script("/v1/", status(402, {"error": {"message": "Add credit to go on."}}))
        paid, workflow = engine.add_model(name=LONG), comfy.add_model(name="Product shots")
        failed = key.start(paid, LONG, wait=True)
    key.start("qr-code", "https://example.com/menu", wait=True)
    key.upload(key.start("image-vectorize", ""), picture(), wait=True)
    reserved, drawn = key.reserve(), key.start("svg-render", LIGHTHOUSE, wait=True)
    key.tools()
    for family in ("Brand Sans", LONG[:60]):
        fonts.add(COMMAND_LINE, font_file(renamed=family))
    until(lambda: admin.web.get(key.page).html.select("#advice"))
    paths = [
        *LISTS,
        *("/keys/new/?scopes=generate", "/connect/", "/preview/matrix/", "/preview/compare/"),
        "/preview/?scopes=models&scopes=read&narrow_scope=*:read,generaton",
        *(
            "/generations/new/",
            "/activity/?show=changes",
            "/accounts/2fa/",
            "/accounts/2fa/totp/activate/",
        ),
        *(
            "/accounts/password/change/",
            "/accounts/reauthenticate/",
            "/admin/",
            "/admin/credentials/",
        ),
        *("/admin/people/", "/admin/clients/", "/admin/models/", "/admin/models/new/openai/"),
        *("/admin/activity/", "/admin/settings/", "/admin/people/invite/", "/nowhere"),
        "/admin/servers/",
    ]
    named = {
        "key": key.page,
        "key-long": long_key.page,
        "key-revoked": revoked.page,
        "key-paused": paused.page,
        "key-resume": paused.page + "resume/",
        "admin-pause": "/admin/credentials/pause/?which=matching&q=laptop",
        "admin-model-failing": f"/admin/model/{paid}/",
        "sign-out": "/accounts/logout/?next=/keys/new/",
        "key-narrow": long_key.page + "narrow/",
        "connection": connection.assistant.page,
        "consent": oauth.Flow(admin, connection.client_id).path(),
        "consent-long": long_client.path(),
        "consent-limited": oauth.Flow(admin, limited.client_id).path(scope="generate"),
        "key-leaked": leaked.page,
        "key-narrow-to-use": key.page + "narrow-to-use/",
        "admin-revoke": "/admin/credentials/revoke/?which=matching&q=laptop&state=active",
        "admin-search": f"/admin/credentials/?q={admin.email[:5]}",
        "generation": f"/generations/{drawn}/",
        "generation-failed": f"/generations/{failed}/",
        "admin-person": f"/admin/people/{admin.user.pk}/",
        "admin-fonts": "/admin/fonts/",
        "admin-model": f"/admin/model/{workflow}/",
    }

    team = teams.create(
        COMMAND_LINE, unique("Design "), {"allowance": 50, "models": ["qr-code"]}, monthly_cap=20
    )
    lead = new_person(team=team).made_lead()
    member = new_person(team=team).change(ends_at=membership.parse_end("2999-03-31"))
    bot = people.create_service(COMMAND_LINE, unique("release-bot-"), team=team)
    for someone in (lead, member, member):
        (team_key := someone.key(name="Cursor", rate_limit=None)).start(wait=True)
    api_tokens.issue(COMMAND_LINE, admin.user, "Terraform")
    named |= {
        "admin-teams": "/admin/teams/",
        "admin-team": f"/teams/{team.pk}/",
        "admin-team-edit": f"/admin/teams/{team.pk}/",
        "admin-member": f"/admin/people/{member.user.pk}/",
        "admin-member-rules": f"/admin/people/{member.user.pk}/rules/",
        "admin-service": f"/admin/people/{bot.pk}/",
        "admin-tokens": "/admin/settings/tokens/",
        "spending": f"/credits/spending/?whose=team-{team.pk}&by=credential",
    }

    asking = admin.key(
        name="Cursor at work", rate_limit=None, ask_first=("download_output",), ask_above=0
    )
    denied = ask(asking, "generate", modelId="qr-code", prompt="https://example.com")
    answer(admin, denied, "deny", reason="Use the short link")
    pending = ask(
        asking,
        "generate",
        modelId="qr-code",
        prompt=f"{LONG}\u200b\n\n\u202eend",
        maxCredits=5,
    )
    ask(asking, "download_output", generationId=drawn)
    with Receiver() as receiver:
        hook = destinations.add(COMMAND_LINE, destinations.read_address(receiver.url), team=team)
        receiver.script("/", status(404, {}))
        for _ in range(2):
            on_a_thread(lambda: destinations.send_test(COMMAND_LINE, hook, wait=True))
    EngineHealth.objects.filter(pk=workflow).update(
        down_since=timezone.now(), cause="It cannot be reached (ConnectError)."
    )
    named |= {
        "key-asking": asking.page,
        "key-asking-narrow": asking.page + "narrow/",
        "approval": pending.get_absolute_url(),
        "approval-denied": denied.get_absolute_url(),
        "admin-destinations": "/admin/settings/destinations/",
        "admin-destination": hook.get_absolute_url(),
        "admin-destination-change": hook.get_absolute_url() + "change/",
        "admin-destination-new": "/admin/settings/destinations/new/",
        "api-reference": "/api/v1/docs",
    }

    with Fal() as fal:
        fal.most_delivered, hosted = (
            3,
            fal.add_model(name="Painter", options={"enhance": ["<boolean>"]}),
        )
        foxes = key.start(hosted, "a fox", count=4, title="Fox logo", inputs=[drawn], wait=True)
        awaiting = key.call("generate", modelId=hosted, prompt="a hat", inputs=["upload"] * 4)
    named |= {
        "generation-several": f"/generations/{foxes}/",
        "generation-again": f"/generations/new/?from={foxes}",
        "admin-model-hosted": f"/admin/model/{hosted}/",
    }

    def name_of(path):
        return re.sub(r"\W+", "-", path)[:28].strip("-") or "overview"

    yield {
        **{f"empty-{name_of(path)}": (newcomer, path) for path in LISTS},
        **{name_of(path): (admin, path) for path in paths},
        **{name: (admin, path) for name, path in named.items()},
        **{name_of(path): (None, admin.url + path) for path in ("/accounts/login/", "/leaked")},
        "lead-team": (lead, f"/teams/{team.pk}/"),
        "lead-key": (lead, team_key.page),
        "recovery-codes": (secured, "/accounts/2fa/recovery-codes/"),
        "upload": (None, reserved["uploadUrl"]),
        "upload-several": (None, awaiting["uploadUrl"]),
    }
    MediaModel.objects.filter(pk__in=[paid, workflow, hosted]).delete()


@pytest.mark.parametrize(
    ("scheme", "width"), [("light", 1440), ("dark", 1440), ("light", 375), ("dark", 375)]
)
def test_every_page(pages, new_tab, node_modules, scheme, width):
    # The four rounds can outlast a recent sign-in.
    admin, key_page = pages["key-long"]
    admin.web.adopt_session(admin.user, signed_in_at=2**40)
    inspector = Inspector(new_tab, node_modules, scheme, width)
    inspect = inspector.inspect
    for name, (someone, path) in pages.items():
        inspector.visit(someone, path, name)

    tab = inspector.tab_of(admin)
    tab.goto(key_page)
    tab.get_by_role("button", name="Revoke").click()
    expect(tab.get_by_role("dialog")).to_be_visible()
    inspect(tab, "dialog")
    tab.goto(f"/admin/people/{admin.user.pk}/")
    tab.get_by_role("button", name="Correct the balance").click()
    tab.get_by_label("Credits to take back").fill("5000")
    tab.get_by_role("button", name="Take back").click()
    expect(tab.locator("#problems")).to_be_visible()
    inspect(tab, "dialog-refused")
    tab.goto(pages["admin-model"][1])
    for name, size in (("form-refused", "large"), ("form-warned", "")):
        fill_in(tab, {"url": "https://elsewhere.example", "sizes": size})
        with tab.expect_navigation():
            tab.get_by_role("button", name="Save", exact=True).click()
        inspect(tab, name)
    tab.goto("/keys/new/?name=Shown+once&scopes=read")
    tab.get_by_role("button", name="Create key").click()
    expect(tab.locator("#key")).to_be_visible()
    inspect(tab, "key-reveal")
    assert inspector.faults == []


def test_the_main_walk_by_keyboard(person, new_tab):
    tab = new_tab(person)

    def press_on(label, key="Enter"):
        focused = "(document.activeElement.labels?.[0] ?? document.activeElement).innerText.trim()"
        for _ in range(60):
            tab.keyboard.press("Tab")
            if tab.evaluate(
                f"document.activeElement !== document.body && {focused}.startsWith({label!r})"
            ):
                return tab.keyboard.press(key)
        raise AssertionError(f"Tab never reaches {label}")

    tab.goto("/")
    with tab.expect_navigation():
        press_on("New key")
    press_on("Name", "K")
    press_on("read", "Space")
    expect(tab.get_by_text("these 5 tools")).to_be_visible()
    press_on("Create key")
    expect(tab.locator("#key")).to_be_visible()
    press_on("Claude Code", "ArrowRight")
    expect(tab.locator('[data-client="Claude Desktop"]')).to_be_visible()
    with tab.expect_navigation():
        press_on("Done")
    press_on("Revoke")
    expect(tab.get_by_role("dialog")).to_be_visible()
    press_on("Revoke key")
    expect(tab.get_by_text("Revoked “K”")).to_be_visible()


def test_the_menu_on_a_phone(person, new_tab):
    tab = new_tab(person, viewport={"width": 375, "height": 700})
    tab.goto("/")
    expect(tab.get_by_role("link", name="Preview")).to_be_hidden()
    tab.get_by_role("button", name="Menu").click()
    tab.get_by_role("link", name="Preview").click()
    tab.get_by_label("X-MCP-Tools").fill("list_models, nope")
    expect(tab.get_by_text("this 1 tool")).to_be_visible()
    expect(tab.locator("#ignored")).to_contain_text("nope")
    tab.reload()
    expect(tab.get_by_text("this 1 tool")).to_be_visible()
