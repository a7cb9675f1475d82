"""HTTP to an engine: the secret stays at its origin, and paid work is never sent twice."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2

from studio.core import crypto
from studio.generations.engines import Engine, Job, MediaModel, Refusal

_T = TypeVar("_T")

LARGEST_JSON = 32 * 2**20
_SUBMIT_TRIES = 4
_READ_TRIES = 6
_NEVER_ARRIVED = (httpx2.ConnectError, httpx2.ConnectTimeout)
# Found in URLs, network addresses, file paths, dotted host names and whatever looks like a token.
_PRIVATE = re.compile(r"://|::|\d\.\d+\.\d|\w:\d\d|[/\\].*[/\\]|\w\.[a-z]{2}|[\w*-]{28}|\bsk-")


class JunkReply(Refusal):
    def __init__(self) -> None:
        super().__init__("The engine's reply was not what its protocol promises.")


class RemoteEngine(Engine):
    # A path that is free to ask for.
    probe_path = ""

    def probe(self, model: MediaModel) -> str:
        with client(model, 5) as http, http.stream("GET", self.probe_path) as response:
            if response.status_code in (401, 403):
                raise Refusal("The engine refused our secret. Set it again on the Models page.")
            if response.is_server_error:
                raise Refusal(f"The engine answers HTTP {response.status_code}. Look at its log.")
        return "it answers"

    def problem(self, model: MediaModel) -> str:
        if model.secret_env and not secret_of(model):
            return f"The environment variable {model.secret_env} is not set."
        return ""


def secret_of(model: MediaModel) -> str:
    if model.secret_env:
        return os.environ.get(model.secret_env, "").strip()
    return model.encrypted_secret and crypto.decrypt(model.encrypted_secret)


def auth_headers(model: MediaModel) -> dict[str, str]:
    secret = secret_of(model)
    if not (secret.isascii() and secret.isprintable()):
        raise Refusal("The engine's secret holds characters that HTTP cannot carry. Tell an admin.")
    return {"Authorization": f"Bearer {secret}"} if secret else {}


def client(model: MediaModel, seconds: float = 30) -> httpx2.Client:
    """It follows no redirect, and asks for no compression, which could expand without bound."""
    return httpx2.Client(
        base_url=model.url,
        headers={"Accept-Encoding": "identity", **auth_headers(model)},
        timeout=httpx2.Timeout(seconds, connect=5),
    )


def scrubbed(model: MediaModel, text: object) -> str:
    """An engine's own words, without anything that describes our side of the wall."""
    line = str(text).strip().partition("\n")[0]
    for private in filter(None, (secret_of(model), urlsplit(model.url).hostname)):
        line = line.replace(private, "://")
    words = line[:1000].partition("Traceback")[0].split()
    return " ".join("[…]" if _PRIVATE.search(w) or not w.isprintable() else w for w in words)[:240]


def json_of(job: Job, response: httpx2.Response) -> dict[str, Any]:
    body = bytearray()
    for chunk in response.iter_bytes():
        job.check()
        body += chunk
        if len(body) > LARGEST_JSON:
            raise Refusal(f"The engine's reply is over {LARGEST_JSON >> 20} MiB.")
    try:
        # Not orjson: ComfyUI writes NaN into the graphs that it lists.
        value = json.loads(body)
    except (ValueError, RecursionError):
        raise JunkReply from None
    if not isinstance(value, dict):
        raise JunkReply
    return value


def _rejection(job: Job, response: httpx2.Response) -> Refusal:
    status = response.status_code
    if status in (400, 413, 422):
        try:
            error = json_of(job, response).get("error", "")
        except JunkReply:
            error = ""
        words = scrubbed(job.model, error.get("message", "") if isinstance(error, dict) else error)
        return Refusal("The engine rejected the request" + (f": {words}" if words else "."))
    if status in (401, 403):
        return Refusal("The engine did not accept this server's credentials. Tell an admin.")
    if status == 429:
        return Refusal("The engine is too busy, or over its quota. Try again later.")
    if status >= 500:
        return Refusal(f"The engine failed with HTTP {status}. Try again later.")
    return Refusal(f"The engine answered HTTP {status}. An admin should check its address.")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns network faults and replies of the wrong shape into sentences."""
    try:
        yield
    except _NEVER_ARRIVED as error:
        raise Refusal("The engine could not be reached. Try again later.") from error
    except httpx2.TimeoutException as error:
        raise Refusal("The engine did not answer within the time limit.") from error
    except httpx2.HTTPError as error:
        raise Refusal("The connection to the engine was cut before it had answered.") from error
    except (LookupError, TypeError, ValueError, AttributeError, httpx2.InvalidURL) as error:
        raise JunkReply from error


def _pause(tried: int, response: httpx2.Response | None = None) -> float:
    asked = response.headers.get("retry-after", "") if response else ""
    return min(int(asked), 60) if asked.isdecimal() else 0.5 * 2.0**tried


@contextmanager
def submit(
    job: Job, http: httpx2.Client, path: str, remote_id: str = "", **body: Any
) -> Iterator[httpx2.Response]:
    """Starts work. It tries again only when the engine certainly did not take the request."""
    for tried in range(_SUBMIT_TRIES):
        last = tried == _SUBMIT_TRIES - 1
        request = http.build_request("POST", path, **body)
        job.submitting(remote_id)
        try:
            response = http.send(request, stream=True)
        except _NEVER_ARRIVED:
            job.not_submitted()
            if last:
                raise
            job.sleep(_pause(tried))
            continue
        with closing(response):
            if response.is_success:
                yield response
                return
            if response.status_code != 429 or last:
                raise _rejection(job, response)
        job.not_submitted()
        job.sleep(_pause(tried, response))


def fetch(
    job: Job,
    http: httpx2.Client,
    path: str,
    consume: Callable[[Job, httpx2.Response], _T],
    method: str = "GET",
    **request: Any,
) -> _T:
    """A request that is harmless to repeat, so a passing fault does not lose a finished job."""
    for tried in range(_READ_TRIES - 1):
        try:
            with http.stream(method, path, **request) as response:
                if response.status_code != 429 and not response.is_server_error:
                    return _consumed(job, response, consume)
        except httpx2.TransportError:
            pass
        job.sleep(_pause(tried))
    with http.stream(method, path, **request) as response:
        return _consumed(job, response, consume)


def _consumed(
    job: Job, response: httpx2.Response, consume: Callable[[Job, httpx2.Response], _T]
) -> _T:
    if not response.is_success:
        raise _rejection(job, response)
    return consume(job, response)


def save_body(job: Job, response: httpx2.Response) -> None:
    job.save(response.iter_bytes())
