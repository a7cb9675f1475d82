"""Which inputs of a ComfyUI workflow get each part of a job, and what an admin is told."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.errors import Refusal
from studio.generations.engines import workflow_roles, workflows
from studio.generations.engines.comfyui import ComfyUI
from studio.generations.engines.workflow_graph import Workflow
from studio.generations.engines.workflow_progress import Progress
from studio.generations.models import MediaModel
from studio.generations.specs import Order
from tests.support import graphs
from tests.support.graphs import graph, link, node

PROMPT, IMAGE, WIDTH, HEIGHT, SEED = "a fox", "upload.png", 1344, 768, 77
USUAL = {"7.text": PROMPT, "5.width": WIDTH, "5.height": HEIGHT, "3.seed": SEED}


def model_of(nodes, bindings=(), **settings):
    model = MediaModel(engine="comfyui", workflow=nodes, **settings)
    chosen = workflow_roles.guess(workflows.of(model)) | dict(bindings)
    model.bindings = {role: inputs for role, inputs in chosen.items() if inputs}
    return model


def filled_in(model, order):
    names = {
        place: IMAGE if place.role == "image" else f"upload-{place.role}"
        for place in workflows.places(model)
    }
    return workflows.filled_in(SimpleNamespace(id="job", model=model, order=order), names)


def changed_by_a_job(model):
    spec = ComfyUI().spec(model)
    order = spec.clean(Order(PROMPT, "16:9" if spec.aspect_ratios else "", {"seed": SEED}))
    filled = filled_in(model, order)
    before, after = workflows.of(model), Workflow(filled, model.output)
    changed = [each for each in before.inputs(*filled) if after.value(each) != before.value(each)]
    return {each: after.value(each) for each in changed if each != "9.filename_prefix"}


NO_SIZE = {"5.width": None, "5.height": None}
# How what a job changes differs from `USUAL`.
SHAPES = {
    graphs.enhancer_with_joined_instructions: {
        "7.text": None,
        "21.value": PROMPT,
        "23.sampling_mode.seed": SEED,
    },
    graphs.enhancer_with_a_template: {"7.text": None, "21.value": PROMPT},
    graphs.two_texts: {"7.text": None, "7.clip_l": PROMPT, "7.t5xxl": PROMPT},
    graphs.base_and_refiner: {
        **{"7.text": None, "7.text_g": PROMPT, "7.text_l": PROMPT, "12.text": PROMPT},
        **{"3.seed": None, "10.seed": SEED, "11.seed": SEED},
        **{"7.target_width": WIDTH, "7.target_height": HEIGHT},
    },
    graphs.size_on_a_scheduler: {"20.width": WIDTH, "20.height": HEIGHT},
    graphs.size_from_a_picker: {"20.width": WIDTH, "20.height": HEIGHT},
    graphs.halved_size_and_a_placeholder: NO_SIZE | {"20.value": WIDTH, "21.value": HEIGHT},
    graphs.size_measured_from_a_blank: NO_SIZE | {"20.width": WIDTH, "20.height": HEIGHT},
    graphs.picker_with_a_preset: {},
    graphs.hosted_model: dict.fromkeys(USUAL) | {"8.prompt": PROMPT, "8.seed": SEED},
    graphs.one_number_for_both_sides: {},
    graphs.second_larger_pass: {
        **{"5.width": WIDTH // 2, "5.height": HEIGHT // 2},
        **{"20.width": WIDTH, "20.height": HEIGHT, "21.seed": SEED},
    },
    graphs.two_images: NO_SIZE
    | {"7.text": None, "7.prompt": PROMPT, "21.image": IMAGE, "20.image": "upload-references"},
    graphs.latent_switched_off: NO_SIZE | {"20.image": IMAGE},
    graphs.leftovers: {},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_job_changes_these_inputs_and_no_others(shape):
    model = model_of(shape())
    ComfyUI().check_settings(model)
    model.sizes = (f"16:9={WIDTH}x{HEIGHT}",)
    expected = {each: value for each, value in (USUAL | SHAPES[shape]).items() if value}
    assert changed_by_a_job(model) == expected


def test_the_negative_prompt_is_never_taken():
    nodes = graph(n7=node("ConditioningZeroOut"))
    assert "prompt" not in model_of(nodes).bindings


def test_only_the_saved_file_of_the_models_kind_counts():
    nodes = graph(
        n20=node("HostedVideo", prompt="waves", seed=3),
        n21=node("SaveVideo", filename_prefix="x", video=link(20)),
    )
    assert model_of(nodes).bindings["prompt"] == ["7.text"]
    assert model_of(nodes, output="video").bindings["prompt"] == ["20.prompt"]


def test_a_preset_on_custom_leaves_the_size_to_us():
    assert model_of(graphs.hosted_model("Custom")).bindings["width"] == ["8.width"]


def test_the_usual_shapes_have_a_pickers_pixel_count():
    assert "1:1=2048x2048" in workflows.sizes(model_of(graphs.size_from_a_picker()))


@pytest.mark.parametrize(
    ("shape", "wrong", "reason"),
    [
        (graphs.size_on_a_scheduler, "20", "set by 5.width"),
        (graphs.halved_size_and_a_placeholder, "19", "set by 20.value"),
        (graphs.picker_with_a_preset, "20", "set by 5.width"),
        (graphs.hosted_model, "8", "chosen by 8.size_preset"),
        (graphs.second_larger_pass, "5", "set by 20.width"),
        (graphs.latent_switched_off, "5", "does not depend on 5.width"),
        (graphs.leftovers, "21", "does not depend on 21.width"),
    ],
)
def test_a_size_that_would_be_ignored_is_neither_saved_nor_offered(shape, wrong, reason):
    model = model_of(shape(), {side: [f"{wrong}.{side}"] for side in ("width", "height")})
    assert ComfyUI().spec(model).aspect_ratios == ()
    with pytest.raises(Refusal, match=reason):
        ComfyUI().check_settings(model)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"bindings": {"prompt": ["20.text"]}}, "prompt would be ignored"),
        ({"bindings": {"prompt": ["7.text", "7.nope"]}}, "no input 7.nope"),
        ({"bindings": {"seed": ["5.width"]}}, "cannot take the width and the seed"),
        ({"bindings": {"height": []}}, "height is set by 5.height"),
        ({"bindings": {"width": [], "height": []}, "sizes": ("8x8",)}, "sizes would be ignored"),
        ({"options": {"5.width": ["512"]}}, "takes the width"),
        ({"options": {"3.steps": ["20", "many"]}}, "takes a number, not many"),
    ],
)
def test_settings_that_cannot_work(settings, reason):
    with pytest.raises(Refusal, match=reason):
        ComfyUI().check_settings(model_of(graphs.leftovers(), **settings))


def samples_of(model):
    found = workflow_roles.samples(workflows.of(model), model.bindings, model.options)
    return {sample.input: sample.kind for sample in found}


def test_samples_are_what_is_used_and_not_replaced():
    negative = {"6.text": "negative prompt"}
    assert samples_of(model_of(graphs.leftovers())) == negative
    assert samples_of(model_of(graphs.leftovers(), options={"6.text": ["ugly"]})) == {}
    assert samples_of(model_of(graphs.two_images(), {"references": []})) == negative | {
        "20.image": "file"
    }
    partly = model_of(graphs.two_texts(), {"prompt": ["7.t5xxl"], "seed": []})
    assert samples_of(partly) == negative | {"7.clip_l": "text", "3.seed": "seed"}


def test_a_secret_is_no_sample_even_from_a_node_of_its_own():
    nodes = graph(
        n20=graphs.text("a long pass phrase of many words that opens the account"),
        n8=node("Hosted", samples=link(3), api_key=link(20), token="one two three " * 5),
    )
    assert samples_of(model_of(nodes)).keys() == {"6.text"}


def percents(nodes, *reports):
    progress = Progress(Workflow(nodes, "image"))
    messages = ({"node": at, "value": value, "max": 10} for at, value in reports)
    return [progress.percent(json.dumps({"type": "progress", "data": m})) for m in messages]


def test_progress_counts_samplers_and_not_an_enhancer_or_a_decoder():
    reports = ("23", 10), ("3", 5), ("8", 1)
    assert percents(graphs.enhancer_with_a_template(), *reports) == [0, 50, 100]


def test_progress_that_is_joined_late_counts_the_samplers_before():
    assert percents(graphs.base_and_refiner(), ("11", 5)) == [75]


def test_progress_of_unknown_nodes_never_fills_up_early():
    nodes = graph(n3=node("Custom", positive=link(7)))
    assert percents(nodes, ("3", 5), ("3", 10), ("8", 10)) == [25, 50, 75]


_IDS = st.sampled_from("12345")
_NAMES = "text value width height samples image seed switch on_true find replace string megapixels"
_VALUES = st.tuples(_IDS, st.integers(0, 1)).map(list) | st.sampled_from(
    ["{prompt}", "", 0, 512, 10**400, 1.5, True, None, [], ["gone", 0], {}]
)
_NODES = st.fixed_dictionaries(
    {
        "class_type": st.sampled_from(["SaveImage", "LoadImage", "EmptyLatent", "Switch"]),
        "inputs": st.dictionaries(st.sampled_from(_NAMES.split()), _VALUES),
    }
)


@given(st.dictionaries(_IDS, _NODES, min_size=1))
def test_any_graph_is_refused_or_can_be_filled_in(nodes):
    model = model_of(nodes)
    samples_of(model)
    try:
        ComfyUI().check_settings(model)
    except Refusal:
        return
    order = ComfyUI().spec(model).clean(Order(PROMPT, "4:3" if workflows.sizes(model) else ""))
    filled = filled_in(model, order)
    assert PROMPT in str(filled) or "upload" in str(filled)
