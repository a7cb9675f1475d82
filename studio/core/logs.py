"""Formats log lines, and redacts any secret that reaches one."""

import json
import logging
import re
from datetime import UTC, datetime

# Requires a capital or 16 letters and digits in a row, so that a name like
# stk_backup_for_production is not taken for a secret.
LOOKS_RANDOM = r"(?=[\w-]{0,60}(?:[A-Z]|[a-z0-9]{16}))"
_SECRETS = re.compile(rf"\b(st[karms]_{LOOKS_RANDOM}|whsec_|signature=|token=)[\w:.%+/-]{{20,}}")


def redact(text: str) -> str:
    return _SECRETS.sub(r"\1[removed]", text)


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        if not self._as_json:
            return redact(super().format(record))
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return redact(json.dumps(line, default=str))
