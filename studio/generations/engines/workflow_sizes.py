"""Finds the inputs of a ComfyUI workflow that decide the size of its output."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from studio.generations.engines.workflow_graph import (
    Workflow,
    input_name,
    is_whole_number,
    node_of,
    short_name,
)

SIDES = ("width", "height")
# The inputs through which a node gets the picture that it works on, the likeliest first.
PICTURE_INPUTS = (
    *("latent_image", "samples", "latent", "latents", "av_latent", "video_latent", "samples1"),
    *("image_embeds", "destination", "images", "image", "image1", "pixels", "video", "input"),
    *("on_false", "on_true"),
)
_MAKES_LATENT = re.compile(r"Latent|ToVideo")
_TUNED_TO_SIZE = re.compile(r"Scheduler|ModelSampling")
_PRESET_INPUTS = ("size", "size_preset", "preset", "aspect_ratio", "resolution")
_MEGAPIXEL = 2**20


@dataclass(frozen=True)
class Stage:
    """A node that sets the picture's size."""

    node: str
    # For each side: the node's own input, then each one that its value comes through.
    chains: dict[str, list[str]]


def side_of(binding: str) -> str:
    """Returns "width" or "height" for an input that is named as one, and otherwise ""."""
    name = short_name(binding).removeprefix("target_")
    return name if name in SIDES else ""


def _sides(workflow: Workflow, node: str) -> dict[str, str]:
    """Returns a node's width and height inputs, if it has both. Zero means "as it comes"."""
    found = {
        side_of(each): each
        for each in workflow.inputs(node)
        if side_of(each) and (workflow.source(each) or _number(workflow, each))
    }
    return found if len(found) == len(SIDES) else {}


def _preset(workflow: Workflow, node: str) -> str:
    """Returns a choice from a list of sizes that overrides the node's width and height, if any."""
    choices = {
        each: value
        for each in workflow.inputs(node)
        if short_name(each) in _PRESET_INPUTS and isinstance(value := workflow.value(each), str)
    }
    return "" if "custom" in " ".join(choices.values()).lower() else next(iter(choices), "")


def _number(workflow: Workflow, binding: str) -> int:
    value = workflow.value(binding)
    return value if is_whole_number(value) and 0 < value < 10**6 else 0


def _picture_path(workflow: Workflow, node: str) -> list[str]:
    """Returns that node, the one that gives it its picture, and so on to the picture's origin."""

    def follow(node: str) -> list[str]:
        linked = {input_name(each) for each in workflow.used_inputs(node) if workflow.source(each)}
        return [f"{node}.{name}" for name in PICTURE_INPUTS if name in linked][:1]

    return workflow.upstream([node], follow)


def _chain(workflow: Workflow, binding: str, side: str) -> list[str]:
    """Follows a side back to a plain number, or to a link from a node that picks sizes.

    Returns [] if it is measured from an input image.
    """
    chain = [binding]
    while source := workflow.source(chain[-1]):
        path = _picture_path(workflow, source)
        inputs = [each for each in workflow.used_inputs(source) if short_name(each) != "switch"]
        if _preset(workflow, source) and len(path) == 1:
            break
        if sized := next(filter(None, (_sides(workflow, node) for node in path)), None):
            earlier = sized[side]
        elif len(path) > 1 and "Switch" not in workflow.kind(source):
            return []
        elif linked := [each for each in inputs if workflow.source(each)]:
            earlier = linked[0]
        elif len(inputs) == 1 and _number(workflow, inputs[0]):
            earlier = inputs[0]
        else:
            break
        if earlier in chain:
            break
        chain.append(earlier)
    return chain


def stages(workflow: Workflow, output: str) -> list[Stage]:
    """Returns the node that sets that output's size, then the latents of any earlier passes."""
    found: list[Stage] = []
    for node in _picture_path(workflow, output):
        sides = _sides(workflow, node)
        if not sides or (found and not _MAKES_LATENT.search(workflow.kind(node))):
            continue
        chains = {side: _chain(workflow, sides[side], side) for side in SIDES}
        if not all(chains.values()):
            break
        # If one number feeds both sides, bind the inputs that read it, or every size would be
        # square.
        shared = set(chains["width"]) & set(chains["height"])
        own = {side: [e for e in chain if e not in shared] for side, chain in chains.items()}
        if not all(own.values()):
            break
        found.append(Stage(node, own))
    return found


def _all_stages(workflow: Workflow) -> list[Stage]:
    return [stage for output in workflow.outputs for stage in stages(workflow, output)]


def size_inputs(workflow: Workflow) -> dict[str, list[str]]:
    """Returns the inputs that take the width, and those that take the height."""
    ends = [{side: s.chains[side][-1] for side in SIDES} for s in _all_stages(workflow)]
    if not ends:
        return {}
    samples = [[workflow.value(end[side]) for side in SIDES] for end in ends]
    found = {side: [end[side] for end in ends] for side in SIDES}
    for each in workflow.inputs(*workflow.connected_nodes):
        if workflow.source(each):
            # Whatever else reads one side from the same size picker must get the same number.
            read = {
                s for end in ends for s in SIDES if workflow.value(end[s]) == workflow.value(each)
            }
            side = read.pop() if len(read) == 1 else side_of(each) if read else ""
        else:
            side = side_of(each) if _repeats_size(workflow, each, samples) else ""
        if side:
            found[side].append(each)
    return {side: list(dict.fromkeys(inputs)) for side, inputs in found.items()}


def _repeats_size(workflow: Workflow, binding: str, samples: list[list[object]]) -> bool:
    """Whether an input tells a scheduler, an encoder or a mask the size of the picture."""
    stem = binding.removesuffix(side_of(binding))
    pair = [workflow.value(stem + side) for side in SIDES]
    if not (side_of(binding) and all(map(is_whole_number, pair))):
        return False
    return pair in samples or bool(_TUNED_TO_SIZE.search(workflow.kind(node_of(binding))))


def why_ignored(workflow: Workflow, bindings: Mapping[str, list[str]]) -> str:
    """Returns why the output would ignore a size sent to those inputs, or "" if it would not."""
    for output in workflow.outputs:
        if found := stages(workflow, output):
            if preset := _preset(workflow, found[0].node):
                return f"The output's size is chosen by {preset}, which is not on custom."
            for side, chain in found[0].chains.items():
                if not _reaches(workflow, bindings.get(side, []), chain):
                    return f"The output's {side} is set by {chain[-1]}."
            continue
        path = _picture_path(workflow, output)
        if any(_sides(workflow, node) for node in path) or "Load" in workflow.kind(path[-1]):
            return "The output takes its size from an input file."
        # The size cannot be traced through these nodes, so accept any bound inputs that are in use.
        for side in SIDES:
            if not any(node_of(each) in workflow.used_nodes for each in bindings.get(side, [])):
                return f"No input on the way to the saved output takes the {side}."
    return ""


def _reaches(workflow: Workflow, bound: list[str], chain: list[str]) -> bool:
    picker = workflow.upstream([workflow.source(chain[-1])])
    obeyed = [node for node in picker if not _preset(workflow, node)]
    return any(each in chain or node_of(each) in obeyed for each in bound)


def sample_pixels(workflow: Workflow, bindings: Mapping[str, list[str]]) -> float:
    """Returns the pixel count that the workflow was saved with."""
    last = _all_stages(workflow)[:1]
    ends = [last[0].chains[side][-1] if last else bindings[side][0] for side in SIDES]
    if pixels := math.prod(_number(workflow, end) for end in ends):
        return pixels
    megapixels = workflow.value(f"{workflow.source(ends[0])}.megapixels")
    known = isinstance(megapixels, int | float) and 0 < megapixels < 1000
    return _MEGAPIXEL * (float(megapixels) if known else 1)


def size_values(
    workflow: Workflow, bindings: Mapping[str, list[str]], size: tuple[int, int]
) -> dict[str, int]:
    """Returns a value for each bound input. An earlier pass keeps its share of the size."""
    values: dict[str, int] = {}
    for side, length in zip(SIDES, size, strict=True):
        values |= dict.fromkeys(bindings[side], length)
        for output in workflow.outputs:
            ends = [stage.chains[side][-1] for stage in stages(workflow, output)]
            for end in set(ends[1:]).intersection(bindings[side]):
                sample, final = _number(workflow, end), _number(workflow, ends[0])
                if sample and final and sample != final:
                    values[end] = max(1, round(length * sample / final / 8)) * 8
    return values
