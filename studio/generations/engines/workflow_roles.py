"""Works out which inputs of a ComfyUI workflow take each part of a job, and checks the choice."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from studio.errors import Refusal
from studio.generations.engines import workflow_prompts, workflow_sizes
from studio.generations.engines.workflow_graph import (
    SECRET_INPUT,
    Workflow,
    input_name,
    is_whole_number,
    node_of,
    short_name,
)
from studio.generations.engines.workflow_sizes import PICTURE_INPUTS, SIDES

Bindings = dict[str, list[str]]

_FILE_ROLES = ("image", "mask", "references", "audio")
ROLES = ("prompt", *_FILE_ROLES, *SIDES, "seed")
_SIDE_PICTURE = re.compile(r"end|last|mask|ref|style|control|clip_vision|model")
_FILE_INPUTS = ("image", "audio", "video", "file")
_SENTENCE = re.compile(r"[^\W\d]{2,}[,.:]?\s+[^\W\d]{2,}[,.:]?\s+[^\W\d]{2}")


def guess(workflow: Workflow) -> Bindings:
    """Returns the inputs for each role that the workflow has."""
    found = {
        "prompt": workflow_prompts.prompt_inputs(workflow),
        **_file_inputs(workflow),
        **workflow_sizes.size_inputs(workflow),
        "seed": _seed_inputs(workflow, workflow.connected_nodes),
    }
    if workflow_sizes.why_ignored(workflow, found):
        found = {role: inputs for role, inputs in found.items() if role not in SIDES}
    return {role: inputs for role, inputs in found.items() if inputs}


def _file_inputs(workflow: Workflow) -> Bindings:
    """Sorts the loaders into the picture that is worked on, its mask, other pictures, and audio."""

    def rank(binding: str) -> tuple[int, bool, str]:
        name = input_name(binding)
        place = PICTURE_INPUTS.index(name) if name in PICTURE_INPUTS else len(PICTURE_INPUTS)
        return place, bool(_SIDE_PICTURE.search(name)), name.replace("negative", "z")

    nodes = workflow.upstream(
        workflow.outputs, lambda node: sorted(workflow.used_inputs(node), key=rank)
    )
    loaders = [
        f"{node}.image" for node in nodes if isinstance(workflow.value(f"{node}.image"), str)
    ]
    first = [each for each in loaders if workflow.value(each) == workflow.value(loaders[0])]
    others = [each for each in loaders if each not in first]
    masks = [each for each in others if workflow.kind(node_of(each)) == "LoadImageMask"]
    return {
        "image": first,
        "mask": masks,
        "references": [each for each in others if each not in masks],
        "audio": [f"{node}.audio" for node in nodes if _is_file(workflow, f"{node}.audio")],
    }


def _seed_inputs(workflow: Workflow, nodes: list[str]) -> list[str]:
    def holder(node: str) -> list[str]:
        return [f"{node}.value"]

    found = []
    for each in workflow.inputs(*nodes):
        if each.endswith("seed"):
            holders = workflow.upstream([workflow.source(each)], holder)
            found += holder(holders[-1]) if holders else [each]
    return [each for each in dict.fromkeys(found) if is_whole_number(workflow.value(each))]


def candidates(workflow: Workflow, role: str) -> list[str]:
    """Returns every input that could take a role. A size may also replace a link."""
    inputs = workflow.inputs(*workflow.graph)
    if role in ("prompt", *_FILE_ROLES):
        return [each for each in inputs if isinstance(workflow.value(each), str)]
    guessed = workflow_sizes.size_inputs(workflow).get(role, []) if role in SIDES else []
    return [
        each
        for each in inputs
        if is_whole_number(workflow.value(each))
        or (workflow.source(each) and (workflow_sizes.side_of(each) == role or each in guessed))
    ]


def check(workflow: Workflow, bindings: Bindings) -> None:
    """Refuses bindings with which part of an order would be ignored."""
    taken: dict[str, str] = {}
    for role, inputs in bindings.items():
        field = f"bind_{role}"
        if unknown := set(inputs).difference(candidates(workflow, role)):
            raise Refusal(f"The workflow has no input {min(unknown)} for the {role}.", field=field)
        for each in inputs:
            if taken.setdefault(each, role) != role:
                raise Refusal(f"{each} cannot take the {taken[each]} and the {role}.", field=field)
        if not any(node_of(each) in workflow.used_nodes for each in inputs):
            raise Refusal(
                f"The {role} would be ignored: the saved output does not depend on {inputs[0]}.",
                field=field,
            )
    if "mask" in bindings and "image" not in bindings:
        raise Refusal("A mask needs an image. Bind both, or neither.", field="bind_mask")
    if not bindings.keys() & {"prompt", *_FILE_ROLES}:
        raise Refusal(
            "No input on the way to the saved output takes the prompt or an image.",
            field="workflow",
        )
    if bindings.keys() & SIDES and (reason := workflow_sizes.why_ignored(workflow, bindings)):
        raise Refusal(
            f"A size would be ignored. {reason} Correct the width and height, or bind neither.",
            field="bind_width",
        )


@dataclass(frozen=True)
class Sample:
    """A value from the uploaded workflow that goes into every job."""

    input: str
    # One of: text, file, negative prompt, seed, width, height.
    kind: str
    node: str
    value: str

    @property
    def doubtful(self) -> bool:
        """Whether it may put the admin's own subject into other people's results."""
        return self.kind in ("text", "file")


def samples(workflow: Workflow, bindings: Bindings, options: Mapping[str, object]) -> list[Sample]:
    """Returns the texts, files, seeds and sizes that no role or option replaces."""
    replaced = {each for inputs in bindings.values() for each in inputs} | options.keys()
    positive = set(workflow_prompts.positive_nodes(workflow))
    kinds = {}
    for node in workflow.used_nodes:
        for each in workflow.used_inputs(node):
            if _is_file(workflow, each):
                kinds[each] = "file"
            elif _is_text(workflow, each):
                negative = node not in positive or workflow_prompts.NEGATIVE_INPUT.search(each)
                kinds[each] = "negative prompt" if negative else "text"
    kinds |= dict.fromkeys(_seed_inputs(workflow, workflow.used_nodes), "seed")
    for side, inputs in workflow_sizes.size_inputs(workflow).items():
        kinds |= dict.fromkeys(inputs, side)
    found = [
        Sample(each, kind, workflow.kind(node_of(each)), value)
        for each, kind in kinds.items()
        if each not in replaced and (value := workflow.excerpt(each))
    ]
    return sorted(found, key=lambda sample: not sample.doubtful)


def _is_file(workflow: Workflow, binding: str) -> bool:
    loads = "Load" in workflow.kind(node_of(binding)) and short_name(binding) in _FILE_INPUTS
    return loads and isinstance(workflow.value(binding), str)


def _is_text(workflow: Workflow, binding: str) -> bool:
    value, name = workflow.value(binding), short_name(binding)
    if not isinstance(value, str) or SECRET_INPUT.search(name):
        return False
    named = name in workflow_prompts.PROMPT_INPUTS or re.search(
        "prompt$|lyrics|^string|^value", name
    )
    return bool(named or (len(value) > 40 and _SENTENCE.search(value)))
