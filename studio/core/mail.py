"""Sends notices when a mail server is set. Nothing depends on their arrival."""

import logging

from django.conf import settings
from django.core.mail import send_mail

log = logging.getLogger(__name__)


def enabled() -> bool:
    return settings.MAIL_ENABLED


def send(to: str, subject: str, body: str) -> bool:
    """Call it outside any transaction. Returns whether the mail server took the message."""
    if not enabled():
        return False
    try:
        send_mail(settings.ACCOUNT_EMAIL_SUBJECT_PREFIX + subject, body, None, [to])
    except OSError as error:
        log.warning("Mail was not sent (%s). Check STUDIO_EMAIL_URL.", type(error).__name__)
        return False
    return True
