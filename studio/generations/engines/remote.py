"""HTTP to an engine: the secret stays at its origin, and paid work is never sent twice."""

import base64
import json
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import httpx2

from studio.core import outbound
from studio.generations.engines import Engine, Job, MediaModel, Refusal, failures
from studio.generations.engines.failures import EngineFailure, InconclusiveProbe, secret_of
from studio.generations.models import Authentication
from studio.settings.origins import origin_of

_T = TypeVar("_T")

LARGEST_JSON = 32 * 2**20
_LARGEST_ERROR = 2**18
_SUBMIT_TRIES = 4
_READ_TRIES = 6
_NEVER_ARRIVED = (httpx2.ConnectError, httpx2.ConnectTimeout)


class JunkReply(EngineFailure):
    def __init__(self, cause: str) -> None:
        super().__init__("The engine's reply was not what its protocol promises.", cause)


class RemoteEngine(Engine):
    @abstractmethod
    def probe_path(self, model: MediaModel) -> str:
        """Returns a path that `probe` can request at no cost."""

    def probe(self, model: MediaModel) -> str:
        with client(model, 5) as http, http.stream("GET", self.probe_path(model)) as response:
            if response.status_code in (401, 403):
                raise InconclusiveProbe(
                    "The engine refused our secret. Set it again on the Models page."
                )
            if response.is_server_error:
                kind = InconclusiveProbe if response.status_code == 501 else Refusal
                raise kind(f"The engine answers HTTP {response.status_code}. Look at its log.")
        return "it answers"

    def problem(self, model: MediaModel) -> str:
        if model.secret_env and not secret_of(model):
            return f"The environment variable {model.secret_env} is not set."
        return ""


def auth_headers(model: MediaModel) -> dict[str, str]:
    secret = secret_of(model)
    if not secret:
        return {}
    if model.auth == Authentication.BASIC:
        return {"Authorization": f"Basic {base64.b64encode(secret.encode()).decode()}"}
    if not (secret.isascii() and secret.isprintable()):
        raise Refusal("The engine's secret holds characters that HTTP cannot carry. Tell an admin.")
    if model.auth == Authentication.API_KEY:
        return {"api-key": secret}
    return {"Authorization": f"{'Key' if model.auth == Authentication.KEY else 'Bearer'} {secret}"}


def client(model: MediaModel, seconds: float = 30) -> httpx2.Client:
    """Returns an HTTP client for the model's engine.

    It follows no redirect, and asks for no compression, which could expand without bound.
    """
    address, _, query = model.url.partition("?")

    def add_query(request: httpx2.Request) -> None:
        request.url = request.url.copy_merge_params(query)

    return outbound.http_client(
        address,
        base_url=address,
        headers={"Accept-Encoding": "identity", **auth_headers(model)},
        timeout=httpx2.Timeout(seconds, connect=5),
        event_hooks={"request": [add_query] if query else []},
    )


def json_of(job: Job, response: httpx2.Response) -> dict[str, Any]:
    # It may hold each output as base64.
    body, largest = bytearray(), LARGEST_JSON * job.order.count
    for chunk in response.iter_bytes():
        job.check()
        body += chunk
        if len(body) > largest:
            raise Refusal(f"The engine's reply is over {largest >> 20} MiB.")
    return parse_object(body)


def parse_object(body: bytes | bytearray) -> dict[str, Any]:
    try:
        # Not orjson: ComfyUI writes NaN into the graphs that it lists.
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise JunkReply(f"Not a JSON object: {body[:_LARGEST_ERROR].decode(errors='replace')}")
    return value


@contextmanager
def reading_reply() -> Iterator[None]:
    """Reports a parsing error in the block as a malformed reply from the engine.

    Wrap only the code that reads the reply, or it will hide our own bugs.
    """
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, httpx2.InvalidURL) as error:
        raise JunkReply(f"Its reply has the wrong shape: {error!r}") from error


def _rejection(job: Job, response: httpx2.Response) -> EngineFailure:
    body = next(response.iter_bytes(_LARGEST_ERROR), b"")
    with reading_reply():
        failure = failures.of_reply(job.model, response.status_code, body)
    failure.status = response.status_code
    return failure


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns network errors in the block into refusals with a readable message."""
    try:
        yield
    except httpx2.HTTPError as error:
        cause = f"{type(error).__name__}: {error}"
        if outbound.is_bad_certificate(error):
            sentence = "This server does not trust the engine's certificate. Tell an admin."
            cause += f". {outbound.BAD_CERTIFICATE}"
        elif isinstance(error, (*_NEVER_ARRIVED, httpx2.ProxyError)):
            sentence = "The engine could not be reached. Try again later."
        elif isinstance(error, httpx2.TimeoutException):
            sentence = "The engine did not answer within the time limit."
        else:
            sentence = "The connection to the engine was cut before it had answered."
        raise EngineFailure(sentence, cause) from error


def _pause(tried: int, response: httpx2.Response | None = None) -> float:
    asked = response.headers.get("retry-after", "") if response else ""
    return min(int(asked), 60) if asked.isdecimal() else 0.5 * 2.0**tried


@contextmanager
def submit(
    job: Job, http: httpx2.Client, path: str, remote_id: str = "", **body: Any
) -> Iterator[httpx2.Response]:
    """Sends the request that starts work.

    It retries only if the engine certainly did not take it.
    """
    for tried in range(_SUBMIT_TRIES):
        last = tried == _SUBMIT_TRIES - 1
        request = http.build_request("POST", path, **body)
        job.submitting(remote_id)
        try:
            response = http.send(request, stream=True)
        except _NEVER_ARRIVED as error:
            job.not_submitted()
            if last or outbound.is_bad_certificate(error):
                raise
            job.sleep(_pause(tried))
            continue
        with closing(response):
            if response.is_success:
                yield response
                return
            failure = _rejection(job, response)
            if last or not failure.passing:
                raise failure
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
    """Sends a request that is safe to repeat, with retries, so that a brief fault loses no job."""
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


@plain_errors()
def save_output(job: Job, http: httpx2.Client, url: str, advice: str = "") -> None:
    """Saves an output that the engine gave as a URL, which may be a data URL.

    The engine chose it, so beyond its own origin it must be public, and is sent no secret.
    """
    if url.startswith("data:"):
        with reading_reply():
            content = base64.b64decode(url.partition(",")[2])
        return job.save([content])
    with reading_reply():
        target = http.base_url.join(url)
    if origin_of(str(target)) == origin_of(job.model.url):
        return fetch(job, http, str(target), save_body)
    if (request := outbound.pinned_to_public(target)) is None:
        words = "The engine left its output at an address that is neither its own nor public."
        raise Refusal(f"{words} {advice}".strip())
    with outbound.http_client(str(target), timeout=30) as anonymous:
        return fetch(job, anonymous, str(request.pop("url")), save_body, **request)
