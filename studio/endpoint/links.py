"""Opens signed download and upload links."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from uuid import UUID

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from studio.activity import calllog
from studio.builtin import signed_links
from studio.core.stored_files import file_response
from studio.credentials.principal import Principal
from studio.errors import Refusal
from studio.generations import files, outputs, queries, uploads
from studio.generations.file_fields import file_field
from studio.generations.media.limits import MAX_INPUT_BYTES
from studio.generations.models import Generation
from studio.generations.specs import MASK

_NO_FILE = "Choose a file first."


def _wants_page(request: HttpRequest) -> bool:
    return "text/html" in request.headers.get("Accept", "")


def _open(
    request: HttpRequest,
    tool_name: str,
    generation_id: UUID,
    serve: Callable[[HttpRequest, Principal, Generation], HttpResponse],
) -> HttpResponse:
    entry = calllog.CallRecord(request.META["REMOTE_ADDR"], tool=tool_name, uses={tool_name})
    principal = None
    try:
        principal = signed_links.holder(tool_name, generation_id, request.GET.get("signature", ""))
        return serve(request, principal, queries.find(principal.owner_id, generation_id))
    except Refusal as refusal:
        if isinstance(refusal, signed_links.DeadLink):
            principal, entry.uses = refusal.principal, set()
        entry.reason = refusal.reason
        status = refusal.reason.status
        if _wants_page(request):
            page = {"title": "This link does not work", "message": refusal}
            return render(request, "message.html", page, status=status)
        return JsonResponse({"error": str(refusal)}, status=status)
    finally:
        if principal:
            entry.credential_id, entry.owner_id = principal.credential_id, principal.owner_id
        calllog.add(entry)


def _send_output(
    request: HttpRequest, principal: Principal, generation: Generation
) -> HttpResponse:
    file = outputs.find(generation, outputs.number_in(request.GET))
    return file_response(file.name, file.content_type, file.filename, attach=False)


@login_not_required
@require_safe
def download(request: HttpRequest, generation_id: UUID) -> HttpResponse:
    return _open(request, "download_output", generation_id, _send_output)


def uploader(path: str, query: bytes) -> int | None:
    """Returns whose upload link this is, or None if it is dead."""
    with suppress(Refusal, ValueError):
        generation_id = UUID(path.removeprefix("/uploads/"))
        signature = QueryDict(query).get("signature", "")
        return signed_links.holder("upload_input", generation_id, signature).owner_id
    return None


def _sent_files(request: HttpRequest, generation: Generation) -> dict[str, Iterable[bytes]]:
    """Returns what was sent for each input. A field named after none is for the link's input."""
    which = request.GET.get("input", "")
    if not (request.content_type == "multipart/form-data" and request.method == "POST"):
        return {which: iter(partial(request.read, files.CHUNK_BYTES), b"")}
    names, sent = generation.named_inputs, request.FILES.lists()
    return {name if name in names and not which else which: each[0].chunks() for name, each in sent}


def _upload_form(generation: Generation, problems: Mapping[str, str]) -> forms.Form:
    awaited = generation.awaited_inputs
    form = forms.Form({} if problems else None)
    for name, file in awaited.items():
        about = MASK.description if name == MASK.name else ""
        form.fields[name] = file_field(name, file.media, required=len(awaited) == 1, about=about)
    for name in problems:
        form.errors[name if name in awaited else next(iter(awaited))] = form.error_class(
            [problems[name]]
        )
    return form


def _take_from_page(
    request: HttpRequest, principal: Principal, generation: Generation
) -> dict[str, str]:
    """Keeps every good file, and returns what is wrong with each of the others."""
    uploads.require_reserved(generation)
    sent, problems = _sent_files(request, generation), {}
    # A page that was left open, or is sent again, may have one that has arrived.
    arrived = generation.named_inputs.keys() - generation.awaited_inputs.keys()
    for name in (name for name in sent if name not in arrived):
        try:
            uploads.attach(principal, generation, sent[name], name)
        except Refusal as refusal:
            problems[name] = str(refusal)
    return problems if sent else {"": _NO_FILE}


def _upload_page(
    request: HttpRequest, principal: Principal, generation: Generation
) -> HttpResponse:
    has_sent = request.method != "GET" and generation.awaited_inputs
    problems = _take_from_page(request, principal, generation) if has_sent else {}
    if generation.inputs and not generation.awaited_inputs:
        what = "Files" if len(generation.inputs) > 1 else generation.inputs[0].media.capitalize()
        received = {"title": f"{what} received", "message": "You can go back to your assistant."}
        return render(request, "message.html", received)
    uploads.require_reserved(generation)
    form = _upload_form(generation, problems)
    page = {"generation": generation, "form": form, "largest": MAX_INPUT_BYTES >> 20}
    return render(request, "upload.html", page, status=400 if problems else 200)


def _take_input(request: HttpRequest, principal: Principal, generation: Generation) -> HttpResponse:
    if request.method == "GET" or _wants_page(request):
        return _upload_page(request, principal, generation)
    if not (sent := _sent_files(request, generation)):
        raise Refusal(_NO_FILE)
    for name, chunks in sent.items():
        uploads.attach(principal, generation, chunks, name)
    awaited = {"awaitedInputs": list(names)} if (names := generation.awaited_inputs) else {}
    return JsonResponse({"generationId": generation.pk, "status": generation.status, **awaited})


@login_not_required
@csrf_exempt
@require_http_methods(["GET", "POST", "PUT"])
def upload(request: HttpRequest, generation_id: UUID) -> HttpResponse:
    """Takes inputs. The signature is the authority, not a cookie, so CSRF is moot."""
    return _open(request, "upload_input", generation_id, _take_input)
