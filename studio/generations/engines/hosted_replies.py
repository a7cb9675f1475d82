"""Reads what a hosted service replies: a job's state, its outputs, and a model's description."""

import asyncio
import mimetypes
from typing import Any
from urllib.parse import urlsplit

import httpx2

from studio.generations.engines import MediaModel, Refusal, failures, remote
from studio.settings.origins import origin_of

POLL_SECONDS = 20
_LARGEST_REPLY = 2**23
_NOT_RESULTS = ("mask", "thumbnail", "preview")


def failure_of(model: MediaModel, error: object) -> failures.EngineFailure:
    words = f"The model failed: {failures.scrubbed(model, error)}"
    return failures.EngineFailure(words, str(error))


def urls_in(value: Any, media: str, name: str = "") -> list[str]:
    """Returns the URLs in a result, in order, but for those of another kind of file."""
    if isinstance(value, list):
        return [url for each in value for url in urls_in(each, media, name)]
    if isinstance(value, dict) and "url" not in value:
        named = {key: urls_in(each, media, key) for key, each in value.items()}
        results = {
            k: urls
            for k, urls in named.items()
            if urls and not any(word in k for word in _NOT_RESULTS)
        }
        return next(
            (urls for key, urls in results.items() if media in key),
            next(iter(results.values()), []),
        )
    url, stated = (
        (value["url"], value.get("content_type")) if isinstance(value, dict) else (value, "")
    )
    # A result may repeat its prompt, which anyone could make a URL.
    if (
        not (isinstance(url, str) and url.startswith(("http://", "https://", "data:")))
        or "prompt" in name
    ):
        return []
    kind = str(
        stated or mimetypes.guess_type(url[:2000] if url[0] == "d" else urlsplit(url).path)[0]
    )
    is_other = kind.startswith(("image", "audio", "video", "text")) and not kind.startswith(media)
    is_animation = media == "video" and kind in ("image/gif", "image/webp")
    return [url] if is_animation or not is_other else []


def own_url(http: httpx2.Client | httpx2.AsyncClient, url: str) -> str:
    """Returns a URL that the service gave, if the secret may be sent to it."""
    if origin_of(url) != origin_of(str(http.base_url)):
        raise remote.JunkReply("It gave an address at another host to ask after the job.")
    return url


async def ask(http: httpx2.AsyncClient, method: str, url: str) -> tuple[int, dict[str, Any]]:
    """Returns a reply's status and its JSON, if it has any. It refuses one that may pass."""
    body = bytearray()
    try:
        with remote.plain_errors():
            async with (
                asyncio.timeout(POLL_SECONDS),
                http.stream(method, own_url(http, url)) as response,
            ):
                async for chunk in response.aiter_raw():
                    body += chunk
                    if len(body) > _LARGEST_REPLY:
                        raise remote.JunkReply("Its reply is too large.")
    except TimeoutError:
        raise Refusal("The engine did not answer in time.") from None
    if response.status_code in (401, 403, 429) or response.is_server_error:
        raise Refusal(f"The engine answered HTTP {response.status_code}.")
    return response.status_code, remote.parse_object(body) if body.lstrip()[:1] == b"{" else {}


def read_document(http: httpx2.Client, url: str, **request: Any) -> dict[str, Any]:
    """Reads a model's description for an admin, to whom its refusals speak."""
    with remote.plain_errors(), http.stream("GET", url, **request) as response:
        if response.status_code in (401, 403):
            raise Refusal("The service did not accept the secret.", field="secret")
        if response.status_code == 404:
            raise Refusal(
                "The service does not describe a model of that name.", field="remote_model"
            )
        if not response.is_success:
            raise Refusal(f"The service answered HTTP {response.status_code}.")
        return remote.parse_object(next(response.iter_bytes(_LARGEST_REPLY), b""))
