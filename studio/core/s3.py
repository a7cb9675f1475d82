"""S3-compatible storage. Credentials and the endpoint come from the usual AWS_ variables."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from storages.backends.s3 import S3Storage

_ONE_RANGE = re.compile(r"bytes=(\d{1,18}-\d{0,18}|-\d{1,18})")


class Part(NamedTuple):
    status: int
    headers: dict[str, str]
    chunks: Iterator[bytes]


def _chunks(body: Any) -> Iterator[bytes]:
    with closing(body):
        yield from body.iter_chunks(2**20)


class Storage(S3Storage):
    def __init__(self, **options: Any) -> None:
        # By default a file is read whole into memory, and sent ten parts at a time.
        S3Storage.__init__(
            self,
            max_memory_size=2**20,
            transfer_config=TransferConfig(use_threads=False),
            client_config=Config(connect_timeout=5, read_timeout=30, retries={"max_attempts": 2}),
            **options,
        )

    def stream(self, name: str, wanted_range: str) -> Part:
        """Streams a file, or a range of it, from S3.

        We proxy it and do not redirect, so that a link stops working when its credential does.
        """
        options = {"Range": wanted_range} if _ONE_RANGE.fullmatch(wanted_range) else {}
        try:
            reply = self.bucket.Object(posixpath.join(self.location, name)).get(**options)  # type: ignore[attr-defined]
        except ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            if status == 416:
                return Part(status, {}, iter(()))
            raise (FileNotFoundError if status == 404 else OSError) from error
        except BotoCoreError as error:
            raise OSError from error
        headers = {"content-length": str(reply["ContentLength"]), "accept-ranges": "bytes"}
        if "ContentRange" in reply:
            headers["content-range"] = reply["ContentRange"]
        return Part(206 if "ContentRange" in reply else 200, headers, _chunks(reply["Body"]))
