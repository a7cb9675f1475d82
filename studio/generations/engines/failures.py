"""Turns an engine's error into a safe message for the assistant, and a cause for admins."""

import base64
import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

from studio.core import crypto
from studio.core.text import one_line
from studio.errors import Refusal
from studio.generations.engines import workflows
from studio.generations.models import MediaModel

# Found in URLs, network addresses, file paths, dotted host names and whatever looks like a token.
_PRIVATE = re.compile(r"://|::|\d\.\d+\.\d|\w:\d\d|[/\\].*[/\\]|\w\.[a-z]{2}|[\w*-]{28}|\bsk-")
_OUT_OF_CREDIT = ("insufficient_quota", "billing_hard_limit_reached")
_NO_SUCH_MODEL = ("model_not_found", "DeploymentNotFound")
_LONGEST_CAUSE = 1000
_SHORTEST_QUOTE = 12


class EngineFailure(Refusal):
    """An engine's failure. `cause` has the engine's own text, which only admins and the log get."""

    def __init__(self, message: str, cause: str, *, passing: bool = False) -> None:
        super().__init__(message)
        # Of the engine's reply, if there was one.
        self.status = 0
        self.cause = cause
        # Whether the same request may succeed after a wait.
        self.passing = passing


class InconclusiveProbe(Refusal):
    """The engine refused a probe but may still work, as with a key that may only generate."""


def secret_of(model: MediaModel) -> str:
    if model.secret_env:
        return os.environ.get(model.secret_env, "").strip()
    return model.encrypted_secret and crypto.decrypt(model.encrypted_secret)


def _without_secrets(model: MediaModel, text: str, stand_in: str) -> str:
    secret = secret_of(model)
    spellings = (secret, secret.partition(":")[2], base64.b64encode(secret.encode()).decode())
    for private in filter(None, (*spellings, *workflows.secrets_in(model.workflow))):
        text = text.replace(private, stand_in)
    return text


def scrubbed(model: MediaModel, text: object) -> str:
    """Returns the first line of an engine's error, without secrets, addresses or paths."""
    line = _without_secrets(model, str(text).strip().partition("\n")[0], "://")
    line = line.replace(urlsplit(model.url).hostname or "://", "://")
    words = line[:1000].partition("Traceback")[0].split()
    return " ".join("[…]" if _PRIVATE.search(w) or not w.isprintable() else w for w in words)[:240]


def _without_quotes(text: str, prompt: str) -> str:
    """Removes quotes of the prompt, even partial ones, since engines truncate them."""
    length = min(len(prompt), _SHORTEST_QUOTE)
    spellings = f"{prompt}\0{json.dumps(prompt)}\0{prompt!r}"
    marked = list(text)
    for start in range(len(text) - length + 1):
        if text[start : start + length] in spellings:
            marked[start : start + length] = "\0" * length
    return re.sub("\0+", "[prompt]", "".join(marked))


def for_admins(model: MediaModel, prompt: str, cause: str) -> str:
    """Returns a cause on one line, without the model's secrets or a quote of the prompt."""
    cause = re.sub(r"\bsk-[\w*-]+", "[secret]", _without_secrets(model, cause, "[secret]"))
    cause, prompt = cause[:_LONGEST_CAUSE], prompt.strip()
    return one_line(_without_quotes(cause, prompt) if len(prompt) > 3 else cause)


def _words(value: Any) -> str:
    """Reads the messages out of the shapes in which servers report an error."""
    if isinstance(value, list):
        return "; ".join(filter(None, map(_words, value)))
    if isinstance(value, dict):
        said = (_words(value.get(key)) for key in ("error", "detail", "message", "msg", "details"))
        return ": ".join(filter(None, said))
    return value if isinstance(value, str) else ""


def of_nodes(model: MediaModel, node_errors: dict[str, Any]) -> EngineFailure:
    """Returns the failure for ComfyUI's `node_errors`, its report on nodes that it cannot run."""
    errors = [error for node in node_errors.values() for error in node["errors"]]
    cause = "; ".join(
        f"{node.get('class_type', 'Node')} #{node_id}: {_words(node['errors'])}"
        for node_id, node in node_errors.items()
    )
    if any(isinstance(e, dict) and e.get("type") == "value_not_in_list" for e in errors):
        sentence = "The workflow names a model file or a choice that the engine does not have."
    else:
        sentence = f"The engine rejected part of the workflow: {scrubbed(model, _words(errors))}."
    return EngineFailure(f"{sentence} An admin should check the model.", cause)


def _sentence(status: int, codes: list[str], words: str) -> str:
    if status == 402 or any(code in _OUT_OF_CREDIT for code in codes):
        return "The engine's account is out of credit or over its quota. Tell an admin."
    if any(code in _NO_SUCH_MODEL for code in codes):
        return "The engine does not have this model, or does not offer it to us. Tell an admin."
    if status == 401:
        return "The engine did not accept this server's credentials. Tell an admin."
    if status == 429:
        return "The engine is too busy. Try again later."
    if status >= 500:
        return f"The engine failed with HTTP {status}. Try again later."
    said = f": {words}" if words else "."
    if status in (400, 413, 422):
        return f"The engine rejected the request{said}"
    if status == 403:
        return f"The engine does not allow this server that request{said}"
    return f"The engine answered HTTP {status}{said}" + ("" if words else " Tell an admin.")


def of_reply(model: MediaModel, status: int, body: bytes) -> EngineFailure:
    """Returns the failure for an unsuccessful HTTP response."""
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        cause = f"HTTP {status}: {body.decode(errors='replace')}".removesuffix(": ")
        return EngineFailure(_sentence(status, [], ""), cause, passing=status == 429)
    if node_errors := reply.get("node_errors"):
        return of_nodes(model, node_errors)
    error = reply["error"] if isinstance(reply.get("error"), dict) else reply
    codes = list(dict.fromkeys(str(error[key]) for key in ("code", "type") if error.get(key)))
    words = _words(reply)
    cause = " ".join([f"HTTP {status}", *codes]) + (f": {words}" if words else "")
    passing = status == 429 and not any(code in _OUT_OF_CREDIT for code in codes)
    return EngineFailure(_sentence(status, codes, scrubbed(model, words)), cause, passing=passing)
