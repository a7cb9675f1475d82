"""Our own kinds of column: a short list of words, a name to search by, and JSON as text."""

import json
import unicodedata
from functools import lru_cache
from typing import Any, TypeVar

from django.db import models

from studio.core import crypto

Words = tuple[str, ...]
_Value = TypeVar("_Value", bound=Words | None)


def split_words(text: str) -> Words:
    """Returns the distinct entries of a list typed with commas, semicolons or white space."""
    return tuple(dict.fromkeys(text.replace(",", " ").replace(";", " ").split()))


# Most rows hold one of a few values, and a ceiling has three words for each server.
@lru_cache(maxsize=256)
def _words_in(stored: str) -> Words:
    return tuple(stored.split())


class WordsField(models.Field[_Value, _Value]):
    """A tuple in Python and space-separated text in the database. None differs from empty."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: Any) -> Words | None:
        return None if value is None else _words_in(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else " ".join(value)


@WordsField.register_lookup
class _ContainsWord(models.Lookup[str]):
    """Makes `contains` match a whole word in its exact case, so `read` is not in `github:read`."""

    lookup_name = "contains"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = self.process_lhs(compiler, connection)
        find = "instr" if connection.vendor == "sqlite" else "strpos"
        return f"{find}(' ' || {column} || ' ', %s) > 0", [*parameters, f" {self.rhs} "]


def folded(text: str) -> str:
    """Returns one form for texts that differ only in case, joiners, or the encoding of accents."""
    return unicodedata.normalize("NFC", text).casefold().replace("\u200c", "").replace("\u200d", "")


class FoldedNameField(models.TextField[str, str]):
    """Holds the row's `name`, folded. SQLite itself folds only ASCII, and PostgreSQL is slow to."""

    def pre_save(self, model_instance: Any, add: bool) -> str:
        return folded(model_instance.name)


class JSONTextField(models.Field[Any, Any]):
    """JSON kept as text, since PostgreSQL's own type reorders keys and refuses a NUL."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value)


class EncryptedJSONField(models.Field[Any, Any]):
    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str, *_: Any) -> Any:
        return json.loads(crypto.decrypt(value)) if value else {}

    def get_prep_value(self, value: Any) -> str:
        return crypto.encrypt(json.dumps(value)) if value else ""
