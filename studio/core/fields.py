"""Our own kinds of column: a short list of words, a name to search by, and encrypted JSON."""

import json
import unicodedata
from typing import Any, TypeVar

from django.db import models

from studio.core import crypto

Words = tuple[str, ...]
_Value = TypeVar("_Value", bound=Words | None)


def split_words(text: str) -> Words:
    """The distinct entries of a list typed with commas, semicolons or white space."""
    return tuple(dict.fromkeys(text.replace(",", " ").replace(";", " ").split()))


class WordsField(models.Field[_Value, _Value]):
    """A tuple in Python and space-separated text in the database. None differs from empty."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: Any) -> Words | None:
        return None if value is None else tuple(value.split())

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else " ".join(value)


def folded(text: str) -> str:
    """The same for texts that differ only in case, joiners, or how their accents are encoded."""
    return unicodedata.normalize("NFC", text).casefold().replace("\u200c", "").replace("\u200d", "")


class FoldedNameField(models.TextField[str, str]):
    """Follows the row's `name`. SQLite itself folds only ASCII, and PostgreSQL is slow to."""

    def pre_save(self, model_instance: Any, add: bool) -> str:
        return folded(model_instance.name)


class EncryptedJSONField(models.Field[Any, Any]):
    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str, *_: Any) -> Any:
        return json.loads(crypto.decrypt(value)) if value else {}

    def get_prep_value(self, value: Any) -> str:
        return crypto.encrypt(json.dumps(value)) if value else ""
