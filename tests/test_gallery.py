"""Generations in the dashboard."""

import io
import wave
from datetime import timedelta

from django.core.files.storage import default_storage
from django.utils import timezone
from playwright.sync_api import expect

from studio.generations import sweep
from studio.generations.models import Generation, MediaModel
from tests.support.assistant import http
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


def test_trying_a_model_by_hand_charges_once(person, assistant):
    form = person.web.get("/generations/new/?model=image-resize")
    files = {"image": ("a.png", picture())}
    assert "from 1 to" in person.web.submit(form, files=files, option_width=0).error_beside(
        "option_width"
    )
    pages = {
        str(person.web.submit(form, files=files, option_width=16).response.url) for _ in range(2)
    }
    [generation] = Generation.objects.filter(owner=person.user)
    assert pages == {person.url + generation.get_absolute_url()}
    assistant.wait(str(generation.pk))
    download = person.web.http.get(generation.get_absolute_url() + "output/?download")
    assert (
        opened(download.content).size == (16, 8)
        and "attachment" in download.headers["content-disposition"]
    )
    assert assistant.credits() == (99, 0)


def test_nobody_generates_by_hand_above_their_ceiling(new_person):
    reader = new_person(ceiling=("read",))
    assert "not allowed" in reader.web.post("/generations/new/?model=qr-code", {"prompt": "x"}).text


def test_filters(person, assistant):
    other = person.key()
    done, reserved = assistant.start(wait=True), other.reserve()["generationId"]

    def shown(query):
        return [
            card["id"].removeprefix("generation-")
            for card in person.web.get(f"/generations/?{query}").html.select(".work")
        ]

    assert shown("") == [reserved, done]
    assert shown("status=completed") == shown("model=qr-code") == [done]
    assert shown(f"credential={other.credential.pk}") == [reserved]
    assert shown("credential=by-hand") == []


def test_deleting_removes_the_files_the_prompt_and_the_links(person, assistant):
    done = assistant.wait(assistant.start(prompt="private"))
    row = Generation.objects.filter(pk=done["generationId"])
    stored = row.values_list("output_file", "preview_file").get()
    person.web.submit(f"/generations/{done['generationId']}/delete/")
    assert not any(map(default_storage.exists, stored)) and row.get().prompt == ""
    assert http.get(done["outputUrl"]).status_code == 404
    assert assistant.call("list_generations")["generations"] == []
    person.assert_ledger_adds_up()


def test_retention_keeps_outputs_unless_told(assistant, admin, policy):
    generation_id = assistant.reserve()["generationId"]
    assistant.upload(generation_id, picture(), wait=True)
    row = Generation.objects.filter(pk=generation_id)
    stored = row.values_list("input_file", "output_file").get()
    row.update(finished_at=timezone.now() - timedelta(days=400))
    sweep.apply_retention()
    assert list(map(default_storage.exists, stored)) == [False, True]
    asked = admin.web.submit("/admin/settings/", keep_outputs_days=365)
    assert "Delete 1 output?" in asked.text
    admin.web.submit(asked, confirmed="")
    sweep.apply_retention()
    assert not default_storage.exists(stored[1])
    assert "retention" in assistant.error("download_output", generationId=generation_id)
