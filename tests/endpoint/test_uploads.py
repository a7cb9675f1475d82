"""Uploads are bounded in time, and by a quota on the disk."""

import asyncio
import json
import os
import time

import pytest
from django.conf import settings
from PIL import Image, ImageChops, ImageFilter, ImageStat

from studio.endpoint import bodies
from studio.generations.media.limits import MAX_INPUT_BYTES
from studio.generations.models import Generation, MediaModel, StorageUse
from tests.support.assistant import envelope, http, run
from tests.support.engines import OpenAI
from tests.support.installation import until
from tests.support.pictures import encoded, opened


def noise(size):
    return Image.frombytes("RGB", size, os.urandom(size[0] * size[1] * 3))


def photo(size):
    grain = noise((size[0] // 8, size[1] // 8)).filter(ImageFilter.BoxBlur(1))
    return encoded(grain.resize(size, Image.Resampling.BICUBIC), "JPEG", quality=88)


def stored_bytes(person):
    return StorageUse.objects.get(owner=person.user).bytes


def test_a_trickle_is_cut_off_at_the_time_limit(monkeypatch):
    monkeypatch.setattr(bodies, "LONGEST_SECONDS", 0.2)

    async def trickle():
        await asyncio.sleep(0.01)
        return {"type": "http.request", "body": b"x", "more_body": True}

    async def read():
        async with bodies.spooled(trickle, "someone", 2**20, ""):
            pass

    with pytest.raises(bodies.BodyRefused, match="too slow"):
        run(read())


@pytest.mark.slow
def test_a_photo_is_kept_at_its_size_and_dropped_on_cancel(person, assistant):
    sent = photo((8000, 6000))
    with OpenAI() as engine:
        model = engine.add_model(needs_input=True, concurrency=1)
        engine.finish.clear()
        sent_on, queued = (assistant.call("generate", modelId=model, prompt="a hat") for _ in "12")
        for reserved in (sent_on, queued):
            http.put(reserved["uploadUrl"], content=sent).raise_for_status()
        received = until(lambda: engine.requests("/edits"))[0].parts["image"]
        assert len(received) < 50_000_000
        lost = ImageChops.difference(opened(received), opened(sent))
        assert max(ImageStat.Stat(lost).mean) < 1
        kept = (
            settings.DATA_DIR
            / "files"
            / Generation.objects.get(pk=queued["generationId"]).inputs[0].name
        )
        size = kept.stat().st_size
        assert size < 1.2 * len(sent) and stored_bytes(person) == 2 * size
        assistant.call("cancel_generation", generationId=queued["generationId"])
        until(lambda: not kept.exists() and stored_bytes(person) == size)
    MediaModel.objects.filter(engine="openai").delete()


@pytest.mark.slow
def test_an_output_over_the_upload_limit_can_be_an_input(assistant):
    reserved = assistant.reserve(width=4000, format="png")
    sent = encoded(noise((4000, 3000)), "JPEG", quality=60)
    http.put(reserved["uploadUrl"], content=sent).raise_for_status()
    assert len(assistant.output(reserved["generationId"])) > MAX_INPUT_BYTES
    again = assistant.start(
        "image-resize", "", inputGenerationId=reserved["generationId"], options={"width": 40}
    )
    assert opened(assistant.output(again)).size == (40, 30)


def test_a_quota_refuses_new_work_until_something_is_deleted(person, assistant, outsider, policy):
    policy(storage_quota_mb=2)
    large = encoded(noise((500, 500)))
    first = assistant.reserve(width=500)
    http.put(first["uploadUrl"], content=large).raise_for_status()
    size = len(assistant.output(first["generationId"]))
    assert stored_bytes(person) == size + Generation.objects.get(owner=person.user).inputs[0].size
    second = assistant.reserve(width=500)
    refused = http.put(second["uploadUrl"], content=large)
    assert refused.status_code == 507 and "quota of 2 MiB" in refused.text
    policy(storage_quota_mb=1)
    assert "quota" in assistant.error("generate", modelId="qr-code", prompt="x")
    assert "Storage, of 1.0 MB" in person.web.get("/credits/").text and outsider.key().start()
    person.web.submit(f"/generations/{first['generationId']}/delete/")
    assert stored_bytes(person) == 0
    assert http.put(second["uploadUrl"], content=large).status_code == 200


@pytest.mark.parametrize("padding", [0, 2**17, 2**19])
def test_a_request_that_is_held_open_past_a_revocation_is_refused(person, assistant, padding):
    body, headers = envelope("tools/call", {"name": "get_credits", "arguments": {}})
    content = json.dumps(body).encode() + b" " * padding

    def slowly():
        yield content[:10]
        time.sleep(0.2)
        person.web.submit(assistant.page + "revoke/")
        yield content[10:]

    headers |= assistant.headers | {"Content-Length": str(len(content))}
    assert http.post(assistant.url, content=slowly(), headers=headers).status_code == 401


def test_a_small_request_that_stalls_is_cut_off(monkeypatch):
    monkeypatch.setattr(bodies, "SILENT_SECONDS", 0.05)
    with pytest.raises(bodies.BodyRefused, match="too slow"):
        run(bodies.read_small(lambda: asyncio.sleep(60)))
