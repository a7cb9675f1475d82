"""Authenticator apps and passkeys."""

import base64
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP


def code(secret, steps_ahead=0):
    return (
        TOTP(base64.b32decode(secret), 6, SHA1(), 30)
        .generate(time.time() + 30 * steps_ahead)
        .decode()
    )


def add_authenticator_app(person):
    page = person.web.get("/accounts/2fa/totp/activate/")
    secret = page.one("#authenticator-secret").get_text()
    return secret, person.web.submit(page, code=code(secret))


def plug_in_a_passkey_device(tab):
    devtools = tab.context.new_cdp_session(tab)
    devtools.send("WebAuthn.enable")
    device = {
        "protocol": "ctap2",
        "transport": "internal",
        "hasResidentKey": True,
        "hasUserVerification": True,
        "isUserVerified": True,
    }
    devtools.send("WebAuthn.addVirtualAuthenticator", {"options": device})
