"""ComfyUI workflows: reading an export, its secrets, and filling it in for a job."""

import copy
import json
import math
import re
import secrets
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from studio.generations.engines import Input, Job, MediaModel, Refusal, choices, workflow_sizes
from studio.generations.engines.workflow_graph import (
    SECRET_INPUT,
    Graph,
    Workflow,
    input_name,
    is_whole_number,
    node_of,
)
from studio.generations.specs import AUDIO, IMAGE, MASK, REFERENCES

LARGEST_WORKFLOW = 2**20
LARGEST_SEED = 2**31 - 1
_INPUTS = {each.name: each for each in (IMAGE, MASK, AUDIO, REFERENCES)}
_RATIOS = ((1, 1), (4, 3), (3, 4), (3, 2), (2, 3), (16, 9), (9, 16))


def _refusal(message: str) -> Refusal:
    return Refusal(message, field="workflow")


def read(content: bytes) -> Graph:
    if len(content) > LARGEST_WORKFLOW:
        raise _refusal(f"A workflow is at most {LARGEST_WORKFLOW >> 20} MiB.")
    try:
        graph = json.loads(content)
        # What the database could not store is refused here: NaN, NUL, half a surrogate pair.
        if b"\\u0000" in json.dumps(graph, allow_nan=False, ensure_ascii=False).encode():
            raise ValueError("it holds a NUL character")
    except (ValueError, RecursionError) as error:
        raise _refusal(f"The workflow is not valid JSON: {error}.") from None
    if isinstance(graph, dict) and isinstance(graph.get("nodes"), list):
        raise _refusal(
            "This workflow is in the editor's format. In ComfyUI choose Workflow (or File), "
            "then Export (API), and use that file."
        )
    if isinstance(graph, dict) and not _is_node(graph.get("prompt")):
        graph = graph.get("prompt", graph)
    if not (isinstance(graph, dict) and graph and all(map(_is_node, graph.values()))):
        raise _refusal("This is not a ComfyUI workflow in the API format. Use Export (API).")
    _restore_whole_numbers(graph)
    return graph


def _restore_whole_numbers(graph: Graph) -> None:
    """Converts sizes and seeds like "512" and 512.0 to integers, so that a job can set them.

    ComfyUI accepts all three forms.
    """
    for node in graph.values():
        for name in node["inputs"].keys() & {"width", "height", "seed", "noise_seed"}:
            if number := re.fullmatch(r"(\d{1,20})(\.0)?", str(node["inputs"][name])):
                node["inputs"][name] = int(number[1])


def _is_node(node: object) -> bool:
    return (
        isinstance(node, dict)
        and isinstance(node.get("class_type"), str)
        and isinstance(node.get("inputs"), dict)
    )


def of(model: MediaModel) -> Workflow:
    return Workflow(model.workflow, model.output, model.options)


def without_secrets(graph: Graph) -> Graph:
    graph = copy.deepcopy(graph)
    for node in graph.values():
        for name, value in node["inputs"].items():
            if isinstance(value, str) and SECRET_INPUT.search(name):
                node["inputs"][name] = ""
    return graph


def secrets_in(graph: Graph) -> list[str]:
    """Returns the values of the inputs whose names suggest a secret."""
    inputs = (item for node in graph.values() for item in node["inputs"].items())
    named = (value for name, value in inputs if SECRET_INPUT.search(name))
    # A short value is more likely a musical key than an API key.
    return [value for value in named if isinstance(value, str) and len(value) > 5]


def sizes(model: MediaModel) -> tuple[str, ...]:
    """Returns the admin's sizes or, without any, the usual shapes at the workflow's pixel count.

    There are none if the output would not have them.
    """
    workflow = of(model)
    bound = model.bindings.keys() >= set(workflow_sizes.SIDES)
    if not bound or workflow_sizes.why_ignored(workflow, model.bindings):
        return ()
    pixels = workflow_sizes.sample_pixels(workflow, model.bindings)

    def side(ratio: float) -> int:
        return max(1, round(math.sqrt(pixels * ratio) / 16)) * 16

    usual = (f"{x}:{y}={side(x / y)}x{side(y / x)}" for x, y in _RATIOS)
    return model.sizes or (choices.AUTO, *usual)


class Place(NamedTuple):
    """Where one input file goes."""

    role: str
    # Among the references, from 0.
    number: int
    bindings: tuple[str, ...]
    # ComfyUI's folder. Only its own image loaders are sure to find a file in `temp`.
    folder: str


def places(model: MediaModel) -> list[Place]:
    """Each reference has a loader of its own. All the loaders of any other role share a file."""
    found = []
    for role in _INPUTS:
        bound = model.bindings.get(role, [])
        groups = [[each] for each in bound] if role == "references" else filter(None, [bound])
        for number, group in enumerate(groups):
            loaders = {of(model).kind(node_of(binding)) for binding in group}
            folder = "temp" if loaders <= {"LoadImage", "LoadImageMask"} else "input"
            found.append(Place(role, number, tuple(group), folder))
    return found


def inputs(model: MediaModel) -> tuple[Input, ...]:
    """All are required, or the workflow's own sample would be used."""
    counts = Counter(place.role for place in places(model))
    return tuple(
        replace(_INPUTS[role], required=True, most=count, least=count)
        for role, count in counts.items()
    )


def batch_inputs(model: MediaModel) -> list[str]:
    """Returns the inputs that say how many outputs to make. In a video they may count frames."""
    workflow = of(model)
    found = [
        each for each in workflow.inputs(*workflow.used_nodes) if input_name(each) == "batch_size"
    ]
    free = (
        each
        for each in found
        if is_whole_number(workflow.value(each)) and each not in model.options
    )
    return [] if model.output == "video" else list(free)


def filled_in(job: Job, uploaded: Mapping[Place, str]) -> Graph:
    model, order, workflow = job.model, job.order, of(job.model)
    # An order has a seed unless the model gained that role while the order waited.
    seed = order.options.get("seed", secrets.randbelow(LARGEST_SEED))
    values: dict[str, Any] = {}
    for role, value in (("prompt", order.prompt), ("seed", seed)):
        values |= dict.fromkeys(model.bindings.get(role, ()), value)
    for place, name in uploaded.items():
        values |= dict.fromkeys(place.bindings, name)
    if order.count > 1:
        values |= dict.fromkeys(batch_inputs(model), order.count)
    if size := choices.size_for(sizes(model), order.aspect_ratio):
        values |= workflow_sizes.size_values(workflow, model.bindings, size)
    for binding, allowed in model.options.items():
        chosen = order.options.get(input_name(binding), choices.offered(binding, allowed).default)
        is_text = isinstance(workflow.value(binding), str)
        if chosen is not None:
            values[binding] = choices.as_sent(
                list(map(choices.unquoted, allowed)), chosen, is_text=is_text
            )
    # An identical graph would return another job's cached file.
    for binding in workflow.inputs(*workflow.graph):
        if input_name(binding) == "filename_prefix" and not workflow.source(binding):
            values[binding] = f"studio/{job.id}"
    graph: Graph = copy.deepcopy(model.workflow)
    for binding, value in values.items():
        graph[node_of(binding)]["inputs"][input_name(binding)] = value
    return graph
