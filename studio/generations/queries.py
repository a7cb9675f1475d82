"""Finds a person's generations. Another account's id is the same as one that does not exist."""

import re
from uuid import UUID

from django.db.models import Q, QuerySet, Value, prefetch_related_objects
from django.db.models.functions import StrIndex
from django.db.models.lookups import LessThan

from studio.core import text_index
from studio.core.fields import folded
from studio.errors import Refusal
from studio.generations.models import Generation, Status
from studio.reasons import Reason

# How many characters of a prompt a listing shows, and how many a search reads.
OPENING, _SEARCHED = 200, 2000
_LONGEST_QUERY = 200
# Parts the two in `search_text`.
_REST = "\x1e"
_MARKUP = re.compile(r"<[^<>]*(>|\Z)")
_QUOTES = "\"'“”,"


class NotFound(Refusal):
    def __init__(self) -> None:
        super().__init__("No such generation. Check the generationId.", reason=Reason.NOT_FOUND)


def owned_by(owner_id: int) -> QuerySet[Generation]:
    return Generation.objects.filter(owner_id=owner_id, deleted=False)


def with_files(generation: Generation) -> Generation:
    """Reads the files that matter at its stage, so that it can be used where no query may run."""
    if generation.status in (Status.RESERVED, Status.COMPLETED):
        prefetch_related_objects([generation], "files")
    return generation


def find(owner_id: int, generation_id: UUID) -> Generation:
    if found := owned_by(owner_id).filter(pk=generation_id).first():
        return with_files(found)
    raise NotFound


def _words(text: str) -> str:
    return " ".join(folded(text).replace(_REST, " ").split())


def searchable(title: str, prompt: str) -> str:
    """Returns the text that a search reads: what a listing shows, and then more of the prompt."""
    opening, whole = prompt[:OPENING], prompt
    if "<svg" in prompt[:_SEARCHED].lower():
        # Of an SVG, only the words that it draws.
        opening, whole = (_MARKUP.sub(" ", text) for text in (opening, whole))
    shown, rest = _words(opening), _words(whole)[:_SEARCHED]
    # From the start of the word that the opening cuts.
    rest = rest[shown.rfind(" ") + 1 :] if len(prompt) > OPENING else ""
    return f"{_words(title)} {shown}{_REST}{rest}"


def matching(
    generations: QuerySet[Generation], query: str, *, whole: bool = True
) -> QuerySet[Generation]:
    """Keeps those that have every word of the query, in any case and as part of any word.

    Without `whole`, only what a listing shows is read, so that a search reveals no more.
    """
    words = list(
        dict.fromkeys(filter(None, (word.strip(_QUOTES) for word in _words(query).split())))
    )
    if len(query) > _LONGEST_QUERY:
        raise Refusal(f"A search has at most {_LONGEST_QUERY} characters.", field="q")
    found = generations.filter(text_index.containing(Generation, "search_text", words))
    for word in () if whole else words:
        place, end = (StrIndex("search_text", Value(text)) for text in (word, _REST))
        found = found.filter(LessThan(place, end))
    return found


def newest_first(owner_id: int, after: UUID | None = None) -> QuerySet[Generation]:
    """Returns a person's generations after that one, which may have been deleted since."""
    generations = owned_by(owner_id).order_by("-created_at", "-id")
    if after is None:
        return generations
    last = Generation.objects.filter(owner_id=owner_id, pk=after).only("created_at").first()
    if last is None:
        raise Refusal("That cursor is not known here. Leave it out to start again.")
    return generations.filter(
        Q(created_at__lt=last.created_at) | Q(pk__lt=after), created_at__lte=last.created_at
    )
