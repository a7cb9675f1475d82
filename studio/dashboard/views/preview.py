"""The preview: of one credential, of every set of scopes, and of two side by side."""

import re
from collections import Counter
from dataclasses import replace
from itertools import combinations
from typing import Any
from urllib.parse import urlencode

import orjson
from django import forms
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from mcp_types.version import LATEST_MODERN_VERSION

from studio.access import narrowing, registry
from studio.access.decision import NO_NARROWING
from studio.access.preview import Preview
from studio.access.tool_spec import CATEGORIES, ToolSpec
from studio.accounts.permissions import Permission
from studio.activity import usage
from studio.activity.models import LIST_TOOLS
from studio.credentials.limits import Limits
from studio.credentials.models import Credential
from studio.credentials.principal import Principal, imagined, principal_of
from studio.dashboard import preview_groups
from studio.dashboard.forms.base import Form, offer
from studio.dashboard.forms.limits import LimitsForm, as_fields
from studio.dashboard.pages import Request, actor_of, endpoint_url
from studio.dashboard.views.credentials import visible_credentials
from studio.dashboard.views.keys import PRESETS
from studio.scopes import BUILT_IN_SCOPES

SCOPE_SETS = [chosen for size in range(4) for chosen in combinations(BUILT_IN_SCOPES, size)]


def _value_field(label: str, example: str) -> forms.CharField:
    attributes = {
        "placeholder": example,
        "class": "mono",
        "autocomplete": "off",
        "spellcheck": "false",
    }
    return forms.CharField(label=label, required=False, widget=forms.TextInput(attributes))


class TesterForm(LimitsForm):
    credential = forms.ChoiceField(required=False)
    narrow_scope = _value_field("X-MCP-Scope", "generation:read|write,model:read")
    narrow_tools = _value_field("X-MCP-Tools", "generate,wait_generation")


class CompareForm(Form):
    left = forms.ChoiceField(label="This one")
    right = forms.ChoiceField(label="Against")


def _credential_choices(request: Request, *chosen: str) -> dict[str, Credential]:
    """Returns a person's live credentials, and any other visible one that they asked for."""
    mine = Credential.objects.live().filter(owner=request.user).select_related("owner")
    asked = visible_credentials(request).filter(pk__in=chosen)
    return {found.pk: found for found in (*mine.order_by("-created_at")[:300], *asked)}


def _label(credential: Credential) -> str:
    return f"{credential.name[:48]} ({credential.fragment or credential.pk})"


def _to_copy(request: Request, given: dict[str, Any]) -> dict[str, str]:
    values = {
        name: " ".join(given.get(f"narrow_{name}", "").split()) for name in ("scope", "tools")
    }
    sent = {name: value for name, value in values.items() if value}
    return {
        "headers": "\n".join(f"X-MCP-{name.title()}: {value}" for name, value in sent.items()),
        "url": f"{endpoint_url(request)}?{urlencode(sent, safe=':,*')}",
    }


def _key_like(preview: Preview) -> str:
    """Returns a link to the form for a key with exactly these tools, or "" if there are none."""
    if not preview.names:
        return ""
    limits = preview.principal.limits
    if preview.names != Preview(preview.registry, preview.principal).names:
        limits = replace(limits, tools=preview.names)
    # A budget of zero is a limit.
    fields = {k: v for k, v in as_fields(limits).items() if v or (k == "budget" and v == 0)}
    return f"{reverse('key-new')}?{urlencode(fields, doseq=True)}"


def tester(request: Request) -> HttpResponse:
    query = request.GET or QueryDict("scopes=models&scopes=read")
    credential = None
    if credential_id := query.get("credential"):
        credential = get_object_or_404(visible_credentials(request), pk=credential_id)
    form = TesterForm(query)
    form.offer_to(request.user)
    choices = _credential_choices(request, query.get("credential", ""))
    offer(
        form.fields["credential"],
        [("", "An imagined key"), *((pk, _label(found)) for pk, found in choices.items())],
    )
    given, narrowed = form.readable(), NO_NARROWING
    with form.showing_refusals():
        narrowed = narrowing.parse(
            form.registry, given.get("narrow_scope", ""), given.get("narrow_tools", "")
        )
    principal = principal_of(credential) if credential else imagined(request.user, form.limits())
    preview = Preview(form.registry, principal, narrowed)
    context = {
        "form": form,
        "presets": PRESETS,
        "credential": credential,
        "last_listed": credential and usage.last_use(credential.pk, LIST_TOOLS),
        "preview": preview,
        "key_like_this": "" if credential or form.errors else _key_like(preview),
        "to_copy": _to_copy(request, given),
    }
    return render(request, "preview/result.html" if request.htmx else "preview/page.html", context)


def _grid(previews: list[Preview]) -> list[tuple[Any, ...]]:
    """Returns, for each tool, every preview's denial or None."""
    denials = [[denial for _, denial in preview.verdicts] for preview in previews]
    return list(zip(previews[0].registry.tools.values(), zip(*denials, strict=True), strict=True))


def matrix(request: Request) -> HttpResponse:
    tools = registry.current()
    previews = [Preview(tools, Principal(Limits(scopes))) for scopes in SCOPE_SETS]
    context = {
        "previews": previews,
        "grid": [row for row in _grid(previews) if row[0].is_built_in],
        "categories": CATEGORIES,
        "servers": {
            group: [[tool for tool in listed if tool.category == each] for each in CATEGORIES]
            for group, listed in tools.groups.items()
        },
    }
    return render(request, "preview/matrix.html", context)


def compare(request: Request) -> HttpResponse:
    asked = [request.GET.get(side, "") for side in ("left", "right")]
    credentials = _credential_choices(request, *asked)
    labels = {pk: _label(found) for pk, found in credentials.items()}
    labels |= {
        ",".join(s) or "none": f"Imagined: {', '.join(s) or 'no scopes'}" for s in SCOPE_SETS
    }
    labels |= {scope: f"Imagined: {scope}" for scope in request.user.ceiling if ":" in scope}
    defaults = [*credentials, "models,read", ",".join(BUILT_IN_SCOPES)]
    left = asked[0] if asked[0] in labels else defaults[0]
    # Never a credential against itself.
    right = next(each for each in (asked[1], *defaults) if each in labels and each != left)
    sides = [left, right]
    form = CompareForm(initial={"left": sides[0], "right": sides[1]})
    for field, other in zip(form.fields.values(), reversed(sides), strict=True):
        offer(field, [(value, label) for value, label in labels.items() if value != other])
    tools = registry.current()
    previews = [
        Preview(
            tools,
            principal_of(credentials[side])
            if side in credentials
            else imagined(request.user, Limits(tools.known_scopes(side.split(",")))),
        )
        for side in sides
    ]
    columns = [
        (labels[side], preview, credentials.get(side))
        for side, preview in zip(sides, previews, strict=True)
    ]
    # Of the servers' tools only the differences get a row.
    rows, in_both = [], Counter[str]()
    for tool, denials in _grid(previews):
        ours, theirs = askings = [preview.asking.get(tool.name) for preview in previews]
        asks_alike = ours.is_like(theirs) if ours else theirs is None
        differs = bool(denials[0]) != bool(denials[1]) or not asks_alike
        if tool.is_built_in or differs:
            rows.append((tool, list(zip(denials, askings, strict=True)), differs))
        elif denials[0] is None:
            in_both[tool.group] += 1
    context = {"form": form, "columns": columns, "grid": rows, "in_both": dict(in_both)}
    return render(request, "preview/compare.html", context)


def _require_readable(request: Request, tools: list[ToolSpec]) -> None:
    """A definition is for admins, and for those who may be given the tool or lead them."""
    seen = actor_of(request).people_for(Permission.SEE_CREDENTIALS)
    within = {
        scope for ceiling in seen.values_list("ceiling", flat=True).distinct() for scope in ceiling
    }
    if not (request.user.is_admin or all(t.is_built_in or t.scope in within for t in tools)):
        raise Http404


def definition(request: Request, tool_name: str) -> HttpResponse:
    tool = registry.current().tools.get(tool_name)
    if tool is None:
        raise Http404
    _require_readable(request, [tool])
    return render(request, "preview/definition.html", {"tool": tool})


def list_result(request: Request) -> HttpResponse:
    """The exact JSON of a preview that is on the screen, which is large with servers' tools."""
    tools, mask = registry.current(), request.GET.get("tools", "")
    if request.GET.get("at") != str(tools.version) or not re.fullmatch("[0-9a-f]+", mask):
        stale = {"tone": "warning", "text": "The tools have changed. Reload the page."}
        return render(request, "parts/notice.html", stale)
    listed = preview_groups.tools_in(tools, int(mask, 16))
    _require_readable(request, listed)
    wire = tools.list_result((tool.name for tool in listed), LATEST_MODERN_VERSION)
    return render(request, "preview/list_result.html", {"result": orjson.loads(wire)})
