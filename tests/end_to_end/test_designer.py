"""A designer's work through the official client and Chromium, and hosted jobs through a crash."""

import re
import zipfile

import pytest
import zxingcpp
from playwright.sync_api import expect

from studio.generations.models import MediaModel
from tests.support.assistant import Assistant, http, official_client, run
from tests.support.browser import fill_in
from tests.support.engines import SECRET, variations
from tests.support.hosted_engines import Fal, Replicate
from tests.support.installation import until
from tests.support.pictures import opened, picture


async def a_days_work(assistant, mode):
    """Takes each model, name and spelling from what the server says of itself."""
    async with official_client(assistant.url, mode, headers=assistant.headers) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.structured_content, result.content[1:]

        [generate] = [each for each in (await client.list_tools()).tools if each.name == "generate"]
        assert "ID:2" in generate.input_schema["properties"]["inputs"]["description"]
        models = (await call("list_models"))[0]["models"]
        painter = next(each for each in models if each["maxCount"] >= 4)
        renderer = next(each for each in models if "SVG" in each["prompt"] and each["inputs"])
        order = {"modelId": painter["id"], "wait": True}
        foxes, previews = await call("generate", **order, prompt="a fox", count=4)
        assert len(previews) == len(foxes["outputs"]) == 4
        fox = foxes["generationId"]
        sources = {"image": f"{fox}:2", "mask": "upload", "references": f"{fox}:4"}
        given = [sources[each["name"]] for each in painter["inputs"]]
        edit, _ = await call("generate", **order, prompt="with a hat", inputs=given)
        http.put(edit["uploadUrl"], content=picture()).raise_for_status()
        await call("wait_generation", generationId=edit["generationId"])
        code, _ = await call(
            "generate", modelId="qr-code", prompt="https://example.com/fair", wait=True
        )
        [placed] = set(re.findall(r'href="(\w+):1"', str(renderer)))
        drawing = (
            '<svg xmlns="http://www.w3.org/2000/svg" width="600" height="300">'
            f'<image href="{placed}:1" width="300" height="300"/>'
            f'<image href="{placed}:2" x="300" width="300" height="300"/></svg>'
        )
        parts = [edit["generationId"], code["generationId"]]
        await call(
            "generate",
            modelId=renderer["id"],
            prompt=drawing,
            inputs=parts,
            title="Spring fair poster",
            wait=True,
        )
        [found] = (await call("list_generations", query="spring poster"))[0]["generations"]
        return found


@pytest.mark.parametrize(("kind", "mode"), [(Fal, "auto"), (Replicate, "legacy")])
def test_from_variations_to_a_poster_that_is_found_again(person, assistant, kind, mode):
    with kind() as service:
        model = service.add_model()
        found = run(a_days_work(assistant, mode))
    MediaModel.objects.filter(pk=model).delete()
    poster = opened(assistant.output(found["generationId"])).convert("RGB")
    assert [code.text for code in zxingcpp.read_barcodes(poster)] == ["https://example.com/fair"]
    assert poster.getpixel((poster.width // 10, poster.height // 2)) == (255, 0, 0)
    assert "Spring fair poster" in person.web.get(found["pageUrl"]).text
    person.assert_ledger_adds_up()


def test_adding_a_hosted_model_ordering_and_downloading_in_a_browser(admin, new_tab):
    tab = new_tab(admin)
    with Fal() as service:
        tab.goto("/admin/models/new/fal/")
        fill_in(
            tab,
            {"id": "painter", "url": service.url, "secret": SECRET, "remote_model": service.name},
        )
        tab.get_by_role("button", name="Read its inputs").click()
        expect(tab.locator("#schema.htmx-request")).to_have_count(0)
        tab.get_by_label("enhance", exact=True).check()
        tab.get_by_role("button", name="Add model").click()
        expect(tab.get_by_text("Saved painter.")).to_be_visible()
        tab.goto("/generations/new/?model=painter")
        fill_in(
            tab.locator("#form"),
            {"prompt": "a fox", "count": 2, "option_enhance": "true", "title": "Fox"},
        )
        files = [
            {"name": "a.png", "mimeType": "image/png", "buffer": each} for each in variations(2)
        ]
        tab.get_by_label("References").set_input_files(files)
        tab.get_by_role("button", name="Generate").click()
        expect(tab.get_by_role("link", name="Download all 2")).to_be_visible()
        assert service.sent["enhance"] is True and len(service.sent["reference_image_urls"]) == 2
    MediaModel.objects.filter(pk="painter").delete()
    tab.get_by_role("button", name="Rename").click()
    tab.get_by_role("dialog").get_by_label("Title").fill("Red fox")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_role("heading", name="Red fox")).to_be_visible()
    tab.goto("/generations/")
    tab.get_by_label("Search").fill("red")
    with tab.expect_navigation():
        tab.get_by_role("button", name="Search").click()
    download = tab.get_by_role("button", name="Download the selected")
    expect(download).to_be_hidden()
    tab.get_by_label("Select Red fox").check()
    with tab.expect_download() as saved:
        download.click()
    with zipfile.ZipFile(saved.value.path()) as archive:
        assert archive.namelist() == ["red-fox-1.png", "red-fox-2.png"]


def test_hosted_jobs_outlive_a_kill_and_are_sent_once(installation):
    installation.settings["ENGINE_SECRET"] = SECRET
    key = installation.key_for_new_person()["key"]
    with Fal() as fal, Replicate() as replicate:
        services = {"a": fal, "b": replicate}
        for model, service in services.items():
            service.finish.clear()
            service.add_to(installation, model, "ENGINE_SECRET")
        with installation.serving() as server:
            assistant = Assistant(server.url, key)
            started = [assistant.start(model, "a fox", count=2) for model in services]
            until(
                lambda: all(
                    each.requests(job, "GET")
                    for each in services.values()
                    for job in each.jobs or ["none"]
                )
            )
            server.children("worker")[0].kill()
        for service in services.values():
            service.finish.set()
        with installation.serving() as server:
            assistant = Assistant(server.url, key)
            assert [len(assistant.wait(each)["outputs"]) for each in started] == [2, 2]
            assert assistant.credits() == (96, 0) and len(fal.jobs) == len(replicate.jobs) == 1
