"""Signed download and upload links, which work only while their credential still would."""

from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from django.core import signing
from django.utils import timezone

from studio.access import registry
from studio.access.decision import NO_NARROWING, asking_for, decide
from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json
from studio.builtin.declaration import DECIMAL, TEXT, list_of, record
from studio.credentials.models import KeySecret
from studio.credentials.principal import Principal, current_principal
from studio.errors import Refusal
from studio.generations.models import Generation, GenerationFile
from studio.reasons import Reason

DOWNLOAD_LIFETIME = timedelta(minutes=15)
# Marks a link that an approved call obtained.
_APPROVED = "approved"
DOWNLOAD_SCHEMA = {
    "outputUrl": TEXT,
    "outputContentType": TEXT,
    "outputUrlExpiresAt": TEXT,
    "outputs": list_of(record(url=TEXT, contentType=TEXT, seconds=DECIMAL)),
}
UPLOAD_SCHEMA = {"uploadUrl": TEXT, "uploadUrlExpiresAt": TEXT}


def timestamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def _signer(tool_name: str, generation_id: UUID) -> signing.Signer:
    return signing.Signer(salt=f"{tool_name}:{generation_id}", sep=".")


def _link(
    call: ToolCall,
    tool_name: str,
    folder: Literal["outputs", "uploads"],
    generation: Generation,
    ends: datetime,
) -> str:
    # Which of a key's secrets obtained it, so that a leak report can end it too.
    secret = call.principal.key_digest[:8]
    claim = f"{call.principal.credential_id}.{secret}.{int(ends.timestamp())}"
    claim += f".{_APPROVED}" if call.approved_by else ""
    # In the query, which logs leave out, rather than in the path, which they keep.
    signature = _signer(tool_name, generation.pk).sign(claim)
    return f"{call.base_url}/{folder}/{generation.pk}?signature={signature}"


def _output(link: str, file: GenerationFile) -> Json:
    url = link if file.number == 1 else f"{link}&output={file.number}"
    length = {} if file.seconds is None else {"seconds": file.seconds}
    return {"url": url, "contentType": file.content_type, **length}


def download(call: ToolCall, generation: Generation) -> Json:
    if not (generation.outputs and call.may_use("download_output")):
        return {}
    ends = timezone.now() + DOWNLOAD_LIFETIME
    link = _link(call, "download_output", "outputs", generation, ends)
    return {
        "outputUrl": link,
        "outputContentType": generation.outputs[0].content_type,
        "outputUrlExpiresAt": timestamp(ends),
        "outputs": [_output(link, file) for file in generation.outputs],
    }


def upload(call: ToolCall, generation: Generation) -> Json:
    if not call.may_use("upload_input"):
        return {}
    ends = generation.reserved_until
    return {
        "uploadUrl": _link(call, "upload_input", "uploads", generation, ends),
        "uploadUrlExpiresAt": timestamp(ends),
    }


class DeadLink(Refusal):
    def __init__(self, message: str, reason: Reason, principal: Principal | None = None) -> None:
        super().__init__(message, reason=reason)
        self.principal = principal


def holder(tool_name: str, generation_id: UUID, signature: str) -> Principal:
    """Returns the principal that a link acts for, if it may still use the link's tool."""
    try:
        claim = _signer(tool_name, generation_id).unsign(signature)
        credential_id, secret, ends, *marks = claim.split(".")
    except (signing.BadSignature, ValueError):
        raise DeadLink(
            "This link is not valid. Copy all of it.", Reason.UNKNOWN_CREDENTIAL
        ) from None
    principal = current_principal(credential_id)
    if int(ends) < timezone.now().timestamp():
        raise DeadLink("This link has expired. Ask for a new one.", Reason.LINK_EXPIRED, principal)
    tool = registry.at(principal.registry_version).tools[tool_name]
    if denial := decide(principal, NO_NARROWING, tool):
        raise DeadLink(f"This link no longer works. {denial.message}", denial.reason, principal)
    if _APPROVED not in marks and asking_for(principal, tool):
        message = f"This link no longer works, since {tool_name} now asks first."
        raise DeadLink(message, Reason.NOT_APPROVED, principal)
    leaked = KeySecret.objects.filter(credential_id=credential_id).exclude(leaked_at=None)
    if secret and leaked.filter(pk__startswith=secret).exists():
        message = f"This link no longer works. {Reason.SECRET_LEAKED.explanation}."
        raise DeadLink(message, Reason.SECRET_LEAKED, principal)
    return principal
