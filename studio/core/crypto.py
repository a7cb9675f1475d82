"""Secrets at rest: hashed where we only compare them, encrypted where we must read them back."""

import base64
import hashlib

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac


def digest(secret: str) -> str:
    """Returns the SHA-256 of a secret, in hexadecimal.

    A fast hash is enough for random secrets, and this one does not depend on the secret key.
    """
    return hashlib.sha256(secret.encode()).hexdigest()


def derived_key(purpose: str) -> bytes:
    return salted_hmac("studio", purpose, algorithm="sha256").digest()


def _cipher(purpose: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(derived_key(purpose)))


def encrypt(text: str, purpose: str = "encryption") -> str:
    """Encrypts text with a key derived for `purpose`, so that no other purpose can decrypt it."""
    return _cipher(purpose).encrypt(text.encode()).decode()


def decrypt(token: str, purpose: str = "encryption") -> str:
    return _cipher(purpose).decrypt(token).decode()
