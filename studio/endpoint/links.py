"""Opens signed download and upload links."""

from collections.abc import Callable, Iterable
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
from studio.generations import create, files, queries
from studio.generations.media.limits import INPUT_FORMATS, MAX_INPUT_BYTES
from studio.generations.models import Generation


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
    create.require_output(generation)
    return file_response(
        generation.output_file, generation.output_type, generation.filename, attach=False
    )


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


def _sent_image(request: HttpRequest) -> Iterable[bytes]:
    if not (request.content_type == "multipart/form-data" and request.method == "POST"):
        return iter(partial(request.read, files.CHUNK_BYTES), b"")
    for name in request.FILES:
        return request.FILES.getlist(name)[0].chunks()
    raise Refusal("Choose an image first.")


class UploadForm(forms.Form):
    image = forms.FileField(
        help_text=f"{INPUT_FORMATS}, up to {MAX_INPUT_BYTES >> 20} MiB. "
        "Its location and other metadata are removed.",
        widget=forms.FileInput({"accept": "image/*", "data-largest": MAX_INPUT_BYTES}),
    )


def _upload_page(
    request: HttpRequest, principal: Principal, generation: Generation
) -> HttpResponse:
    received = {"title": "Image received", "message": "You can go back to your assistant."}
    if request.method == "GET" and generation.input_format:
        return render(request, "message.html", received)
    create.require_reserved(generation)
    if request.method == "GET":
        return render(request, "upload.html", {"generation": generation, "form": UploadForm()})
    try:
        create.attach_input(principal, generation, _sent_image(request))
    except Refusal as refusal:
        form = UploadForm({})
        form.errors["image"] = form.error_class([str(refusal)])
        return render(request, "upload.html", {"generation": generation, "form": form}, status=400)
    return render(request, "message.html", received)


def _take_input(request: HttpRequest, principal: Principal, generation: Generation) -> HttpResponse:
    if request.method == "GET" or _wants_page(request):
        return _upload_page(request, principal, generation)
    create.attach_input(principal, generation, _sent_image(request))
    return JsonResponse({"generationId": generation.pk, "status": generation.status})


@login_not_required
@csrf_exempt
@require_http_methods(["GET", "POST", "PUT"])
def upload(request: HttpRequest, generation_id: UUID) -> HttpResponse:
    """Takes an input image. The signature is the authority, not a cookie, so CSRF is moot."""
    return _open(request, "upload_input", generation_id, _take_input)
