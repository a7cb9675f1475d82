"""Admins add, change, test and remove models."""

import json

import pytest

from studio.core import crypto
from studio.errors import Refusal
from studio.generations.engines import remote, workflows
from studio.generations.models import Generation, MediaModel
from tests.support.engines import SECRET, WORKFLOW, ComfyUI, OpenAI

pytestmark = pytest.mark.usefixtures("only_the_built_in_models_remain")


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


def test_a_workflows_own_secrets_do_not_follow_a_new_origin(admin):
    with ComfyUI() as comfy:
        model = comfy.add_model()
    asked = admin.web.submit(f"/admin/model/{model}/", url="http://127.0.0.1:1")
    assert "and the keys inside its workflow" in asked.problems
    admin.web.accept(asked)
    assert MediaModel.objects.get(pk=model).workflow == WORKFLOW | {
        "8": WORKFLOW["8"] | {"inputs": {"api_key": "", "samples": ["3", 0]}}
    }


@pytest.mark.slow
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
