"""ComfyUI workflows: reading an export, guessing its inputs, and filling them in for a job."""

import copy
import json
import math
import re
import secrets
from typing import Any

from studio.generations.engines import Job, MediaModel, Refusal, choices

Graph = dict[str, dict[str, Any]]

LARGEST_WORKFLOW = 2**20
# What a job can put into a workflow, and the type of input that each one fits.
ROLES: dict[str, type] = {"prompt": str, "image": str, "width": int, "height": int, "seed": int}
LARGEST_SEED = 2**31 - 1
_SEED_INPUTS = ("seed", "noise_seed")
_TEXT_INPUTS = ("text", "prompt", "tags", "positive_prompt", "value", "string")
_SECRET_INPUT = re.compile(r"(key|token|secret|password|authorization)$", re.IGNORECASE)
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
    """ComfyUI takes "512" and 512.0 for 512, and a job must still be able to set those."""
    for node in graph.values():
        for name in node["inputs"].keys() & {"width", "height", *_SEED_INPUTS}:
            if number := re.fullmatch(r"(\d{1,20})(\.0)?", str(node["inputs"][name])):
                node["inputs"][name] = int(number[1])


def _is_node(node: object) -> bool:
    return (
        isinstance(node, dict)
        and isinstance(node.get("class_type"), str)
        and isinstance(node.get("inputs"), dict)
    )


def inputs(graph: Graph, kind: Any = str | int | float) -> dict[str, str]:
    """The inputs that hold a plain value of that type, as "node.input", with a label for each."""
    return {
        f"{node_id}.{name}": f"{node['class_type']} #{node_id}: {name}"
        + ("" if _SECRET_INPUT.search(name) else f" = {str(value)[:30]}")
        for node_id, node in graph.items()
        for name, value in node["inputs"].items()
        if isinstance(value, kind)
    }


def without_secrets(graph: Graph) -> Graph:
    graph = copy.deepcopy(graph)
    for node in graph.values():
        for name, value in node["inputs"].items():
            if isinstance(value, str) and _SECRET_INPUT.search(name):
                node["inputs"][name] = ""
    return graph


def secrets_in(graph: Graph) -> list[str]:
    """Returns the values of the inputs that are named as secrets are."""
    named = (binding for binding in inputs(graph, str) if _SECRET_INPUT.search(binding))
    # A short one is more likely a musical key.
    return [value for binding in named if len(value := _value(graph, binding)) > 5]


def input_name(binding: str) -> str:
    return binding.partition(".")[2]


def _upstream(graph: Graph, side: str) -> list[str]:
    """The nodes that feed one side of the samplers' conditioning, nearest first."""
    other = "negative" if side == "positive" else "positive"
    links = [node["inputs"].get(side) for node in graph.values()]
    found: dict[str, None] = {}
    for link in links:
        if isinstance(link, list) and link and (source := str(link[0])) in graph.keys() - found:
            found[source] = None
            links.extend(value for name, value in graph[source]["inputs"].items() if name != other)
    return list(found)


def guess_bindings(graph: Graph) -> dict[str, str]:
    def named(kind: type, *names: str) -> list[str]:
        return [binding for binding in inputs(graph, kind) if input_name(binding) in names]

    positive, negative = _upstream(graph, "positive"), _upstream(graph, "negative")

    texts = {binding: binding.partition(".")[0] for binding in named(str, *_TEXT_INPUTS)}
    candidates = {
        "prompt": [binding for binding, node_id in texts.items() if node_id in positive]
        + [binding for binding, node_id in texts.items() if node_id not in negative],
        "image": named(str, "image"),
        "width": named(int, "width"),
        "height": named(int, "height"),
        "seed": named(int, *_SEED_INPUTS),
    }
    return {role: found[0] for role, found in candidates.items() if found}


def _value(graph: Graph, binding: str) -> Any:
    node_id, _, name = binding.partition(".")
    return graph[node_id]["inputs"][name]


def sizes(model: MediaModel) -> dict[str, tuple[int, int]]:
    """The admin's sizes or, without any, the usual shapes at the workflow's own pixel count."""
    if not {"width", "height"} <= model.bindings.keys():
        return {}
    if model.sizes:
        return choices.sizes_by_ratio(model.sizes)
    width, height = (_value(model.workflow, model.bindings[side]) for side in ("width", "height"))

    def side(ratio: float) -> int:
        return max(1, round(math.sqrt(abs(width * height) * ratio) / 16)) * 16

    return {f"{x}:{y}": (side(x / y), side(y / x)) for x, y in _RATIOS}


def input_folder(model: MediaModel) -> str:
    """Where an input image goes. Only ComfyUI's own loaders are sure to find one in `temp`."""
    node = model.workflow[model.bindings["image"].partition(".")[0]]
    return "temp" if node["class_type"] in ("LoadImage", "LoadImageMask") else "input"


def filled_in(job: Job, image_name: str) -> Graph:
    model, order = job.model, job.order
    graph: Graph = copy.deepcopy(model.workflow)
    seed = order.options.get("seed", secrets.randbelow(LARGEST_SEED))
    by_role = {"prompt": order.prompt, "image": image_name, "seed": seed}
    if order.aspect_ratio:
        by_role["width"], by_role["height"] = sizes(model)[order.aspect_ratio]
    values = {model.bindings[role]: by_role[role] for role in by_role.keys() & model.bindings}
    for binding, allowed in model.options.items():
        chosen = order.options.get(input_name(binding), allowed[0])
        is_text = isinstance(_value(graph, binding), str)
        values[binding] = chosen if is_text else choices.typed(chosen)
    # An identical graph would return another job's cached file.
    for binding in inputs(graph, str):
        if input_name(binding) == "filename_prefix":
            values[binding] = f"studio/{job.id}"
    for binding, value in values.items():
        node_id, _, name = binding.partition(".")
        graph[node_id]["inputs"][name] = value
    return graph
