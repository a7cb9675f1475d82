"""Follows the links of a ComfyUI workflow back from its saved output.

An input is named "node.input". Its value is a plain one, or a link: [node, output slot].
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Any

Graph = dict[str, dict[str, Any]]

SECRET_INPUT = re.compile(r"(key|token|secret|password|authorization)$", re.IGNORECASE)
_SAVES_VIDEO = re.compile(r"Video|Animated|WEBM")


def node_of(binding: str) -> str:
    return binding.partition(".")[0]


def input_name(binding: str) -> str:
    return binding.partition(".")[2]


def short_name(binding: str) -> str:
    """Returns "seed" for "3.seed", and also for an input in a group, like "3.model.seed"."""
    return binding.rpartition(".")[2]


def is_whole_number(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


class Workflow:
    """A graph that saves one kind of `output`. Jobs may change its `options` inputs."""

    def __init__(self, graph: Graph, output: str, options: Collection[str] = ()) -> None:
        self.graph = graph
        self._output = output
        self._options = options

    def kind(self, node: str) -> str:
        return str(self.graph[node]["class_type"])

    def inputs(self, *nodes: str) -> list[str]:
        return [f"{node}.{name}" for node in nodes for name in self.graph[node]["inputs"]]

    def value(self, binding: str) -> Any:
        """Returns an input's value, or None if there is no such input."""
        node = self.graph.get(node_of(binding))
        return node["inputs"].get(input_name(binding)) if node else None

    def source(self, binding: str) -> str:
        """Returns the node that an input is linked to, or "" if it has a plain value."""
        link = self.value(binding)
        is_link = isinstance(link, list) and len(link) == 2 and str(link[0]) in self.graph
        return str(link[0]) if is_link else ""

    def label(self, binding: str) -> str:
        """Names an input for an admin, without its value."""
        node = node_of(binding)
        return f"{self.kind(node)} #{node}: {input_name(binding)}"

    def excerpt(self, binding: str) -> str:
        """Returns the start of an input's value, or "" for a secret."""
        if source := self.source(binding):
            return f"from {self.kind(source)} #{source}"
        if SECRET_INPUT.search(binding) or node_of(binding) in self._secret_holders:
            return ""
        text = " ".join(str(self.value(binding))[:200].split())
        text = "".join(filter(str.isprintable, text))
        return text if len(text) <= 60 else f"{text[:59]}…"

    @cached_property
    def _secret_holders(self) -> set[str]:
        return {self.source(each) for each in self.inputs(*self.graph) if SECRET_INPUT.search(each)}

    def used_inputs(self, node: str) -> list[str]:
        """Returns a node's inputs, without the branch that a switch never takes."""
        switch = f"{node}.switch"
        if holder := self.source(switch):
            switch = f"{holder}.value"
        state = self.value(switch)
        if not isinstance(state, bool) or switch in self._options:
            return self.inputs(node)
        unused = f"{node}.on_false" if state else f"{node}.on_true"
        return [each for each in self.inputs(node) if each != unused]

    def upstream(
        self, nodes: Iterable[str], follow: Callable[[str], Iterable[str]] | None = None
    ) -> list[str]:
        """Returns those nodes and all that feed them, depth first.

        `follow` gives the inputs of a node to go through, in order. By default, the used ones.
        """
        found: dict[str, None] = {}
        waiting = list(nodes)[::-1]
        while waiting:
            if (node := waiting.pop()) and node not in found:
                found[node] = None
                waiting += [self.source(each) for each in (follow or self.used_inputs)(node)][::-1]
        return list(found)

    @cached_property
    def outputs(self) -> list[str]:
        """The nodes that save the model's kind of file or, failing that, the nearest thing."""
        saving = [
            node
            for node in self.graph
            if "Save" in self.kind(node) or self.value(f"{node}.filename_prefix") is not None
        ]
        if saving:
            return [node for node in saving if self._saved_by(node) == self._output] or saving
        feeding = {self.source(each) for each in self.inputs(*self.graph)}
        return [node for node in self.graph if node not in feeding]

    def _saved_by(self, node: str) -> str:
        if _SAVES_VIDEO.search(self.kind(node)):
            return "video"
        if self.source(f"{node}.audio"):
            return "audio"
        return "image" if self.source(f"{node}.images") or self.source(f"{node}.image") else ""

    @cached_property
    def used_nodes(self) -> list[str]:
        """The nodes that the saved output depends on."""
        return self.upstream(self.outputs)

    @cached_property
    def connected_nodes(self) -> list[str]:
        """The used nodes, and those on branches that are switched off."""
        return self.upstream(self.outputs, self.inputs)
