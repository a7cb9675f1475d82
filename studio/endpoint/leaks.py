"""Takes reports of leaked keys from anyone: a scanner's JSON, or text pasted into a page."""

import orjson
from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from studio.accounts.permissions import LEAK_REPORT, Actor
from studio.credentials import keyformat
from studio.endpoint import proxy
from studio.flows.revocation import report_leaks

REPORTS_A_MINUTE = 120
MOST_KEYS = 1000
_LARGEST_BODY = 2**20


def _from_scanner(actor: Actor, body: bytes) -> HttpResponse:
    try:
        keys = orjson.loads(body)["keys"]
    except (ValueError, LookupError, TypeError):
        keys = None
    if not (isinstance(keys, list) and all(isinstance(key, str) for key in keys)):
        return JsonResponse({"error": 'Send JSON like {"keys": ["stk_…"]}.'}, status=400)
    if len(keys) > MOST_KEYS:
        return JsonResponse({"error": f"Send at most {MOST_KEYS} keys at once."}, status=413)
    report_leaks(actor, keys)
    return JsonResponse({"status": "accepted"}, status=202)


class ReportForm(forms.Form):
    text = forms.CharField(
        label="The key, or the text around it",
        widget=forms.Textarea(
            {
                "rows": 4,
                "class": "mono",
                "autocomplete": "off",
                "spellcheck": "false",
                "placeholder": "stk_…",
            }
        ),
    )

    def clean_text(self) -> str:
        text: str = self.cleaned_data["text"]
        # The checksum tells a whole key from a damaged one without saying whether it was live.
        if not any(map(keyformat.is_well_formed, keyformat.PATTERN.findall(text))):
            raise forms.ValidationError(
                "That holds no whole key. A key is stk_ followed by 49 letters and digits."
            )
        return text


def _from_person(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ReportForm(request.POST)
    if not form.is_valid():
        return render(request, "leaked.html", {"form": form}, status=400)
    report_leaks(actor, [form.cleaned_data["text"]])
    done = {"title": "Thank you", "message": "If that key was live, it has stopped working."}
    return render(request, "message.html", done, status=202)


@login_not_required
@csrf_exempt
@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])
def leaked(request: HttpRequest) -> HttpResponse:
    """Knowing the key is the authority here, so there is no request to forge."""
    if request.method == "GET":
        return render(request, "leaked.html", {"form": ReportForm()})
    actor = LEAK_REPORT.at(request.META["REMOTE_ADDR"])
    if wait := proxy.seconds_to_wait(request, "leaked", REPORTS_A_MINUTE):
        error = {"error": "Too many reports. Wait a minute."}
        return JsonResponse(error, status=429, headers={"Retry-After": str(wait)})
    if int(request.headers.get("Content-Length") or 0) > _LARGEST_BODY:
        return JsonResponse({"error": "A report is at most 1 MiB."}, status=413)
    if request.content_type == "multipart/form-data" or "text" in request.POST:
        return _from_person(request, actor)
    return _from_scanner(actor, request.body)
