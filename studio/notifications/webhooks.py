"""Posts a notice to a webhook, signed as the Standard Webhooks specification says."""

import asyncio
import base64
import secrets
from http import HTTPStatus

import httpx2
import orjson
from django.utils import timezone
from standardwebhooks.webhooks import Webhook

from studio import __version__
from studio.core import outbound
from studio.core.public_url import is_loopback
from studio.notifications.failures import NotDelivered
from studio.notifications.models import Destination, Notice
from studio.notifications.wording import inert

TIMEOUT_SECONDS = 15


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def _payload(notice: Notice) -> bytes:
    # Made inert here too, since many receivers pass the words on to a chat room.
    words = {"title": inert(notice.title), "body": inert(notice.body), "url": notice.url}
    return orjson.dumps({"type": notice.kind, "timestamp": notice.at, "data": words | notice.facts})


async def _post(url: str, headers: dict[str, str], body: bytes) -> int:
    """Returns the status. It follows no redirect, and reads no reply."""
    async with (
        # One limit for it all, since a receiver could send a byte at a time.
        asyncio.timeout(TIMEOUT_SECONDS),
        httpx2.AsyncClient(
            verify=outbound.tls_context(), trust_env=not is_loopback(url), timeout=None
        ) as http,
        http.stream("POST", url, headers=headers, content=body) as response,
    ):
        return response.status_code


def send(destination: Destination, notice: Notice) -> None:
    body, now, message_id = _payload(notice), timezone.now(), f"msg_{notice.pk.hex}"
    headers = {
        "content-type": "application/json",
        "user-agent": f"scope-studio/{__version__}",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(destination.private["secret"]).sign(message_id, now, body),
    }
    try:
        status = asyncio.run(_post(destination.private["url"], headers, body))
    except TimeoutError:
        raise NotDelivered(f"It did not answer within {TIMEOUT_SECONDS} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        if outbound.is_bad_certificate(error):
            raise NotDelivered(outbound.BAD_CERTIFICATE) from None
        raise NotDelivered(f"It could not be reached ({type(error).__name__}).") from None
    if not 200 <= status < 300:
        raise NotDelivered(f"It answered HTTP {status}.", final=status == HTTPStatus.GONE)
