"""A field for a secret, which keeps what was typed when its form is refused."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cryptography.fernet import InvalidToken
from django import forms

from studio.core import crypto

_PURPOSE = "typed secret"


class SecretInput(forms.PasswordInput):
    """A password input that never shows its secret. The page holds it encrypted until replaced."""

    template_name = "forms/secret.html"

    def __init__(self) -> None:
        super().__init__({"autocomplete": "new-password"})

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        kept = value and crypto.encrypt(value, _PURPOSE)
        return super().get_context(name, value, attrs) | {"kept": kept}

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Any:
        if not data.get(name):
            with suppress(InvalidToken, ValueError):
                return crypto.decrypt(data.get(f"{name}_kept", ""), _PURPOSE)
        return data.get(name)
