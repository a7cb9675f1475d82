"""When an engine refuses, the assistant gets a true sentence and an admin gets the cause."""

import base64

import pytest

from studio.generations.models import Generation
from tests.support.engines import SECRET, ComfyUI, OpenAI, status

pytestmark = pytest.mark.usefixtures("only_the_built_in_models_remain")

PROMPT = "the merger with Acme"
NO_CHECKPOINT = {
    "type": "value_not_in_list",
    "message": "Value not in list",
    "details": "ckpt_name: 'sdxl.safetensors' not in ['sd15.safetensors']",
}


def error(message, **more):
    return {"error": {"message": message, **more}}


@pytest.mark.parametrize(
    ("kind", "code", "body", "sentence", "cause"),
    [
        (
            OpenAI,
            404,
            error("No such model", code="model_not_found"),
            "not have this model",
            "model_not_found",
        ),
        (OpenAI, 402, error("Top up"), "out of credit", "HTTP 402: Top up"),
        (
            OpenAI,
            429,
            error("Check billing", code="insufficient_quota"),
            "out of credit",
            "insufficient_quota",
        ),
        (
            OpenAI,
            400,
            {"detail": "Size must be square"},
            "Size must be square",
            "Size must be square",
        ),
        (OpenAI, 422, {"detail": [{"msg": "Field required"}]}, "Field required", "HTTP 422"),
        (OpenAI, 401, error(f"Bad key {SECRET}"), "credentials", "Bad key [secret]"),
        (
            OpenAI,
            500,
            error(f"CUDA ran out on “{PROMPT}”"),
            "HTTP 500",
            "CUDA ran out on “[prompt]”",
        ),
        (
            ComfyUI,
            400,
            error("Validation failed")
            | {"node_errors": {"4": {"errors": [NO_CHECKPOINT], "class_type": "Loader"}}},
            "a model file or a choice that the engine does not have",
            "Loader #4: Value not in list: ckpt_name: 'sdxl.safetensors'",
        ),
    ],
)
def test_each_reason_reaches_who_should_see_it(
    site, recent_log, admin, person, assistant, kind, code, body, sentence, cause
):
    with kind() as engine:
        model = engine.add_model()
        engine.script(engine.start_path, *[status(code, body)] * 4)
        done = assistant.wait(assistant.start(model, PROMPT))
        assert sentence in done["error"] and len(engine.requests(engine.start_path)) == 1
    shown = admin.web.get(f"/admin/model/{model}/").text
    assert cause in shown and cause in recent_log()
    assert not any(private in shown + site.log for private in (SECRET, PROMPT))
    assert "sd15" not in person.web.get(f"/generations/{done['generationId']}/").text


def test_a_cut_quote_of_the_prompt_stays_out_of_the_log(site, recent_log, assistant):
    prompt = "Draw the terms of our “merger” with Acme. " * 60
    with OpenAI() as engine:
        engine.script("/v1/", status(200, f"Bad input: {prompt[5:90]}…".encode()))
        assistant.wait(assistant.start(engine.add_model(), prompt))
    assert "Bad input:[prompt]…" in recent_log() and "Acme" not in site.log


def test_deleting_a_generation_forgets_an_error_that_quotes_its_prompt(person, assistant):
    with OpenAI() as engine:
        engine.script("/v1/", status(400, error("Not allowed: merger with Acme")))
        done = assistant.wait(assistant.start(engine.add_model(), PROMPT))
    assert "Acme" in done["error"]
    person.web.submit(f"/generations/{done['generationId']}/delete/")
    assert "Acme" not in str(Generation.objects.filter(pk=done["generationId"]).values().get())


@pytest.mark.parametrize("kind", [OpenAI, ComfyUI])
def test_an_engine_behind_basic_authentication(assistant, kind):
    with kind() as engine:
        assert assistant.output(assistant.start(engine.add_model("team:pässword", auth="basic")))
    expected = f"Basic {base64.b64encode('team:pässword'.encode()).decode()}"
    assert {seen.headers["Authorization"] for seen in engine.seen} == {expected}


def test_azures_version_and_key_header(admin, assistant):
    with OpenAI() as engine:
        url = f"{engine.url}/openai/deployments/art?api-version=2025-04-01-preview"
        admin.web.submit(
            "/admin/models/new/openai/", id="azure", url=url, secret=SECRET, auth="api-key"
        )
        assert assistant.output(assistant.start("azure"))
    [sent] = engine.seen
    assert sent.path == "/openai/deployments/art/images/generations"
    assert sent.query == {"api-version": "2025-04-01-preview"}
    assert (sent.headers["api-key"], sent.headers["Authorization"]) == (SECRET, None)
