"""Draws the servers' tools in a preview. Each piece is rendered once, since there are hundreds."""

from collections import Counter
from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from studio.access.decision import Asking, Denial
from studio.access.preview import Preview
from studio.access.registry import Registry, memoized
from studio.access.tool_spec import ToolSpec
from studio.reasons import Reason

Verdict = tuple[ToolSpec, Denial | None, Asking | None]


@memoized(8192)
def _row(_: Registry, tool: ToolSpec, denial: Denial | None, asking: Asking | None) -> str:
    return render_to_string(
        "preview/server_tool.html", {"tool": tool, "denial": denial, "asking": asking}
    )


@memoized(256)
def _group(registry: Registry, name: str, verdicts: tuple[Verdict, ...]) -> str:
    denials = [denial for _, denial, _ in verdicts if denial]
    reasons = Counter(denial.reason for denial in denials)
    rows = sorted(verdicts, key=lambda verdict: verdict[1] is not None)
    context = {
        "name": name,
        "listed": len(verdicts) - len(denials),
        "total": len(verdicts),
        "asking": sum(asking is not None for _, _, asking in verdicts),
        # What its owner can remedy comes first.
        "reason": next((r for r in (Reason.NOT_LINKED, Reason.NEW_TOOL) if r in reasons), None)
        or (reasons and reasons.most_common(1)[0][0]),
        "rows": SafeString("".join(_row(registry, *verdict) for verdict in rows)),
    }
    return render_to_string("preview/server_group.html", context)


@dataclass
class Parts:
    built_in: list[Verdict]
    # The HTML of each server with a listed tool, and of each with none.
    listed: list[str]
    withheld: list[str]
    # Names the listed tools in a URL, if any is a server's. Their JSON is then loaded on demand.
    mask: str

    @property
    def has_servers(self) -> bool:
        return bool(self.listed or self.withheld)

    @property
    def built_in_withheld(self) -> list[Verdict]:
        return [verdict for verdict in self.built_in if verdict[1]]


def parts_of(preview: Preview) -> Parts:
    parts, groups = Parts([], [], [], ""), dict[str, list[Verdict]]()
    for tool, denial in preview.verdicts:
        verdict = (tool, denial, preview.asking.get(tool.name))
        (parts.built_in if tool.is_built_in else groups.setdefault(tool.group, [])).append(verdict)
    for name, verdicts in groups.items():
        has_tools = any(denial is None for _, denial, _ in verdicts)
        (parts.listed if has_tools else parts.withheld).append(
            _group(preview.registry, name, tuple(verdicts))
        )
    if parts.listed:
        bits = "".join("0" if denial else "1" for _, denial in reversed(preview.verdicts))
        parts.mask = f"{int(bits, 2):x}"
    return parts


def tools_in(registry: Registry, mask: int) -> list[ToolSpec]:
    return [tool for place, tool in enumerate(registry.tools.values()) if mask >> place & 1]
