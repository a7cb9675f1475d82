"""Finds the inputs of a ComfyUI workflow that hold its prompt."""

import re

from studio.generations.engines.workflow_graph import SECRET_INPUT, Workflow, node_of, short_name

# What text encoders, prompt enhancers and hosted models call the text that they take.
PROMPT_INPUTS = {
    *("text", "prompt", "positive", "positive_prompt", "user_prompt", "prompt_text"),
    *("tags", "caption", "text_g", "text_l", "clip_g", "clip_l", "t5xxl", "llama"),
    *("bert", "mt5xl", "qwen25_7b", "high_level_description"),
}
NEGATIVE_INPUT = re.compile(r"negative|uncond|\.cond2$|\.empty_conditioning$")
# The input names of nodes that hold, join or choose between texts.
_TEXT_PART = re.compile(r"(value|string|text|source|on_true|on_false)(_?[a-z\d])?|[a-z]")
_PROMPT_PLACEHOLDER = re.compile(r"prompt|input|text|subject|caption", re.IGNORECASE)
_INSTRUCTIONS = re.compile(r"\W*(you are|you're|your (task|job|role))|.*system", re.IGNORECASE)
# Nodes whose text says what to look for in a picture, not what to make.
_DETECTOR = re.compile(r"Detect|Segment|SAM\d")
_LONGEST_CHAIN = 50


def positive_nodes(workflow: Workflow) -> list[str]:
    """Returns the nodes that lead to the output other than as a negative prompt."""

    def follow(node: str) -> list[str]:
        return [each for each in workflow.inputs(node) if not NEGATIVE_INPUT.search(each)]

    return workflow.upstream(workflow.outputs, follow)


def prompt_inputs(workflow: Workflow) -> list[str]:
    """Returns the inputs that hold the prompt.

    It includes those on branches that are switched off, since an option may switch them on.
    """

    def takes_text(binding: str) -> bool:
        if short_name(binding) == "style":
            # This input is a song's prompt if the node also has lyrics. Otherwise it is a choice
            # from a list.
            return workflow.value(f"{node_of(binding)}.lyrics") is not None
        # A linked `positive` is conditioning, which leads on to an encoder.
        conditioning = short_name(binding) == "positive" and workflow.source(binding)
        return short_name(binding) in PROMPT_INPUTS and not conditioning

    def follow(node: str) -> list[str]:
        if _DETECTOR.search(workflow.kind(node)):
            return []
        inputs = workflow.inputs(node)
        return [each for each in inputs if not (NEGATIVE_INPUT.search(each) or takes_text(each))]

    nodes = workflow.upstream(workflow.outputs, follow)
    takers = workflow.inputs(*(n for n in nodes if not _DETECTOR.search(workflow.kind(n))))
    tracer = _Tracer(workflow)
    found = (origin for each in takers if takes_text(each) for origin in tracer.origins(each))
    return list(dict.fromkeys(found))


class _Tracer:
    """Follows a text back through switches, enhancers and templates to where it was typed."""

    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow
        self._traced: dict[str, list[str]] = {}

    def origins(self, binding: str, depth: int = 0) -> list[str]:
        node = self._workflow.source(binding)
        if not node:
            return [binding] if isinstance(self._workflow.value(binding), str) else []
        if node not in self._traced and depth < _LONGEST_CHAIN:
            # Set first, so that a cycle ends here.
            self._traced[node] = []
            self._traced[node] = list(dict.fromkeys(self._through(node, depth + 1)))
        return self._traced.get(node, [])

    def _through(self, node: str, depth: int) -> list[str]:
        workflow = self._workflow
        inputs = [each for each in workflow.inputs(node) if not SECRET_INPUT.search(each)]
        if self._fills_in_prompt(node):
            again = self._fills_in_prompt(workflow.source(f"{node}.string"))
            earlier = self.origins(f"{node}.string", depth) if again else []
            return earlier + self.origins(f"{node}.replace", depth)
        parts = [
            each
            for each in inputs
            if short_name(each) in PROMPT_INPUTS or _TEXT_PART.fullmatch(short_name(each))
        ]
        traced = [origins for each in parts if (origins := self.origins(each, depth))]
        if "Switch" in workflow.kind(node):
            return [origin for origins in traced for origin in origins]
        # Of several joined texts, the likeliest is the prompt. The rest are fixed parts of the
        # workflow.
        return max(traced, key=lambda origins: self._likelihood(origins[0], node), default=[])

    def _fills_in_prompt(self, node: str) -> bool:
        """Whether it replaces a template's placeholder like {prompt}."""
        placeholder = str(self._workflow.value(f"{node}.find") or "")
        return bool(_PROMPT_PLACEHOLDER.search(placeholder)) and "system" not in placeholder.lower()

    def _likelihood(self, origin: str, joiner: str) -> tuple[bool, bool, bool, int]:
        text = self._workflow.value(origin)
        title = str(self._workflow.graph[node_of(origin)].get("_meta", "")).lower()
        instructs = "system" in title or bool(_INSTRUCTIONS.match(text[:40]))
        return not instructs, "user" in title, node_of(origin) != joiner, len(text)
