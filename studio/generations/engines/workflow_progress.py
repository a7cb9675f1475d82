"""Turns ComfyUI's progress messages, which are for one node at a time, into one percentage."""

from contextlib import suppress

import orjson

from studio.generations.engines.workflow_graph import Workflow


class Progress:
    """Tracks a job's progress, giving each sampler an equal share.

    Text generators and decoders also report progress, but get no share. If no sampler is
    recognised, each node that reports fills half of what is left.
    """

    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow
        self._samplers = set(filter(self._is_sampler, workflow.used_nodes))
        self._reported: set[str] = set()

    def _is_sampler(self, node: str) -> bool:
        kind = self._workflow.kind(node)
        if self._workflow.source(f"{node}.latent_image") or kind == "ImageUpscaleWithModel":
            return True
        return self._workflow.value(f"{node}.steps") is not None and "Scheduler" not in kind

    def percent(self, text: bytes) -> int:
        """Returns the job's progress as of that message, or 0 if it says nothing of it."""
        with suppress(ValueError, LookupError, TypeError, ArithmeticError):
            message = orjson.loads(text)
            if message["type"] == "progress":
                data = message["data"]
                return int(
                    100 * self._share(str(data["node"]), min(1, data["value"] / data["max"]))
                )
        return 0

    def _share(self, node: str, done: float) -> float:
        self._reported.add(node)
        if not self._samplers:
            return 1 - (2 - done) / 2.0 ** len(self._reported)
        # The nodes that feed this one have finished, even if they were cached or we missed their
        # messages.
        feeding = self._workflow.upstream([node]) if node in self._workflow.graph else []
        over = self._samplers & {*feeding, *self._reported} - {node}
        return (len(over) + (done if node in self._samplers else 0)) / len(self._samplers)
