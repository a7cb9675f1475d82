"""A generation's title, by which it is found again and its files are named."""

from studio.accounts.permissions import Actor, Permission
from studio.core.text import one_line
from studio.errors import Outdated, Refusal
from studio.generations import queries
from studio.generations.models import LONGEST_TITLE, Generation


def clean(title: str) -> str:
    if len(title := one_line(title)) > LONGEST_TITLE:
        raise Refusal(f"A title has at most {LONGEST_TITLE} characters.", field="title")
    return title


def rename(actor: Actor, generation: Generation, title: str) -> None:
    actor.require(Permission.USE_GENERATIONS, generation.owner_id)
    as_read = queries.owned_by(generation.owner_id).filter(pk=generation.pk, title=generation.title)
    title = clean(title)
    if not as_read.update(title=title, search_text=queries.searchable(title, generation.prompt)):
        raise Outdated
