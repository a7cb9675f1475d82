"""Finds the credential of a secret pasted into a search, and keeps the secret out of URLs."""

import re

from django.db.models import Q
from django.http import HttpRequest, HttpResponse, QueryDict

from studio.core import text_index
from studio.core.crypto import digest
from studio.core.fields import folded, split_words
from studio.core.logs import LOOKS_RANDOM, redact
from studio.credentials import keyformat
from studio.credentials.models import ID_PATTERN, Credential, KeySecret
from studio.dashboard.submit_once import allow_repeat
from studio.errors import Refusal
from studio.oauth.models import AccessToken, RefreshToken

# Whole secrets are matched first, since a browser may join pasted lines. A piece under 20
# characters is not matched: it is too short to help anyone guess the rest.
_SECRET = re.compile(
    keyformat.PATTERN.pattern + rf"|st[ar]_[\w-]{{43}}|\bst[karms]_{LOOKS_RANDOM}[\w-]{{20,}}"
)
_IDENTIFIER = re.compile(ID_PATTERN.pattern + r"|st[karms]_\S*")
_MOST_SECRETS = 100
_MOST_LISTED = 500
_LONGEST_SEARCH = 2500


def _stand_in(secret: str) -> str:
    """Returns what replaces a secret in a URL: its credential's id or, if unknown, a fragment."""
    hashed = digest(secret)
    for found in (
        KeySecret.objects.filter(pk=hashed),
        AccessToken.objects.filter(token_checksum=hashed),
        RefreshToken.objects.filter(token_checksum=hashed),
    ):
        if credential_id := found.values_list("credential_id", flat=True).first():
            return str(credential_id)
    if keyformat.is_well_formed(secret):
        return keyformat.fragment(secret)
    return keyformat.head(secret) if secret.startswith(keyformat.PREFIX) else f"{secret[:4]}…"


def _without_secrets(text: str) -> str:
    secrets = dict.fromkeys(_SECRET.findall(text))
    if len(secrets) > _MOST_SECRETS:
        raise Refusal(f"Search for at most {_MOST_SECRETS} keys at once.")
    if secrets:
        ids = (match[0] for match in ID_PATTERN.finditer(_SECRET.sub(" ", text)))
        text = " ".join(dict.fromkeys([*ids, *map(_stand_in, secrets)]))
    if len(text) > _LONGEST_SEARCH:
        raise Refusal(f"A search is at most {_LONGEST_SEARCH:,} characters.")
    return redact(text.replace("\x00", "").strip())


def redirect_search(request: HttpRequest) -> HttpResponse | None:
    """Returns a redirect to the same search as a GET without secrets, or None if it is one already.

    Search forms use POST so that a pasted secret never reaches a URL.
    """
    posted = request.method == "POST"
    if not (posted or any(map(_SECRET.search, map(str, request.GET.values())))):
        return None
    query = QueryDict(mutable=True)
    for name, values in (request.POST if posted else request.GET).lists():
        if name != "csrfmiddlewaretoken":
            query.setlist(name, list(filter(None, map(_without_secrets, values))))
    allow_repeat(request)
    location = f"{request.path}?{query.urlencode()}".removesuffix("?")
    return HttpResponse(status=303, headers={"Location": location})


def by_identifiers(text: str) -> Q | None:
    """Returns a filter for a list of ids and key fragments, or None for any other text."""
    words = split_words(text)
    if not (words and all(map(_IDENTIFIER.fullmatch, words))):
        return None
    found = Q(pk__in=words)
    secrets = Q()
    for word in words:
        if "…" in word:
            secrets |= Q(fragment=word)
        elif word.startswith(keyformat.PREFIX):
            secrets |= Q(fragment__startswith=keyformat.head(word))
    if secrets:
        holders = KeySecret.objects.filter(secrets).values_list("credential_id", flat=True)
        # As a list where it can be, since beside an OR a subquery has every credential read.
        few = list(holders[:_MOST_LISTED])
        found |= Q(pk__in=few if len(few) < _MOST_LISTED else holders)
    # A credential's name may start with a key's prefix too.
    could_be_a_name = "…" not in text and not ID_PATTERN.search(text)
    return found | by_name(text) if could_be_a_name else found


def by_name(text: str) -> Q:
    return text_index.containing(Credential, "folded_name", [folded(text)])
