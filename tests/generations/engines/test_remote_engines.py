"""The OpenAI-compatible and ComfyUI engines, when all goes well and when it does not."""

import pytest

from studio.generations.models import Generation, MediaModel
from tests.support import engines, graphs
from tests.support.assistant import http
from tests.support.engines import MP3, SECRET, ComfyUI, OpenAI, editing_workflow, status
from tests.support.installation import free_port, until
from tests.support.loopback import StandIn
from tests.support.pictures import opened, picture

pytestmark = [pytest.mark.usefixtures("only_the_built_in_models_remain"), pytest.mark.slow]


@pytest.fixture
def openai():
    with OpenAI() as engine:
        yield engine


@pytest.fixture
def comfy():
    with ComfyUI() as engine:
        yield engine


@pytest.fixture(params=["openai", "comfy"])
def engine(request):
    return request.getfixturevalue(request.param)


def failure(assistant, model, **arguments):
    done = assistant.wait(assistant.start(model, **arguments))
    assert done["status"] == "failed" and assistant.credits() == (100, 0)
    assert not any(private in done["error"] for private in (SECRET, "127.0.0.1", "Traceback"))
    return done["error"]


def test_an_image_with_the_admins_options(openai, assistant):
    options = {"quality": ["low", "high"], "steps": ["4"]}
    model = openai.add_model(options=options, sizes=("1024x1024", "1536x1024"))
    generation_id = assistant.start(model, "a cat", aspectRatio="3:2", options={"quality": "HIGH"})
    assert assistant.output(generation_id) == picture()
    [sent] = openai.requests("/v1/images/generations")
    assert sent.json == {
        "model": "remote-name",
        "prompt": "a cat",
        "size": "1536x1024",
        "quality": "high",
        "steps": 4,
    }
    assert sent.headers["Authorization"] == f"Bearer {SECRET}"
    assert assistant.credits() == (97, 0)
    assert "no option 'n'" in assistant.error(
        "generate", modelId=model, prompt="x", options={"n": 9}
    )
    assert "sd_cpp" in assistant.error("generate", modelId=model, prompt="<sd_cpp_extra_args>{}")


def test_a_number_that_is_a_name_is_sent_as_text(openai, assistant):
    options = {"speed": ["1.5", "1.0"], "speaker": ['"7"', '"8"'], "normalize": ["False"]}
    model = openai.add_model(output="audio", options=options)
    assistant.output(assistant.start(model, "Hi", options={"voice": "5", "speed": 1, "speaker": 8}))
    assistant.output(assistant.start(model, "Hi", options={"voice": 5}))
    first, second = (sent.body.replace(b" ", b"") for sent in openai.requests("/v1/audio/speech"))
    assert b'"voice":"5"' in first and b'"voice":"5"' in second
    assert all(text in first for text in (b'"speed":1.0', b'"speaker":"8"', b'"normalize":false'))
    assert b'"speaker":"7"' in second


@pytest.mark.parametrize(
    ("settings", "ratio", "sent"),
    [
        ({}, "", {}),
        ({"remote_model": "gpt-image-1"}, "", {}),
        ({"remote_model": "openai/dall-e-3"}, "7:4", {"size": "1792x1024"}),
        ({"sizes": ("512x512", "1024x1024")}, "", {"size": "512x512"}),
        ({"sizes": ("512x512", "1024x1024")}, "1024x1024", {"size": "1024x1024"}),
        ({"sizes": ("768x512",), "size_fields": "width-height"}, "", {"width": 768, "height": 512}),
    ],
)
def test_the_size_that_is_sent(openai, assistant, settings, ratio, sent):
    assistant.output(assistant.start(openai.add_model(**settings), aspectRatio=ratio))
    body = openai.requests("/v1/images/generations")[0].json
    assert {name: body[name] for name in body.keys() - {"model", "prompt"}} == sent


def test_an_edit(openai, assistant):
    generation_id = assistant.start(openai.add_model(needs_input=True), "add a hat")
    assistant.upload(generation_id, picture("JPEG"), wait=True)
    parts = openai.requests("/v1/images/edits")[0].parts
    assert (parts["prompt"], opened(parts["image"]).format) == (b"add a hat", "PNG")


def test_speech_with_a_secret_from_the_environment(openai, assistant):
    model = openai.add_model("", output="audio", secret_env="TEST_ENGINE_SECRET")
    done = assistant.wait(assistant.start(model, "Hello"))
    assert (done["outputContentType"], http.get(done["outputUrl"]).content) == ("audio/mpeg", MP3)
    [sent] = openai.requests("/v1/audio/speech")
    assert sent.json == {"model": "remote-name", "input": "Hello", "voice": "alloy"}
    assert sent.headers["Authorization"] == "Bearer engine-secret-from-the-environment"


def test_a_model_that_cannot_run_is_not_offered_and_the_admin_sees_why(openai, assistant, admin):
    model = openai.add_model("", secret_env="NOT_SET_ANYWHERE")
    assert model not in str(assistant.call("list_models"))
    assert "is available" in assistant.error("generate", modelId=model, prompt="x")
    assert "NOT_SET_ANYWHERE is not set" in admin.web.get("/admin/models/").text


def test_an_image_by_url_and_a_secret_that_stays_at_its_origin(openai, assistant):
    model = openai.add_model()
    with StandIn() as elsewhere:
        openai.script(
            "/v1/",
            status(200, {"data": [{"url": f"{elsewhere.url}/a.png"}]}),
            status(307, Location=f"{elsewhere.url}/v1"),
            status(200, {"data": [{"url": f"{openai.url}/generated/a.png"}]}),
        )
        assert "neither its own nor public" in failure(assistant, model)
        assert "HTTP 307" in failure(assistant, model)
        assert assistant.output(assistant.start(model)) == picture()
        assert elsewhere.seen == []


@pytest.mark.parametrize(
    ("fault", "sentence"),
    [
        (status(500, b"Traceback (most recent call last)"), "failed with HTTP 500"),
        (status(401, {"error": {"message": f"Bad key {SECRET}"}}), "credentials"),
        (
            status(
                400,
                {
                    "error": {
                        "message": f"Unsafe prompt, says http://10.0.0.5/x at /srv/app/x.py for {SECRET}"
                    }
                },
            ),
            "Unsafe prompt, says […] at […] for […]",
        ),
        (engines.silence, "time limit"),
        (engines.cut, "was cut"),
        (engines.cut_halfway, "was cut"),
        (status(200, b"<html>Welcome to nginx</html>"), "not what its protocol promises"),
        (status(200, {"data": []}), "not what its protocol promises"),
    ],
    ids=["500", "401", "400", "time-out", "cut", "cut-halfway", "junk", "wrong-shape"],
)
def test_a_fault_is_a_sentence_a_refund_and_never_a_second_request(
    engine, assistant, fault, sentence
):
    engine.script(engine.start_path, fault)
    model = engine.add_model(time_limit=3 if fault is engines.silence else 90)
    assert sentence in failure(assistant, model)
    assert len(engine.requests(engine.start_path)) == 1


def test_429_is_tried_again_but_not_for_ever(engine, assistant):
    model = engine.add_model()
    engine.script(engine.start_path, *[status(429, Retry_After=0)] * 6)
    assert "too busy" in failure(assistant, model)
    assert assistant.output(assistant.start(model))
    assert len(engine.requests(engine.start_path)) == 7


def test_an_engine_that_is_down(engine, assistant):
    assert "could not be reached" in failure(
        assistant, engine.add_model(url=f"http://127.0.0.1:{free_port()}")
    )


@pytest.mark.parametrize(
    "content",
    ["bm90IGFuIGltYWdl", "iVBORw0KGgoAAAAN", "PHN2Zz48c2NyaXB0Lz48L3N2Zz4="],
    ids=["text", "short", "svg"],
)
def test_an_output_that_is_no_image(openai, assistant, content):
    openai.script("/v1/", status(200, {"data": [{"b64_json": content}]}))
    assert "image" in failure(assistant, openai.add_model())


def test_work_that_cannot_be_stopped_is_not_cancelled_and_keeps_its_price(
    openai, person, assistant
):
    openai.finish.clear()
    model = openai.add_model(concurrency=1)
    running, waiting = assistant.start(model), assistant.start(model)
    until(lambda: openai.requests("/v1/"))
    assert "can no longer be cancelled" in assistant.error(
        "cancel_generation", generationId=running
    )
    assert assistant.call("cancel_generation", generationId=waiting)["creditsRefunded"] == 3
    MediaModel.objects.filter(pk=model).update(credits=50)
    person.web.submit(assistant.page + "revoke/")
    openai.finish.set()
    owner = person.key()
    assert owner.wait(running)["status"] == "completed"
    assert (owner.credits(), len(openai.requests("/v1/"))) == ((97, 0), 1)


def test_a_slow_engine_and_a_busy_person_starve_nobody(openai, assistant, outsider):
    openai.finish.clear()
    model, other = openai.add_model(concurrency=1), outsider.key()
    busy = [assistant.start(model, "busy") for _ in range(8)]
    late = other.start(model, "late")
    assert other.output(other.start("qr-code"))
    assert len(until(lambda: openai.requests("/v1/"))) == 1
    openai.finish.set()
    other.wait(late), assistant.wait(busy[-1])
    assert [sent.json["prompt"] for sent in openai.requests("/v1/")].index("late") <= 2


def test_a_workflow_is_filled_in_and_does_not_leak(comfy, assistant):
    model = comfy.add_model(options={"3.steps": ["20", "30"]})
    order = {"aspectRatio": "16:9", "options": {"steps": 30, "seed": 7}}
    for _ in range(2):
        content = assistant.output(assistant.start(model, 'a "cat"', **order))
        assert opened(content).size == (64, 32) and b"key-inside" not in content
    first, second = (sent.json["prompt"] for sent in comfy.requests("/prompt"))
    assert (first["7"]["inputs"]["text"], first["6"]["inputs"]["text"]) == ('a "cat"', "blurry")
    assert first["5"]["inputs"] == {"width": 688, "height": 384}
    assert (first["3"]["inputs"]["seed"], first["3"]["inputs"]["steps"]) == (7, 30)
    assert first != second


def test_a_workflows_first_size_is_the_default_and_each_can_be_chosen(comfy, assistant):
    model = comfy.add_model(sizes=("768x768", "1024x1024", "16:9=1344x768"))
    for ratio in ("", "1:1", "1024x1024", "16:9"):
        assistant.output(assistant.start(model, aspectRatio=ratio))
    widths = [sent.json["prompt"]["5"]["inputs"]["width"] for sent in comfy.requests("/prompt")]
    assert widths == [768, 768, 1024, 1344]


def test_the_seed_that_was_used_is_kept_and_shown(comfy, person, assistant):
    model = comfy.add_model()
    made = [assistant.wait(assistant.start(model))["generationId"] for _ in range(2)]
    seeds = [sent.json["prompt"]["3"]["inputs"]["seed"] for sent in comfy.requests("/prompt")]
    assert seeds[0] != seeds[1]
    assert [Generation.objects.get(pk=pk).options["seed"] for pk in made] == seeds
    assert (
        f"<dt>Seed</dt><dd>{seeds[0]}<" in person.web.get(f"/generations/{made[0]}/").response.text
    )


def test_an_animated_png_is_a_video_and_a_still_is_not(comfy, assistant):
    model = comfy.add_model(output="video")
    assert "saved no video" in failure(assistant, model)
    comfy.frames = 3
    content = assistant.output(assistant.start(model))
    assert opened(content).n_frames == 3 and b"key-inside" not in content


def test_progress_spans_two_samplers(comfy, assistant):
    comfy.finish.clear()
    comfy.progress = ("10", 20, 20)
    generation_id = assistant.start(comfy.add_model(workflow=graphs.base_and_refiner()))
    until(lambda: assistant.state(generation_id)["progress"] == 50)
    comfy.progress = ("11", 10, 20)
    until(lambda: assistant.state(generation_id)["progress"] == 75)
    comfy.finish.set()
    assert assistant.output(generation_id)


def test_an_input_image_and_an_id_of_the_servers_choosing(comfy, assistant):
    comfy.keeps_our_id = False
    generation_id = assistant.start(comfy.add_model(workflow=editing_workflow()))
    assert assistant.upload(generation_id, picture(), wait=True)["status"] == "completed"
    assert opened(comfy.requests("/upload/image")[0].parts["image"]).size == (64, 32)
    sent = comfy.requests("/prompt")[0].json["prompt"]
    assert sent["10"]["inputs"]["image"] == f"studio-{generation_id}.png [temp]"


@pytest.mark.parametrize(
    ("output", "extension", "content_type"),
    [("audio", "opus", "audio/ogg"), ("video", "mp4", "video/mp4")],
)
def test_audio_and_video_lose_the_workflow(comfy, assistant, output, extension, content_type):
    comfy.extension = extension
    done = assistant.wait(assistant.start(comfy.add_model(output=output)))
    assert done["outputContentType"] == content_type
    assert b"key-inside" not in http.get(done["outputUrl"]).content


def test_progress_and_a_cancel_that_stops_only_that_job(comfy, assistant):
    comfy.finish.clear()
    model, started = comfy.add_model(concurrency=3), []
    for count in (1, 2, 3):
        started.append(assistant.start(model))
        until(lambda count=count: len(comfy.queue) == count)
    running, pending, spared = started
    until(lambda: assistant.state(running)["progress"] == 40)
    assistant.call("cancel_generation", generationId=pending)
    until(lambda: len(comfy.queue) == 2)
    assert comfy.requests("/interrupt") == []
    assistant.call("cancel_generation", generationId=running)
    assert until(lambda: comfy.interrupted) == [running]
    comfy.finish.set()
    assert assistant.wait(spared)["status"] == "completed"
    assert "no output" in assistant.error("download_output", generationId=running)
    assert assistant.credits() == (97, 0)


def closes_the_socket(seen, reply):
    engines.accept_websocket(seen, reply)
    reply.wfile.write(engines.progress_frame("3", 1, 20) + b"\x88\x02\x03\xe9")


@pytest.mark.parametrize(
    "fault",
    [status(502), engines.cut, engines.silence, engines.accept_websocket, closes_the_socket],
    ids=["refused", "cut", "no-answer", "dropped", "closed"],
)
def test_progress_goes_on_after_its_socket_fails(comfy, assistant, fault):
    comfy.finish.clear()
    comfy.script("/ws", fault)
    generation_id = assistant.start(comfy.add_model())
    until(lambda: assistant.state(generation_id)["progress"] == 40)
    comfy.finish.set()
    assert assistant.output(generation_id)
    first, second = comfy.requests("/ws", "GET")[:2]
    assert first.query == second.query == {"clientId": generation_id}
    assert second.headers["Authorization"] == f"Bearer {SECRET}"


def test_a_200_with_node_errors_is_a_failure(comfy, assistant):
    comfy.finish.clear()
    comfy.node_errors = {"5": {"errors": ["too wide"]}}
    assert "part of the workflow" in failure(assistant, comfy.add_model())
    until(lambda: comfy.interrupted)


def test_failed_interrupted_and_lost_are_told_apart(comfy, assistant):
    model = comfy.add_model()
    comfy.failure = "Out of memory in /opt/comfy/nodes.py\nTraceback"
    assert failure(assistant, model) == "The workflow failed: Out of memory in […]"
    comfy.finish.clear()
    for mishap, sentence in (
        (comfy.interrupt, "interrupted"),
        (lambda: comfy.queue.clear(), "lost the job"),
    ):
        generation_id = assistant.start(model)
        until(lambda: comfy.queue)
        mishap()
        assert sentence in assistant.wait(generation_id)["error"]


def test_reads_ride_out_a_fault_and_the_socket_is_optional(comfy, assistant):
    comfy.script("/ws", status(404))
    comfy.script("/queue", status(500), engines.cut)
    comfy.script("/view", engines.cut_halfway)
    assert opened(assistant.output(assistant.start(comfy.add_model()))).size == (64, 32)
    assert len(comfy.requests("/prompt")) == 1
