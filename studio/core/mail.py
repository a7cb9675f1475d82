"""Sends mail if a mail server is set, and keeps the latest failure for admins to see."""

import logging
import smtplib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import NamedTuple

from django.conf import settings
from django.core.cache import cache
from django.core.mail import EmailMessage, get_connection
from django.utils import timezone

from studio.core.database import UNAVAILABLE
from studio.core.outbound import is_bad_certificate
from studio.errors import Refusal
from studio.reasons import Reason

log = logging.getLogger(__name__)

_LAST_FAILURE = "mail-failure"


class NotSent(Refusal):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The mail could not be sent: {cause}.", reason=Reason.UNAVAILABLE)


class Failure(NamedTuple):
    at: datetime
    cause: str


def enabled() -> bool:
    return settings.MAIL_ENABLED


def last_failure() -> Failure | None:
    """Returns the latest failure, unless mail has been sent since."""
    found = cache.get(_LAST_FAILURE) if enabled() else None
    return Failure(*found) if found else None


def _cause(error: OSError) -> str:
    """Describes a mail error without its own text, which can quote an address or a login."""
    if is_bad_certificate(error):
        return "the mail server's certificate is not trusted"
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return "the mail server did not accept our password"
    if isinstance(error, smtplib.SMTPResponseException | smtplib.SMTPRecipientsRefused):
        return "the mail server refused it"
    return "the mail server could not be reached"


@contextmanager
def _noting_failure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.warning("Mail was not sent (%s). Check STUDIO_EMAIL_URL.", type(error).__name__)
        with suppress(*UNAVAILABLE):
            cache.set(_LAST_FAILURE, (timezone.now(), _cause(error)), timeout=None)
        raise NotSent(_cause(error)) from error


def require_reachable() -> None:
    """Raises `NotSent` unless it can connect and sign in to the mail server. Sends nothing."""
    with _noting_failure(), get_connection():
        pass


def deliver(message: EmailMessage) -> None:
    """Sends a message, or raises `NotSent`. Call it outside any transaction."""
    with _noting_failure():
        message.send()
    with suppress(*UNAVAILABLE):
        cache.delete(_LAST_FAILURE)


def send(to: str, subject: str, body: str) -> None:
    """Delivers a plain notice. Without a mail server it does nothing."""
    if enabled():
        deliver(EmailMessage(settings.ACCOUNT_EMAIL_SUBJECT_PREFIX + subject, body, to=[to]))
