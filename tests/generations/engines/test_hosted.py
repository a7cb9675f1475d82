"""Models on fal and Replicate: what is sent, what it costs, and what a cancel refunds."""

import base64
from datetime import timedelta

import pytest
from django.db.models import F
from PIL import Image

from studio.core import crypto
from studio.generations import catalog, sweep
from studio.generations.engines import choices, hosted_replies, remote
from studio.generations.models import Generation, MediaModel
from tests.support.assistant import http
from tests.support.engines import MP3, SECRET, cut, recording, status, variations
from tests.support.hosted_engines import Fal, Replicate
from tests.support.installation import until
from tests.support.pictures import encoded, opened, picture

pytestmark = pytest.mark.usefixtures("only_the_built_in_models_remain")

OPTIONS = "guidance_scale = <0.0..20.0>\nnegative_prompt = <text>\nenhance = false, <boolean>"


@pytest.fixture(params=[Fal, Replicate])
def service(request, site):
    with request.param() as running:
        yield running


def only(kind):
    return pytest.mark.parametrize("service", [kind], indirect=True)


def parked(assistant, service, **settings):
    service.finish.clear()
    generation_id = assistant.start(service.add_model(**settings), "a fox")
    until(Generation.objects.filter(pk=generation_id, parked=True).exists)
    return generation_id


def size_of(data_url):
    return opened(base64.b64decode(data_url.partition(",")[2])).size


def test_a_model_is_described_by_its_own_schema(service, assistant):
    model_id = service.add_model(options=choices.parse_options(OPTIONS))
    [model] = [each for each in assistant.call("list_models")["models"] if each["id"] == model_id]
    assert [each["name"] for each in model["inputs"]] == ["image", "mask", "references"]
    assert (model["maxCount"], model["aspectRatios"]) == (4, ["1:1", "16:9"])
    kinds = {each["name"]: each["type"] for each in model["options"]}
    assert kinds == {
        "seed": "integer",
        "guidance_scale": "number",
        "negative_prompt": "string",
        "enhance": "boolean",
    }
    assert catalog.find(model_id).engine.probe(MediaModel.objects.get(pk=model_id))


def test_an_order_arrives_in_the_models_own_names_and_types(service, assistant):
    model, source = (
        service.add_model(options=choices.parse_options(OPTIONS)),
        assistant.start(wait=True),
    )
    options = {"guidance_scale": "7.5", "negative_prompt": 404, "enhance": "true", "seed": 9}
    given = {"inputs": ["upload", source, source, source], "aspectRatio": "16:9", "count": 2}
    generation_id = assistant.start(model, "a fox", options=options, **given)
    done = assistant.upload(generation_id, picture(size=(48, 48)), wait=True)
    assert [http.get(each["url"]).content for each in done["outputs"]] == variations(2)
    names = {
        Fal: ("image_url", "mask_url", "reference_image_urls", "num_images", "image_size"),
        Replicate: ("image", "mask", "reference_images", "num_outputs", "aspect_ratio"),
    }
    image, mask, references, count, ratio = map(service.sent.pop, names[type(service)])
    assert (size_of(image), size_of(mask), len(references), count) == ((48, 48), (48, 48), 2, 2)
    assert ratio == {Fal: "landscape_16_9", Replicate: "16:9"}[type(service)]
    typed = {"guidance_scale": 7.5, "negative_prompt": "404", "enhance": True, "seed": 9}
    assert service.sent == {"prompt": "a fox", **typed}


def test_three_of_four_are_paid_for(service, person, assistant):
    service.most_delivered = 3
    done = assistant.wait(assistant.start(service.add_model(), "a fox", count=4))
    assert (len(done["outputs"]), done["credits"], assistant.credits()) == (3, 9, (91, 0))
    person.assert_ledger_adds_up()


def test_a_failure_is_refunded_and_says_why(service, assistant):
    service.failure = "No foxes"
    done = assistant.wait(assistant.start(service.add_model(), "a fox"))
    assert (done["status"], assistant.credits()) == ("failed", (100, 0))
    assert "No foxes" in done["error"]


def test_a_job_whose_reply_was_lost_is_not_sent_again(service, assistant):
    model = service.add_model()
    service.script(service.start_path, cut)
    assert assistant.wait(assistant.start(model, "a fox"))["status"] == "failed"
    assert (len(service.requests(service.start_path)), assistant.credits()) == (1, (100, 0))


def test_a_waiting_job_holds_no_lease_and_outlasts_an_outage(service, assistant):
    generation_id = parked(assistant, service)
    service.script(next(iter(service.jobs)), status(503), cut)
    until(lambda: not any(service.scripted.values()))
    sweep.recover()
    assert Generation.objects.get(pk=generation_id).lease_until is None
    service.finish.set()
    assert assistant.output(generation_id) == picture() and len(service.jobs) == 1


def test_a_model_runs_no_more_at_once_than_it_may(service, assistant):
    first = parked(assistant, service, concurrency=1)
    second = assistant.start(assistant.state(first)["modelId"], "a hen")
    assert assistant.wait(second, 1)["status"] == "queued"
    assistant.call("cancel_generation", generationId=first)
    until(lambda: len(service.jobs) == 2)
    service.finish.set()
    assert assistant.output(second)


@pytest.mark.parametrize("begun", [False, True])
def test_a_cancel_that_stops_the_work_is_refunded(service, assistant, begun):
    service.begun = begun
    generation_id = parked(assistant, service)
    assistant.call("cancel_generation", generationId=generation_id)
    assert assistant.wait(generation_id)["status"] == "cancelled"
    assert assistant.call("cancel_generation", generationId=generation_id)["creditsRefunded"] == 3
    assert all(job.cancelled for job in service.jobs.values()) and assistant.credits() == (100, 0)


def test_work_that_goes_on_despite_a_cancel_is_delivered_and_paid(service, person, assistant):
    service.begun, service.obeys_cancel = True, False
    generation_id = parked(assistant, service)
    asked = person.web.submit(f"/generations/{generation_id}/cancel/")
    assert "Its engine is asked to stop" in asked.text
    until(lambda: any(seen.path.endswith("/cancel") for seen in service.seen))
    assert assistant.credits() == (97, 3)
    service.finish.set()
    assert assistant.output(generation_id) and assistant.credits() == (97, 0)
    assert assistant.call("cancel_generation", generationId=generation_id)["creditsRefunded"] == 0


def sent_earlier(generation_id, minutes):
    earlier = F("sent_at") - timedelta(minutes=minutes)
    Generation.objects.filter(pk=generation_id).update(sent_at=earlier)


def test_a_job_past_its_time_limit_is_stopped_there(service, assistant):
    sent_earlier(generation_id := parked(assistant, service), 61)
    assert "time limit" in assistant.wait(generation_id)["error"]
    assert all(job.cancelled for job in service.jobs.values())


@pytest.mark.parametrize(("minutes", "ending"), [(61, "completed"), (71, "failed")])
def test_one_that_does_not_stop_has_a_while_to_deliver(service, assistant, minutes, ending):
    service.begun, service.obeys_cancel = True, False
    sent_earlier(generation_id := parked(assistant, service), minutes)
    until(lambda: any(seen.path.endswith("/cancel") for seen in service.seen))
    if ending == "completed":
        service.finish.set()
    assert assistant.wait(generation_id)["status"] == ending


def test_a_refused_cancel_loses_no_result(service, person, assistant):
    generation_id = parked(assistant, service)
    service.script("/cancel", *[status(500)] * 20)
    person.web.submit(f"/generations/{generation_id}/cancel/")
    until(lambda: len(service.scripted["/cancel"]) < 20)
    service.finish.set()
    assert assistant.output(generation_id) and len(service.scripted["/cancel"]) > 15


def test_trouble_in_fetching_a_result_loses_none_of_it(service, assistant, monkeypatch):
    monkeypatch.setattr(remote, "_pause", lambda *_: 0)
    service.script("/outputs/1", *[cut] * 6, *[status(429)] * 6)
    done = assistant.wait(assistant.start(service.add_model(), "a fox", count=2))
    assert (len(done["outputs"]), len(service.jobs), service.scripted["/outputs/1"]) == (2, 1, [])


@only(Fal)
def test_the_first_of_a_list_of_images_is_the_one_to_edit(service, assistant):
    del service.properties["image_url"]
    source = assistant.start(wait=True)
    generation_id = assistant.start(service.add_model(), "a", inputs=["upload", source, source])
    assistant.upload(generation_id, picture(size=(48, 48)), wait=True)
    first, second = map(size_of, service.sent["reference_image_urls"])
    assert first == size_of(service.sent["mask_url"]) == (48, 48) != second


def test_a_video_comes_with_its_length_a_still_and_a_link(service, assistant):
    service.makes = "mp4", recording("", "mp4", "aac", "libx264")
    order = {"modelId": service.add_model(output="video"), "prompt": "a fox", "wait": True}
    result = assistant.result("generate", **order)
    [output], (_, still, link) = result["structuredContent"]["outputs"], result["content"]
    assert output["seconds"] == pytest.approx(1, abs=0.1)
    assert opened(base64.b64decode(still["data"])).size == (64, 64)
    assert (link["type"], link["uri"], link["mimeType"]) == (
        "resource_link",
        output["url"],
        "video/mp4",
    )
    older = assistant.using(version="2025-03-26").result("generate", **order)
    assert [block["type"] for block in older["content"]] == ["text", "image"]


@only(Replicate)
@pytest.mark.parametrize(
    ("container", "codec"), [("mp3", "libmp3lame"), ("mp4", "aac"), ("wav", "pcm_s16le")]
)
def test_audio_goes_in_without_its_tags(service, assistant, container, codec):
    service.properties = {
        "prompt": {"type": "string"},
        "audio": {"type": "string", "format": "uri"},
    }
    service.makes = "mp3", MP3
    order = {"modelId": service.add_model(output="audio"), "prompt": "a choir"}
    assert "must be audio" in assistant.error(
        "generate", **order, inputs=[assistant.start(wait=True)]
    )
    reserved = assistant.call("generate", **order, inputs=["upload"])
    assert "not audio" in http.put(reserved["uploadUrl"], content=picture()).text
    sound = recording("Recorded at home", container, codec)
    [output] = assistant.upload(reserved["generationId"], sound, wait=True)["outputs"]
    kind, _, encoded_sound = service.sent["audio"].partition(",")
    assert kind.startswith("data:audio/") and b"at home" not in base64.b64decode(encoded_sound)
    assert output["seconds"] == pytest.approx(0.26, abs=0.02)


def test_an_accounts_secret_is_entered_once(service, admin):
    first, second = service.add_model("a-secret-with-a-typo"), service.add_model("")
    page = admin.web.get(f"/admin/model/{first}/")
    assert f"A new one is for {second} too" in page.text
    admin.web.submit(page, secret=SECRET)
    assert crypto.decrypt(MediaModel.objects.get(pk=second).encrypted_secret) == SECRET
    with type(service)() as elsewhere:
        other = MediaModel.objects.get(pk=elsewhere.add_model(""))
        assert "no secret" in catalog.Listing(other).problem
        assert not any(SECRET in str(seen.headers) for seen in elsewhere.seen)


@only(Fal)
def test_the_secret_goes_to_no_other_host(service, assistant):
    model = service.add_model()
    with Fal() as other:
        links = dict.fromkeys(("status_url", "response_url", "cancel_url"), other.url)
        service.script(service.start_path, status(200, links))
        assert assistant.wait(assistant.start(model, "a fox"))["status"] == "failed"
        assert other.seen == []


@only(Fal)
def test_a_blacked_out_image_is_not_paid_for(service, assistant):
    service.flagged = [True, False]
    done = assistant.wait(assistant.start(service.add_model(), "a fox", count=2))
    assert (done["credits"], http.get(done["outputUrl"]).content) == (3, variations(2)[1])


@only(Replicate)
def test_a_community_model_runs_by_version_and_a_large_file_is_uploaded(service, assistant):
    service.official, service.begun = False, True
    service.finish.clear()
    generation_id = assistant.start(service.add_model(), "a fox", inputs=["upload"])
    assistant.upload(generation_id, encoded(Image.effect_noise((700, 700), 90)))
    until(lambda: assistant.state(generation_id)["progress"] == 40)
    service.finish.set()
    assert assistant.output(generation_id) and len(service.jobs) == 1
    assert opened(service.uploads[0]).size == (700, 700) and "/files/" in service.sent["image"]


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"prompt": "https://a.example/p.png", "image": {"url": "https://a.example/1"}}, ["1"]),
        ({"mask": "https://a.example/m.png", "output": ["https://a.example/2.png"]}, ["2.png"]),
        (["https://a.example/3.png", "https://a.example/log.txt", None, 7], ["3.png"]),
    ],
)
def test_which_urls_of_a_result_are_its_outputs(result, expected):
    assert hosted_replies.urls_in(result, "image") == [
        f"https://a.example/{each}" for each in expected
    ]
