"""Django's SMTP backend, trusting the same authorities as our other connections."""

import ssl
from functools import cached_property

from django.core.mail.backends import smtp

from studio.core.outbound import tls_context


class EmailBackend(smtp.EmailBackend):
    @cached_property
    def ssl_context(self) -> ssl.SSLContext:
        return tls_context()
