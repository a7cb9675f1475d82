"""Every form, double-clicked in a browser."""

from urllib.parse import urljoin

import pytest
from playwright.sync_api import Error, expect

from studio.activity.models import Event
from studio.generations.models import Generation
from tests.support.browser import fill_in, slow_down
from tests.support.every_form import ONLY_THE_SESSION, PREPARE, traces
from tests.support.installation import until
from tests.support.web import MAIN_FORM

pytestmark = [
    pytest.mark.usefixtures("policy", "only_the_built_in_models_remain"),
    pytest.mark.slow,
]


@pytest.mark.parametrize("route", PREPARE)
def test_a_double_click_in_a_browser_on_a_slow_link(new_person, new_tab, route):
    scene = PREPARE[route](new_person)
    tab = new_tab(None if scene.visitor else scene.person)
    if scene.visitor and (session := scene.visitor.http.cookies.get("studio_session")):
        tab.context.add_cookies(
            [{"name": "studio_session", "value": session, "url": scene.person.url}]
        )
    page = scene.web.get(scene.path)
    tab.goto(urljoin(scene.person.url, scene.path))
    form = tab.locator(MAIN_FORM).first
    slow_down(tab)
    if page.html.select("form#form > h1") and not scene.files:
        tab.evaluate("path => htmx.ajax('GET', path, '#modal')", scene.path)
        form = tab.locator("dialog[open] form")
    typed = {name: value for name, value in scene.good.items() if name not in ("allow", "answer")}
    # The scopes go last, so that the preview which shows their tools has all the rest too.
    fill_in(form, dict(sorted(typed.items(), key=lambda field: field[0] == "scopes")))
    for name, (filename, content) in (scene.files or {}).items():
        upload = {"name": filename, "mimeType": "image/png", "buffer": content}
        form.locator(f"[name={name}]").set_input_files(upload)
    if "scopes" in typed:
        expect(tab.get_by_text("these 5 tools")).to_be_visible()
    before, sent = traces(scene), form.element_handle()
    own = form.locator("button:not([type=button])")
    button = own.first if own.count() else tab.locator("button[form=form]").first
    button.dblclick(delay=40)
    until_replaced(tab, sent)
    expect(tab.locator("#problems, .notice[role=alert], dialog[open]")).to_have_count(0)
    changed = before ^ traces(scene)
    assert changed or route in ONLY_THE_SESSION
    actions = Event.objects.filter(
        pk__in=[t[0] for t in changed if isinstance(t[0], int) and len(t) == 1]
    )
    assert actions.values("action", "subject").distinct().count() == actions.count()
    assert Generation.objects.filter(owner=scene.person.user).count() <= 1
    assert bool(tab.get_by_role("heading", name="Sign in", exact=True).count()) == (
        route == "account_logout"
    )


def until_replaced(tab, form):
    """Waits until the page that held the form has given way to another."""

    def gone():
        try:
            return not form.evaluate("form => form.isConnected")
        except Error:
            return True

    until(gone)
    tab.wait_for_load_state()
