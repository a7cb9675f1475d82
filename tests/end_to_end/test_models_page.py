"""Admins add, change, test and remove models."""

import json
import re
import textwrap

import pytest
from playwright.sync_api import expect

from tests.support.assistant import Assistant
from tests.support.browser import fill_in
from tests.support.engines import WORKFLOW, ComfyUI
from tests.support.installation import ROOT

pytestmark = pytest.mark.usefixtures("only_the_built_in_models_remain")


def json_file(document):
    return {
        "name": "workflow.json",
        "mimeType": "application/json",
        "buffer": json.dumps(document).encode(),
    }


def test_upload_a_workflow_check_the_guesses_and_run_a_test(admin, new_tab):
    tab = new_tab(admin)
    with ComfyUI() as comfy:
        tab.goto("/admin/models/")
        tab.get_by_role("link", name="ComfyUI").click()
        tab.get_by_label("Id", exact=True).fill("bottles")
        tab.get_by_label("Address").fill(comfy.url)
        tab.set_input_files("#id_workflow", json_file({"nodes": [], "links": []}))
        expect(tab.get_by_text("in the editor's format")).to_contain_text("Export (API)")
        expect(tab.locator(".htmx-settling")).to_have_count(0)
        tab.set_input_files("#id_workflow", json_file(WORKFLOW))
        prompt, seed = (tab.get_by_role("group", name=f"The {r} goes") for r in ("prompt", "seed"))
        expect(prompt.get_by_role("checkbox", checked=True)).to_have_value("7.text")
        expect(tab.locator("#samples li")).to_have_text([re.compile("Negative prompt blurry")])
        expect(tab.locator(".htmx-settling")).to_have_count(0)
        seed.get_by_label("KSampler #3: seed").uncheck()
        expect(tab.locator("#samples")).to_contain_text("Seed 1")
        prompt.get_by_text("other inputs").click()
        prompt.get_by_label("CLIPTextEncode #6: text").check()
        expect(tab.locator("#samples")).not_to_contain_text("blurry")
        tab.get_by_role("button", name="Add model").click()
        expect(tab.get_by_text("Saved bottles")).to_be_visible()
        assert "key-inside-the-workflow" not in tab.content()
        tab.get_by_role("link", name="Test run").click()
        tab.get_by_label("Prompt").fill("a green bottle")
        tab.get_by_role("button", name="Run the test").click()
        expect(tab.get_by_alt_text("The output")).to_have_js_property("naturalWidth", 64)
        sent = comfy.requests("/prompt")[0].json["prompt"]
        assert (sent["7"]["inputs"]["text"], sent["3"]["inputs"]["seed"]) == ("a green bottle", 1)
        assert sent["6"]["inputs"]["text"] == "a green bottle"
    assert admin.key().credits() == (100, 0)


def test_the_manuals_example_engine_works(installation):
    manual = (ROOT / "docs" / "engines.md").read_text()
    package = installation.folder / "plugin"
    (metadata := package / "swatch-1.dist-info").mkdir(parents=True)
    (package / "swatch.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: swatch\nVersion: 1\n")
    entry_points = re.search(r"```toml\n(.*?)```", manual, re.S)[1]
    (metadata / "entry_points.txt").write_text(
        textwrap.dedent(entry_points).replace("project.entry-points.", "").replace('"', "")
    )
    installation.settings["PYTHONPATH"] = f"{package}:{ROOT}"
    installation.json(*re.search(r"studio (model add swatch.*)", manual)[1].split())
    key = installation.key_for_new_person()["key"]
    with installation.serving() as server:
        assistant = Assistant(server.url, key)
        assert assistant.output(assistant.start("swatch", "teal", options={"side": 8})).startswith(
            b"\x89PNG"
        )
        assert "not a colour" in assistant.error("generate", modelId="swatch", prompt="loud")


def test_an_error_below_the_fold_is_announced_at_the_top(admin, new_tab):
    tab = new_tab(admin, viewport={"width": 375, "height": 600})
    tab.goto("/admin/models/new/openai/")
    fill_in(tab, {"id": "new", "url": "https://engine.example/v1", "concurrency": 1000})
    tab.get_by_role("button", name="Add model").click()
    expect(tab.locator("#problems")).to_be_in_viewport()
    tab.locator("#problems").get_by_role("link").click()
    expect(tab.get_by_label("Simultaneous jobs")).to_be_focused()
