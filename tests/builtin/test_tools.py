"""The nine tools: their arguments, their waits, and what a hidden tool keeps hidden."""

import base64
import json
import uuid
from contextlib import ExitStack

import httpx2
import jsonschema
import pytest

from studio.activity.models import Call
from studio.builtin.generate_arguments import GenerateArguments
from studio.generations.models import Generation
from tests.support import contract
from tests.support.assistant import envelope, http
from tests.support.engines import OpenAI
from tests.support.installation import until
from tests.support.pictures import opened, picture


def without(assistant, *hidden):
    return assistant.using({"X-MCP-Tools": ",".join(t for t in contract.ALL if t not in hidden)})


def closed(schema):
    """The schema as a typed client takes it, where a property that is not listed is lost."""
    if "properties" in schema:
        inner = {name: closed(each) for name, each in schema["properties"].items()}
        return schema | {"properties": inner, "additionalProperties": False}
    return schema | {"items": closed(schema["items"])} if "items" in schema else schema


def test_every_result_has_its_fields_and_fits_its_schema(person):
    assistant = person.key(budget=50)
    schemas = {tool["name"]: tool.get("outputSchema") for tool in assistant.tools()}
    state = "generationId status modelId prompt credits createdAt progress error outputUrl"

    def check(tool, fields, **arguments):
        result = assistant.result(tool, **arguments)
        facts = json.loads(result["content"][0]["text"])
        assert set(fields.split()) <= set(facts)
        assert result.get("structuredContent") == (schemas[tool] and facts)
        jsonschema.validate(facts, closed(schemas[tool] or {}))
        return facts

    for model in check("list_models", "models")["models"]:
        assert {
            "id",
            "name",
            "description",
            "workflow",
            "credits",
            "inputRequired",
            "options",
            "limits",
        } <= set(model)
    check("get_credits", "balance held budgetRemaining")
    started = check(
        "generate",
        "generationId status credits uploadRequired uploadUrl",
        modelId="image-resize",
        options={"width": 8},
    )
    which = {"generationId": started["generationId"].upper()}
    image = base64.b64encode(picture()).decode()
    Generation.objects.filter(pk=started["generationId"]).update(options={"width": 8, "seed": 7})
    check("upload_input", "generationId status seed", imageBase64=image, wait=True, **which)
    check("generate", "outputUrl error timedOut", modelId="qr-code", prompt="x", wait=True)
    check("wait_generation", state, **which)
    check("get_generation", state, **which)
    check("download_output", "outputUrl outputContentType outputUrlExpiresAt", **which)
    check("cancel_generation", "generationId status creditsRefunded", **which)
    check("list_generations", "generations nextCursor")


def test_arguments_as_sloppy_clients_send_them(assistant):
    started = assistant.call(
        "generate",
        modelId="image-resize",
        prompt=None,
        aspectRatio="",
        options='{"width": "16", "height": null}',
        maxCredits="2",
        wait="false",
        inputGenerationId="",
        toolCallId="from n8n",
    )
    assistant.upload(started["generationId"], picture())
    assert opened(assistant.output(started["generationId"])).size == (16, 8)


@pytest.mark.parametrize("prompt", ['{"a": 1}', "007", " null ", "true"])
def test_a_prompt_is_never_reinterpreted(assistant, prompt):
    assert assistant.state(assistant.start(prompt=prompt))["prompt"] == prompt


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"modelId": None}, "modelId is required"),
        ({"modelId": "qr"}, "Choose from: "),
        ({"prompt": ""}, "needs a prompt"),
        ({"prompt": ["x"]}, "argument prompt"),
        ({"prompt": "a\0b"}, "NUL"),
        ({"prompt": "é" * 2000}, "QR code holds"),
        ({"maxCredit": 0}, "Unknown argument 'maxCredit'"),
        ({"maxCredits": 0}, "above maxCredits"),
        ({"maxCredits": True}, "argument maxCredits"),
        ({"maxCredits": 1.5}, "argument maxCredits"),
        ({"aspectRatio": "16:9"}, "Use 1:1"),
        ({"options": "wide"}, "expected an object"),
        ({"options": {"colour": "red"}}, "no option 'colour'"),
        ({"options": {"others": [{"name": "colour", "value": "red"}]}}, "no option 'colour'"),
        ({"options": {"others": "red"}}, "no option 'others'"),
        ({"options": {"others": ["fit=cover"]}}, "an entry of others"),
        ({"options": {"width": 1, "others": [{"name": "width", "value": "2"}]}}, "two different"),
        ({"inputGenerationId": "7"}, "must be a UUID"),
        ({"inputs": ["upload"]}, "takes no input"),
        ({"inputs": ["/home/me/cat.png"]}, '"upload" for a file'),
        ({"inputs": ["upload", "upload"], "modelId": "image-resize"}, "at most 1 input"),
        ({"inputs": ["upload"], "inputGenerationId": str(uuid.UUID(int=1))}, "only one of the two"),
        ({"modelId": "image-resize"}, "at least one of"),
        ({"modelId": "image-resize", "options": {"width": 0}}, "from 1 to 16384"),
        ({"modelId": "image-resize", "options": {"format": "a\0"}}, "one of png"),
        ({"modelId": "image-resize", "options": {"width": 9000, "height": 9000}}, "megapixels"),
    ],
)
def test_bad_arguments_are_named_and_cost_nothing(assistant, arguments, cause):
    assert cause in assistant.error("generate", **{"modelId": "qr-code", "prompt": "x"} | arguments)
    assert assistant.credits() == (100, 0)


def test_options_as_a_strict_schema_has_them_sent(assistant):
    others = [{"name": "colors", "value": "binary"}, {"name": "", "value": ""}]
    options = {"width": None, "height": None, "format": "", "others": others}
    generation_id = assistant.start("image-vectorize", options=options, inputs=[])
    assert Generation.objects.get(pk=generation_id).options == {"colors": "binary"}


def test_only_get_generation_echoes_a_long_prompt(assistant):
    prompt = "0123456789" * 30
    done = assistant.call("generate", modelId="qr-code", prompt=prompt, wait=True)
    [listed] = assistant.call("list_generations")["generations"]
    for state in (assistant.wait(done["generationId"]), listed):
        assert (state["prompt"], state["promptTruncated"]) == (prompt[:200], True)
    assert "prompt" not in done and assistant.state(done["generationId"])["prompt"] == prompt
    assert assistant.wait(assistant.start(prompt=prompt[:200]))["promptTruncated"] is False


@pytest.mark.parametrize(
    ("stored", "shown"),
    [(0, 0), ("42", 42), (None, "absent"), ("random", "absent"), ("9" * 30, "absent")],
)
def test_the_seed_is_a_number_or_absent(assistant, stored, shown):
    generation_id = assistant.reserve()["generationId"]
    Generation.objects.filter(pk=generation_id).update(options={"seed": stored})
    [listed] = assistant.call("list_generations")["generations"]
    for state in (listed, assistant.state(generation_id), assistant.wait(generation_id, 0)):
        assert state.get("seed", "absent") == shown


def test_an_optional_image_can_be_uploaded(assistant):
    with OpenAI() as engine:
        order = {"modelId": engine.add_model(), "prompt": "add a hat", "inputs": ["upload"]}
        started = assistant.call("generate", **order, wait=True)
        assert (started["status"], started["uploadRequired"]) == ("reserved", True)
        assert "uploadUrl" not in without(assistant, "upload_input").call("generate", **order)
        http.put(started["uploadUrl"], content=picture()).raise_for_status()
        assert assistant.output(started["generationId"])
        assert [sent.path for sent in engine.requests("/v1/images")] == ["/v1/images/edits"]


def test_inputs_takes_an_earlier_output_that_the_credential_may_know(person, assistant):
    source = assistant.start(wait=True)
    order = {"modelId": "image-resize", "options": {"width": 8}, "inputs": [source]}
    resized = assistant.call("generate", **order)["generationId"]
    assert opened(assistant.output(resized)).size == (8, 8)
    assert "No such generation" in person.key("generate").error("generate", **order)


def test_the_digest_covers_inputs_and_still_matches_stored_ones():
    def digest(**arguments):
        order = {"modelId": "photo", "prompt": "x", "options": {"width": 8}}
        return GenerateArguments.read(order | arguments).digest()

    source = "0f0e0d0c-0b0a-4908-8706-050403020100"
    # As version 0.3.0 stored them.
    plain, chained = (
        "d8c378e53e8789b316fa60cf8e767af052307398d8f88644cd029d3df7921e84",
        "6f83302ade100233732b226a852989c65bccdab0a898ef0fe29e608070291945",
    )
    assert digest() == digest(inputs=[]) == digest(inputs=[""], wait=True) == plain
    assert digest(options={"others": [{"name": "width", "value": "8"}]}) == plain
    assert digest(inputGenerationId=source) == digest(inputs=[source.upper()]) == chained
    [uploading] = {digest(inputs=each) for each in (["upload"], " Upload", '["upload"]')}
    assert uploading not in (plain, chained)


def test_paging_and_filtering(assistant):
    made = [assistant.reserve()["generationId"] for _ in range(5)]
    assistant.call("cancel_generation", generationId=made[1])
    seen, cursor = [], None
    for expected_size in (2, 2, 1):
        page = assistant.call("list_generations", limit=2, cursor=cursor)
        assert len(page["generations"]) == expected_size
        seen += [generation["generationId"] for generation in page["generations"]]
        cursor = page["nextCursor"]
    assert (seen, cursor) == (made[::-1], None)
    [cancelled] = assistant.call("list_generations", status="Canceled")["generations"]
    assert cancelled["generationId"] == made[1]
    assert "100" in assistant.error("list_generations", limit=101)


@pytest.mark.slow
def test_running_out_of_time_is_a_success(assistant):
    state = assistant.wait(assistant.reserve()["generationId"], seconds=1)
    assert (state["status"], state["timedOut"]) == ("reserved", True)
    assert "300" in assistant.error(
        "wait_generation", generationId=state["generationId"], timeoutSeconds=301
    )


def test_generate_can_wait(assistant):
    done = assistant.call("generate", modelId="qr-code", prompt="x", wait=True)
    assert done["status"] == "completed" and http.get(done["outputUrl"]).is_success


def test_a_disconnect_ends_the_wait_and_not_the_job(assistant):
    generation_id = assistant.reserve()["generationId"]
    call = {"name": "wait_generation", "arguments": {"generationId": generation_id}}
    body, headers = envelope("tools/call", call)
    with pytest.raises(httpx2.ReadTimeout):
        http.post(assistant.url, json=body, headers=assistant.headers | headers, timeout=0.5)
    until(Call.objects.filter(credential_id=assistant.credential.pk, reason="disconnected").exists)
    assert assistant.state(generation_id)["status"] == "reserved"


def test_revoking_ends_open_waits_and_refunds_what_has_not_started(person):
    doomed, other = person.key(), person.key()
    own, others = doomed.reserve()["generationId"], other.reserve()["generationId"]
    with doomed.open_wait(others) as events:
        person.web.submit(doomed.page + "revoke/")
        assert "was revoked" in next(events)
    assert (other.state(own)["status"], other.state(others)["status"]) == ("cancelled", "reserved")
    assert other.credits() == (99, 1)


@pytest.mark.slow
def test_every_one_of_many_waits_hears_its_ending(person):
    """More than one round of the poll looks at, so they must take turns."""
    waiter, doomed = person.key(), person.key()
    first, second = (waiter.reserve()["generationId"] for _ in range(2))
    with ExitStack() as waits:
        cut_off = waits.enter_context(doomed.open_wait(second))
        events = [waits.enter_context(waiter.open_wait(first)) for _ in range(300)]
        assert waiter.call("generate", modelId="qr-code", prompt="x", wait=True)["outputUrl"]
        person.web.submit(doomed.page + "revoke/")
        assert "was revoked" in next(cut_off)
        waiter.call("cancel_generation", generationId=first)
        assert all("cancelled" in next(each) for each in events)


def test_narrowing_during_a_wait_withholds_the_link(person):
    waiter, feeder = person.key(), person.key()
    generation_id = feeder.reserve()["generationId"]
    with waiter.open_wait(generation_id) as events:
        person.web.submit(waiter.page + "narrow/", limit_tools="on", tools=["wait_generation"])
        feeder.upload(generation_id, picture())
        result = next(events)
    assert "completed" in result and "outputUrl" not in result


def test_no_balance_without_get_credits(new_person):
    assistant = new_person(credits=0).key()
    order = {"modelId": "qr-code", "prompt": "x"}
    assert "The balance is 0" in assistant.error("generate", **order)
    assert "0" not in without(assistant, "get_credits").error("generate", **order)


def test_no_ids_without_list_models(assistant):
    assert "qr-code" not in without(assistant, "list_models").error("generate", modelId="x")


def test_no_waiting_without_wait_generation(assistant):
    started = without(assistant, "wait_generation").call(
        "generate", modelId="qr-code", prompt="x", wait=True
    )
    assert started["status"] == "queued" and "outputUrl" not in started


def test_no_output_link_without_download_output(assistant):
    blind = without(assistant, "download_output")
    done = blind.call("generate", modelId="qr-code", prompt="x", wait=True)
    states = [done, blind.state(done["generationId"]), blind.wait(done["generationId"])]
    assert done["status"] == "completed"
    assert "/outputs/" not in json.dumps([states, blind.call("list_generations")])


def test_no_upload_link_without_upload_input(assistant):
    order = {"modelId": "image-vectorize", "idempotencyKey": "k"}
    limited = without(assistant, "upload_input")
    assert "uploadUrl" not in limited.call("generate", modelId="image-vectorize")
    assert "uploadUrl" in assistant.call("generate", **order)
    assert "uploadUrl" not in limited.call("generate", **order)


def calls_on(generation_id):
    image = base64.b64encode(picture()).decode()
    which = {"generationId": generation_id}
    return {
        "upload_input": which | {"imageBase64": image},
        "cancel_generation": which,
        "generate": {"modelId": "image-vectorize", "inputGenerationId": generation_id},
        "get_generation": which,
        "wait_generation": which,
        "download_output": which,
    }


def test_without_get_generation_only_its_own(person, assistant):
    writer = person.key("generate")
    for tool, arguments in list(calls_on(assistant.reserve()["generationId"]).items())[:3]:
        assert "No such generation" in writer.error(tool, **arguments)
    own = writer.reserve()["generationId"]
    assert writer.call("cancel_generation", generationId=own)["creditsRefunded"] == 1


def test_another_accounts_id_is_like_one_that_does_not_exist(assistant, outsider):
    stranger = outsider.key()
    finished, reserved = assistant.start(), assistant.reserve()["generationId"]
    assistant.wait(finished)
    for generation_id in (finished, reserved):
        for tool, arguments in calls_on(generation_id).items():
            unknown = stranger.error(tool, **calls_on(str(uuid.uuid4()))[tool])
            assert stranger.error(tool, **arguments) == unknown
    assert stranger.call("list_generations")["generations"] == []
    assert "cursor" in stranger.error("list_generations", cursor=reserved)
    assert assistant.state(reserved)["status"] == "reserved"


def test_the_list_stays_small(assistant):
    """Every assistant reads it in every conversation."""
    assert len(assistant.post("tools/list").content) < 13_300
