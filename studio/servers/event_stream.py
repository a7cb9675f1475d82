"""Splits a stream of server-sent events into the data of its messages."""

from collections.abc import Iterator


class EventStream:
    def __init__(self, last_id: str = "", retry_seconds: float = 1) -> None:
        self.last_id, self.retry_seconds = last_id, retry_seconds
        # Of the event that is being read.
        self.unfinished_bytes = 0
        self._line: list[bytes] = []
        self._data: list[bytes] = []
        self._is_message, self._after_cr, self._id = True, False, last_id

    def resumed(self) -> "EventStream":
        return EventStream(self.last_id, self.retry_seconds)

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """Yields the data of each message that this chunk completes."""
        whole, chunk = chunk, chunk.removeprefix(b"\n") if self._after_cr else chunk
        self._after_cr = whole.endswith(b"\r")
        for piece in chunk.splitlines(keepends=True):
            self._line.append(piece)
            self.unfinished_bytes += len(piece)
            if not piece.endswith((b"\n", b"\r")):
                return
            line, self._line = b"".join(self._line).rstrip(b"\r\n"), []
            if line:
                self._read_field(line)
                continue
            data, is_message = b"\n".join(self._data), self._is_message
            self._data, self._is_message, self.last_id = [], True, self._id
            self.unfinished_bytes = 0
            # An empty event only gives the id from which to resume.
            if is_message and data.strip():
                yield data

    def _read_field(self, line: bytes) -> None:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data.append(value)
        elif name == b"event":
            self._is_message = value in (b"message", b"")
        elif name == b"id" and value.isascii() and value.decode().isprintable():
            self._id = value.decode()
        elif name == b"retry" and value.isdigit() and len(value) < 9:
            self.retry_seconds = max(0.1, int(value) / 1000)
