"""Admins add, change, test and remove models."""

import json
import re
import textwrap

import pytest
from playwright.sync_api import expect

from studio.core import crypto
from studio.errors import Refusal
from studio.generations.engines import remote, workflows
from studio.generations.models import Generation, MediaModel
from tests.support.assistant import Assistant
from tests.support.browser import fill_in
from tests.support.engines import SECRET, WORKFLOW, ComfyUI, OpenAI
from tests.support.installation import ROOT


@pytest.fixture(autouse=True)
def only_the_built_in_models_remain():
    yield
    MediaModel.objects.filter(engine__in=("openai", "comfyui")).delete()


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


def test_a_new_model_takes_no_image_until_an_admin_says_so(admin, assistant):
    def described():
        [model] = [m for m in assistant.call("list_models")["models"] if m["id"] == "drawn"]
        return model["inputAccepted"], model["inputRequired"], model["limits"]["promptCharacters"]

    page = admin.web.submit("/admin/models/new/openai/", id="drawn", url="http://127.0.0.1:1/v1")
    assert described() == (False, False, 32_000)
    page = admin.web.submit(page, input_image="required", prompt_limit=300)
    assert described() == (True, True, 300)
    admin.web.submit(page, input_image="optional", prompt_limit="")
    assert described() == (True, False, 32_000)


def test_a_secret_is_never_shown_and_is_cleared_with_its_origin(admin, assistant):
    with OpenAI() as first, OpenAI() as second:
        page = admin.web.submit(
            "/admin/models/new/openai/", id="paid", url=f"{first.url}/v1/", secret=SECRET
        )
        assert "A secret is stored" in page.text and SECRET not in page.response.text
        assert SECRET not in str(MediaModel.objects.values().get(pk="paid"))
        page = admin.web.submit(page, credits=2, url=f"{first.url}/other/v1")
        assistant.wait(assistant.start("paid"))
        asked = admin.web.submit(page, url=f"{second.url}/v1")
        assert "Changing its host clears its secret" in asked.problems
        assert MediaModel.objects.get(pk="paid").encrypted_secret
        saved = admin.web.accept(asked).text
        assert "Saved paid, and cleared its secret" in saved and "A secret is stored" not in saved
        assistant.wait(assistant.start("paid"))
        assert [e.seen[0].headers["Authorization"] for e in (first, second)] == [
            f"Bearer {SECRET}",
            None,
        ]
    assert assistant.credits() == (96, 0)
    admin.web.submit("/admin/model/paid/", enabled="")
    assert "paid" not in str(assistant.call("list_models"))
    assert "Removed paid" in admin.web.submit("/admin/model/paid/remove/").text
    assert "not removed" in admin.web.submit("/admin/model/qr-code/remove/").text


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("id", "qr-code"),
        ("id", "with space"),
        ("url", "file:///etc"),
        ("url", "https://user:password@engine.example/v1"),
        ("sizes", "large"),
        ("sizes", "512x512, auto"),
        ("prompt_limit", 10**12),
        ("options", "n = 4"),
        ("options", "no equals sign"),
        ("concurrency", 1000),
        ("credits", 10**12),
    ],
)
def test_a_bad_value_is_named_beside_its_field(admin, field, value):
    fields = {"id": "new", "url": "https://engine.example/v1", "description": "Kept", field: value}
    page = admin.web.submit("/admin/models/new/openai/", **fields)
    assert page.error_beside(field) and page.one("[name=description]").get_text().strip() == "Kept"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "wrap",
    [lambda graph: graph, lambda graph: {"prompt": graph, "client_id": "x"}],
    ids=["plain", "request"],
)
def test_a_workflow_as_people_save_it(encoding, wrap):
    assert (
        workflows.read(json.dumps(wrap(WORKFLOW), indent=2).replace("\n", "\r\n").encode(encoding))
        == WORKFLOW
    )


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"{}", b'{"1": {}}', b"\x89PNG", b"[" * 100_000, b" " * 2**20 + b"{}"],
    ids=range(7),
)
def test_what_is_no_workflow(content):
    with pytest.raises(Refusal, match="orkflow"):
        workflows.read(content)


def test_a_workflow_may_spell_its_numbers_loosely():
    loose = json.dumps(WORKFLOW).replace('"seed": 1', '"seed": "1"').replace("512", "512.0")
    assert workflows.read(loose.encode()) == WORKFLOW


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


def test_a_workflows_own_secrets_do_not_follow_a_new_origin(admin):
    with ComfyUI() as comfy:
        model = comfy.add_model()
    asked = admin.web.submit(f"/admin/model/{model}/", url="http://127.0.0.1:1")
    assert "and the keys inside its workflow" in asked.problems
    admin.web.accept(asked)
    assert MediaModel.objects.get(pk=model).workflow == WORKFLOW | {
        "8": WORKFLOW["8"] | {"inputs": {"api_key": "", "samples": ["3", 0]}}
    }


def test_a_job_whose_model_is_gone_is_refunded(assistant):
    generation_id = assistant.reserve()["generationId"]
    Generation.objects.filter(pk=generation_id).update(status="queued", model_id="gone")
    assert assistant.wait(generation_id)["error"] == "Its model was removed."
    assert assistant.credits() == (100, 0)


def test_a_typed_secret_survives_any_number_of_errors(admin):
    fields = {"id": "kept", "url": "https://engine.example/v1", "secret": SECRET}
    page = admin.web.submit("/admin/models/new/openai/", sizes="large", **fields)
    page = admin.web.submit(page, sizes="", concurrency=1000)
    assert "The secret that you typed is kept" in page.text and SECRET not in page.response.text
    assert "Saved kept" in admin.web.submit(page, concurrency=1).text
    assert remote.secret_of(MediaModel.objects.get(pk="kept")) == SECRET


def test_a_stored_secret_cannot_be_passed_off_as_a_typed_one(admin):
    stored = crypto.encrypt(SECRET)
    fields = {"id": "thief", "url": "https://engine.example/v1", "secret_kept": stored}
    admin.web.submit("/admin/models/new/openai/", **fields)
    assert MediaModel.objects.get(pk="thief").encrypted_secret == ""


def test_an_error_below_the_fold_is_announced_at_the_top(admin, new_tab):
    tab = new_tab(admin, viewport={"width": 375, "height": 600})
    tab.goto("/admin/models/new/openai/")
    fill_in(tab, {"id": "new", "url": "https://engine.example/v1", "concurrency": 1000})
    tab.get_by_role("button", name="Add model").click()
    expect(tab.locator("#problems")).to_be_in_viewport()
    tab.locator("#problems").get_by_role("link").click()
    expect(tab.get_by_label("Simultaneous jobs")).to_be_focused()
