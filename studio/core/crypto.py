"""Secrets at rest: hashed where we only compare them, encrypted where we must read them back."""

import base64
import hashlib
from functools import cache

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac


def digest(secret: str) -> str:
    """A fast hash is enough for random secrets, and does not depend on the secret key."""
    return hashlib.sha256(secret.encode()).hexdigest()


def derived_key(purpose: str) -> bytes:
    return salted_hmac("studio", purpose, algorithm="sha256").digest()


@cache
def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(derived_key("encryption")))


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    return _cipher().decrypt(token).decode()
