"""Several inputs in and several outputs out, and what each costs and is allowed."""

import io
import zipfile

import pytest
from PIL import Image

from studio.generations.models import GenerationFile, StorageUse
from studio.ledger.models import Entry
from tests.support.assistant import at_once, http
from tests.support.engines import WORKFLOW, ComfyUI, OpenAI, editing_workflow, variations
from tests.support.pictures import encoded, opened, picture
from tests.support.web import Visitor

pytestmark = pytest.mark.usefixtures("only_the_built_in_models_remain")

HALF_MASK = encoded(
    Image.linear_gradient("L").point(lambda shade: 255 * (shade > 127)).resize((32, 16), 0)
)


@pytest.fixture
def engine(site):
    with OpenAI() as running:
        running.model = running.add_model(remote_model="gpt-image-1")
        yield running


def test_four_variations_in_one_call(engine, assistant):
    result = assistant.result(
        "generate", modelId=engine.model, prompt="a fox", count=4, wait=True, title="Fox / logo"
    )
    done = result["structuredContent"]
    downloads = [http.get(each["url"]) for each in done["outputs"]]
    assert [each.content for each in downloads] == variations(4)
    assert downloads[1].headers["content-disposition"] == 'inline; filename="fox-logo-2.png"'
    assert done["outputUrl"] == done["outputs"][0]["url"]
    assert [block["type"] for block in result["content"]] == ["text", *["image"] * 4]
    assert (done["credits"], assistant.credits()) == (12, (88, 0))
    assert "so none is number 5" in http.get(done["outputUrl"] + "&output=5").text


def test_the_ledger_is_exact_when_three_of_four_come(engine, new_person, new_team):
    engine.most_delivered, person = 3, new_person(team=new_team(monthly_cap=12))
    assistant = person.key(budget=12)
    engine.finish.clear()
    generation_id = assistant.start(engine.model, "a fox", count=4)
    assert assistant.credits() == (88, 12)
    engine.finish.set()
    assert (assistant.wait(generation_id)["credits"], assistant.credits()) == (9, (91, 0))
    entries = Entry.objects.filter(reference=generation_id).order_by("pk")
    assert list(entries.values_list("kind", "amount")) == [
        ("hold", 12),
        ("spend", 9),
        ("refund", 3),
    ]
    assert assistant.call("cancel_generation", generationId=generation_id)["creditsRefunded"] == 3
    assert "3 of 4 came" in person.web.get(f"/generations/{generation_id}/").text
    # The budget and the team's cap have the rest back, and no more.
    assert assistant.output(assistant.start(engine.model, "a hen"))
    assert "cap" in person.key().error("generate", modelId="qr-code", prompt="a")
    person.assert_ledger_adds_up()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"count": 9}, "count"),
        ({"count": 2, "modelId": "qr-code"}, "one output at a time"),
        ({"count": 4, "maxCredits": 11}, "price is 12"),
        ({"inputs": ["none", "upload"]}, "needs an image"),
        ({"inputs": ["upload"] * 11}, "at most 10 inputs"),
        ({"inputs": ["fox.png"]}, "not 'fox.png'"),
        ({"title": "x" * 101}, "at most 100 characters"),
    ],
)
def test_an_order_that_cannot_work_holds_nothing(engine, assistant, arguments, cause):
    assert cause in assistant.error(
        "generate", **{"modelId": engine.model, "prompt": "a", **arguments}
    )
    assert assistant.credits() == (100, 0)


def test_a_key_for_one_order_does_not_serve_another(engine, assistant):
    order = {"modelId": engine.model, "prompt": "a", "idempotencyKey": "k"}
    first = assistant.call("generate", **order)["generationId"]
    assert assistant.call("generate", **order, count=1, inputs=[None])["generationId"] == first
    for change in ({"count": 2}, {"title": "A"}, {"inputs": [f"{first}:2"]}):
        assert "other arguments" in assistant.error("generate", **order, **change)


def test_an_edit_with_a_mask_and_references(engine, assistant):
    made = assistant.start(engine.model, "a fox", count=3, wait=True)
    reserved = assistant.call(
        "generate",
        modelId=engine.model,
        prompt="a hat",
        inputs=[made, "upload", f"{made}:3", "upload"],
    )
    assert reserved["awaitedInputs"] == ["mask", "references-2"]
    link = reserved["uploadUrl"]
    assert "Say which input" in http.put(link, content=HALF_MASK).text
    sent = [http.put(f"{link}&input=mask", content=HALF_MASK) for _ in range(2)]
    assert sent[0].json()["awaitedInputs"] == ["references-2"] and "awaits no input" in sent[1].text
    assert assistant.upload(reserved["generationId"], picture(size=(9, 9)), wait=True)["outputs"]
    parts = engine.requests("/edits")[0].part_list
    assert [opened(each).width for name, each in parts if name == "image[]"] == [64, 66, 9]
    mask = opened(dict(parts)["mask"])
    assert (mask.size, mask.getpixel((5, 2))[-1], mask.getpixel((5, 30))[-1]) == ((64, 32), 255, 0)


def test_a_mask_of_another_shape_is_refused_and_still_awaited(engine, assistant):
    made, order = (
        assistant.start(engine.model, "a", wait=True),
        {"modelId": engine.model, "prompt": "a"},
    )
    square = assistant.start(wait=True)
    assert "same shape" in assistant.error("generate", **order, inputs=[made, square])
    link = assistant.call("generate", **order, inputs=[made, "upload"])["uploadUrl"]
    assert "same shape" in http.put(link, content=picture(size=(30, 90))).text
    # Java asks for HTML by default.
    assert "received" in http.put(link, content=HALF_MASK, headers={"Accept": "text/html"}).text


def test_padding_around_one_input_skips_nothing(engine, assistant):
    order = {"modelId": engine.model, "prompt": "a", "inputs": [None, "", "upload"], "title": 2027}
    assert assistant.call("generate", **order)["awaitedInputs"] == ["image"]


def test_one_page_takes_every_input_and_keeps_the_good_ones(engine, person, assistant):
    reserved = assistant.call(
        "generate", modelId=engine.model, prompt="a hat", inputs=["upload"] * 2
    )
    visitor = Visitor(person.url)
    page = visitor.get(reserved["uploadUrl"])
    refused = visitor.submit(
        page, files={"image": ("a.png", picture()), "mask": ("b.png", b"junk")}
    )
    assert [field["name"] for field in refused.html.select("[type=file]")] == ["mask"]
    assert "not an image" in refused.error_beside("mask")
    # The first tab again, whose image must not be taken for the mask.
    assert "Send a file" in visitor.submit(page, files={"image": ("a.png", picture("JPEG"))}).text
    assert "Files received" in visitor.submit(refused, files={"mask": ("b.png", HALF_MASK)}).text
    assert assistant.output(reserved["generationId"])


def test_inputs_that_arrive_together_start_it_once_and_are_counted_once(engine, person, assistant):
    reserved = assistant.call(
        "generate", modelId=engine.model, prompt="a hat", inputs=["upload"] * 2
    )
    link = reserved["uploadUrl"] + "&input="
    sent = at_once(4, lambda n: http.put(link + ("image", "mask")[n % 2], content=picture()))
    assert sum(each.is_success for each in sent) == 2
    assert assistant.output(reserved["generationId"]) and len(engine.requests("/edits")) == 1
    sizes = GenerationFile.objects.filter(generation__owner=person.user).values_list(
        "size", flat=True
    )
    assert StorageUse.objects.get(owner=person.user).bytes == sum(sizes)
    person.web.submit(f"/generations/{reserved['generationId']}/delete/")
    assert StorageUse.objects.get(owner=person.user).bytes == 0


def test_no_input_or_preview_is_a_way_around_a_hidden_tool(engine, person, assistant, outsider):
    made = assistant.start(engine.model, "a fox", count=2, wait=True)
    blind = person.key(tools=("generate", "wait_generation"))
    own = blind.result("generate", modelId=engine.model, prompt="a hen", wait=True)
    assert len(own["content"]) == 1 and "outputs" not in own["structuredContent"]
    for someone, first in (
        (blind, own["structuredContent"]["generationId"]),
        (outsider.key(), "upload"),
    ):
        order = {"modelId": engine.model, "prompt": "a hat", "inputs": [first, "none", f"{made}:2"]}
        assert "No such generation" in someone.error("generate", **order)
    asking = person.key(ask_first=("download_output",))
    assert len(asking.result("generate", modelId="qr-code", prompt="a", wait=True)["content"]) == 1


def test_a_poster_places_its_inputs(engine, assistant):
    made = assistant.start(engine.model, "a fox", count=2, wait=True)
    code = assistant.start(options={"color": "#004400", "background": "#ffffcc"}, wait=True)
    poster = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="200">'
        '<image href="input:1" width="200" height="100"/>'
        '<image href="input:2" x="200" width="200" height="200"/></svg>'
    )
    drawn = opened(
        assistant.output(assistant.start("svg-render", poster, inputs=[f"{made}:2", code]))
    )
    scale = drawn.width / 400
    colors = [drawn.convert("RGB").getpixel((x * scale, 5 * scale)) for x in (20, 180, 203)]
    assert colors == [(255, 0, 0), (0, 0, 255), (255, 255, 204)]
    assert "input:2" in assistant.error(
        "generate", modelId="svg-render", prompt=poster, inputs=[made]
    )


def test_a_qr_code_that_no_phone_could_read_is_refused(assistant):
    order = {"modelId": "qr-code", "prompt": "a", "options": {"color": "#eeeeee"}}
    assert "darker" in assistant.error("generate", **order)


def test_comfyui_keeps_a_whole_batch(assistant):
    latent = {
        "class_type": "EmptyLatentImage",
        "inputs": {"width": 512, "height": 512, "batch_size": 4},
    }
    with ComfyUI() as comfy:
        comfy.batch, model = 4, comfy.add_model(workflow=WORKFLOW | {"5": latent})
        as_saved = assistant.wait(assistant.start(model, "a fox"))
        comfy.batch = 2
        as_ordered = assistant.wait(assistant.start(model, "a fox", count=2))
    batches = [
        each.json["prompt"]["5"]["inputs"]["batch_size"] for each in comfy.requests("/prompt")
    ]
    assert (len(as_saved["outputs"]), as_saved["credits"]) == (4, 3)
    assert (len(as_ordered["outputs"]), as_ordered["credits"], batches) == (2, 6, [4, 2])


def test_comfyui_takes_a_mask_and_a_reference(assistant):
    loaders = {
        "11": {"class_type": "LoadImageMask", "inputs": {"image": "m.png", "channel": "alpha"}},
        "12": {"class_type": "LoadImage", "inputs": {"image": "style.png"}},
    }
    workflow = editing_workflow() | loaders
    workflow["5"] = {
        "class_type": "Inpaint",
        "inputs": {"pixels": ["10", 0], "mask": ["11", 0], "style": ["12", 0]},
    }
    with ComfyUI() as comfy:
        reserved = assistant.call(
            "generate", modelId=comfy.add_model(workflow=workflow), prompt="a"
        )
        assert reserved["awaitedInputs"] == ["image", "mask", "references"]
        files = {"image": picture(), "mask": HALF_MASK, "references": picture(size=(9, 9))}
        http.post(reserved["uploadUrl"], files=files).raise_for_status()
        assert assistant.output(reserved["generationId"])
    uploaded = [opened(each.parts["image"]).size for each in comfy.requests("/upload")[:3]]
    graph = comfy.requests("/prompt")[0].json["prompt"]
    assert sorted(uploaded) == [(9, 9), (64, 32), (64, 32)]
    assert len({graph[node]["inputs"]["image"] for node in ("10", "11", "12")}) == 3


def test_a_zip_of_a_selection(engine, person, assistant, outsider):
    chosen = [assistant.start(engine.model, "a", count=2, title="Fox", wait=True) for _ in "12"]
    assert set(person.web.get("/generations/").values("value")) >= set(chosen)
    reply = person.web.get("/generations/zip/", params={"selected": chosen}).response
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        assert archive.namelist() == ["fox-1.png", "fox-2.png", "fox-1 (2).png", "fox-2 (2).png"]
        assert list(map(archive.read, archive.namelist())) == variations(2) * 2
    assert not any(name.startswith("x-studio") for name in reply.headers)
    assert outsider.web.get("/generations/zip/", params={"selected": chosen}).status == 400


def test_again_with_changes_keeps_the_order_and_its_inputs(engine, person, assistant, outsider):
    made = assistant.start(engine.model, "a fox", count=2, wait=True)
    order = {"inputs": [made, "none", f"{made}:2"], "count": 2, "title": "Hat", "wait": True}
    again = f"/generations/new/?from={assistant.start(engine.model, 'a hat', **order)}"
    page = person.web.submit(again, prompt="a red hat", files={"mask": ("m.png", HALF_MASK)})
    done = assistant.wait(page.response.url.path.split("/")[-2])
    first, second = engine.requests("/edits")
    assert (done["title"], len(done["outputs"]), second.parts["prompt"]) == ("Hat", 2, b"a red hat")
    images = [
        [opened(each).size for name, each in sent.part_list if "image" in name]
        for sent in (first, second)
    ]
    assert images[0] == images[1] == [(64, 32), (65, 32)] and "mask" in second.parts
    assert outsider.web.get(again).status == 404
