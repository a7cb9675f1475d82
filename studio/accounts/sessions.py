"""Session storage with which a stolen copy of the database gives no way to sign in."""

from typing import Any

from django.contrib.sessions.backends import db
from django.utils import timezone

from studio.core import crypto


class SessionStore(db.SessionStore):
    """Stores a session under a hash of its cookie, and encrypts its data, which may hold a code."""

    def encode(self, session_dict: dict[str, Any]) -> str:
        return crypto.encrypt(super().encode(session_dict))

    def decode(self, session_data: bytes | str) -> dict[str, Any]:
        return super().decode(crypto.decrypt(str(session_data)))

    def _rows(self, session_key: str | None) -> Any:
        return self.model.objects.filter(session_key=_row_key(session_key))

    def load(self) -> dict[str, Any]:
        row = self._rows(self.session_key).filter(expire_date__gt=timezone.now()).first()
        if row is None:
            self._session_key = None
            return {}
        return self.decode(row.session_data)

    def exists(self, session_key: str) -> bool:
        return bool(self._rows(session_key).exists())

    def create_model_instance(self, data: dict[str, Any]) -> Any:
        row = super().create_model_instance(data)
        row.session_key = _row_key(row.session_key)
        return row

    def delete(self, session_key: str | None = None) -> None:
        self._rows(session_key or self.session_key).delete()


def _row_key(session_key: str | None) -> str:
    return crypto.digest(session_key or "")[:40]
