"""Credentials and their previews as plain records, for the command line and the API."""

from collections.abc import Iterator

from django.db.models import F

from studio.access.preview import Preview
from studio.credentials.models import LIMIT_FIELDS, Credential, CredentialQuerySet, why_ended
from studio.ops.records import Record

_SHOWN = (
    *("id", "kind", "name", "user", "fragment", *LIMIT_FIELDS, "created_at", "expires_at"),
    *("paused_by", "paused_reason", "revoked_at", "revoked_reason", "client_id"),
)


def of_credentials(credentials: CredentialQuerySet) -> Iterator[Record]:
    """Yields a record for each, in the order of the query, without loading them all at once."""
    named = credentials.annotate(
        user=F("owner__email"), client_id=F("connection__client__client_id")
    )
    for record in named.values(*_SHOWN, "owner__is_active", "owner__ends_at").iterator():
        owner = record.pop("owner__is_active"), record.pop("owner__ends_at")
        ended = why_ended(record["revoked_at"], record["expires_at"], *owner)
        yield record | {"status": ended or ("paused" if record["paused_by"] else "active")}


def of_credential(credential: Credential) -> Record:
    """Returns its record as it is stored now."""
    [record] = of_credentials(Credential.objects.filter(pk=credential.pk))
    return record


def of_preview(preview: Preview) -> Record:
    withheld = [{"name": tool.name, "reason": denial.message} for tool, denial in preview.withheld]
    return {
        "tools": preview.result["tools"],
        "asks_first": [
            {"name": name, "reason": asking.explanation} for name, asking in preview.asking.items()
        ],
        "withheld": withheld,
        "ignored": preview.narrowing.ignored,
        "tokens": preview.tokens,
    }
