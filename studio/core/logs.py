"""The log format, and the last guard against a secret in a log line."""

import logging
import re

_SECRETS = re.compile(r"\b(st[kars]_|signature=|token=)[\w:.%-]{20,}")


def redact(text: str) -> str:
    return _SECRETS.sub(r"\1[removed]", text)


class Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))
