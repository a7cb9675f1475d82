"""Generations in the dashboard."""

import io
import wave

from playwright.sync_api import expect

from studio.generations.models import Generation, MediaModel
from tests.support.engines import OpenAI, status
from tests.support.pictures import opened, picture


def test_work_appears_and_finishes_without_a_reload(person, new_tab):
    assistant, tab = person.key(name="My laptop"), new_tab(person)
    tab.goto("/generations/")
    finishing, doomed = (
        tab.locator(f"#generation-{assistant.reserve()['generationId']}") for _ in range(2)
    )
    expect(finishing).to_contain_text("1 credit held")
    expect(tab.get_by_text("Nothing here yet")).to_be_hidden()
    assistant.upload(finishing.get_attribute("id").removeprefix("generation-"), picture())
    expect(finishing.locator("img")).to_have_js_property("naturalWidth", 8)
    expect(finishing).to_contain_text("My laptop")
    doomed.get_by_role("button", name="Cancel").click()
    tab.get_by_role("button", name="Cancel it").click()
    expect(tab.locator("h1")).to_contain_text("Cancelled")
    assert assistant.credits() == (99, 0)


def test_audio_can_be_sought(person, assistant, new_tab):
    with wave.open(sound := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 22050, 0, "NONE", ""))
        file.writeframes(bytes(2 * 22050 * 120))
    with OpenAI() as engine:
        engine.script("/v1/", status(200, sound.getvalue()))
        model = engine.add_model(output="audio")
        assistant.wait(assistant.start(model))
    MediaModel.objects.filter(pk=model).delete()
    tab = new_tab(person)
    tab.goto("/generations/")
    player = tab.locator("audio")
    expect(player).to_have_js_property("duration", 120)
    seek = "player => new Promise(done => { player.onseeked = () => done(player.currentTime); player.currentTime = 100 })"
    assert player.evaluate(seek) == 100


def test_after_a_price_rise_the_form_shows_it_and_keeps_the_image(person, assistant, new_tab):
    tab = new_tab(person)
    with OpenAI() as engine:
        model = MediaModel.objects.filter(pk=engine.add_model(needs_input=True))
        tab.goto(f"/generations/new/?model={model.get().pk}")
        tab.get_by_label("Prompt").fill("Brighter")
        photo = {"name": "a.png", "mimeType": "image/png", "buffer": picture()}
        tab.get_by_label("Image", exact=True).set_input_files(photo)
        model.update(credits=8)
        tab.get_by_role("button", name="Generate for 3 credits").click()
        expect(tab.locator("#problems")).to_contain_text("now costs 8 credits")
        assert assistant.credits() == (100, 0)
        tab.get_by_role("button", name="Generate for 8 credits").click()
        expect(tab.get_by_alt_text("The output")).to_be_visible()
    model.delete()
    assert assistant.credits() == (92, 0)


def test_a_photo_over_the_limit(person, assistant, new_tab, tmp_path):
    huge, tab = bytes(27 * 2**20), new_tab(person)
    (tmp_path / "a.jpg").write_bytes(huge)
    for path in ("/generations/new/?model=image-vectorize", assistant.reserve()["uploadUrl"]):
        tab.goto(path)
        tab.set_input_files("#id_image", tmp_path / "a.jpg")
        assert "over 25 MiB" in tab.locator("#id_image").evaluate("box => box.validationMessage")
        page = person.web.submit(path, files={"image": ("a.jpg", huge)})
        assert (page.status, page.one("h1").get_text()) == (413, "That file is too large")


def test_cancel_is_withdrawn_once_the_engine_cannot_stop(person, assistant, new_tab):
    generation_id, tab = assistant.reserve()["generationId"], new_tab(person)
    for path in ("/generations/", f"/generations/{generation_id}/"):
        Generation.objects.filter(pk=generation_id).update(unstoppable=False)
        tab.goto(path)
        expect(tab.get_by_role("button", name="Cancel")).to_be_visible()
        Generation.objects.filter(pk=generation_id).update(unstoppable=True)
        expect(tab.get_by_text("cannot be stopped")).to_be_visible()
        expect(tab.get_by_role("button", name="Cancel")).to_have_count(0)
    assert "Too late" in person.web.get(f"/generations/{generation_id}/cancel/", True).text


def test_deleting_keeps_the_filters_and_leaves_no_dead_link(person, assistant, new_tab):
    deleted, tab = assistant.start(wait=True), new_tab(person)
    other_tab = person.web.get(f"/generations/{deleted}/delete/")
    tab.goto("/generations/?status=completed&model=qr-code")
    tab.get_by_alt_text("Output of qr-code").click()
    tab.get_by_role("button", name="Delete").click()
    tab.get_by_role("dialog").get_by_role("button", name="Delete").click()
    tab.wait_for_url("**/generations/?status=completed&model=qr-code")
    ledger = person.web.get("/credits/")
    assert "qr-code (deleted)" in ledger.text and deleted not in ledger.response.text
    assert "deleted already" in person.web.submit(other_tab).text


def test_black_on_transparent_shows_in_the_dark(person, assistant, new_tab):
    dot = '<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64"><circle cx="32" cy="32" r="9"/></svg>'
    drawn, tab = assistant.start("svg-render", dot, wait=True), new_tab(person, color_scheme="dark")
    for path in ("/generations/", f"/generations/{drawn}/"):
        tab.goto(path)
        expect(tab.locator(".frame img")).to_have_js_property("naturalWidth", 64)
        shot = opened(tab.locator(".frame img").screenshot()).convert("L")
        assert shot.getpixel((32, 32)) == 0 and shot.getpixel((4, 4)) > 150
