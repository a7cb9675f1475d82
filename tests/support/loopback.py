"""Small servers on loopback, for stand-ins."""

import json
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Seen:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def parts(self):
        return dict(self.part_list)

    @property
    def part_list(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        parts = BytesParser().parsebytes(head + self.body).get_payload()
        return [
            (p.get_param("name", header="content-disposition"), p.get_payload(decode=True))
            for p in parts
        ]


class Reply(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        self.server.stand_in.seen.append(seen)
        self.server.stand_in.respond(seen, self)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def handle(self):
        # A client may drop a connection that it has kept open.
        with suppress(ConnectionError):
            super().handle()

    def begin(self, status, length, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": length, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send(self, body, status=200, headers=None):
        if not isinstance(body, bytes):
            body, headers = (
                json.dumps(body).encode(),
                {"Content-Type": "application/json", **(headers or {})},
            )
        self.begin(status, len(body), headers)
        self.wfile.write(body)

    def cut(self):
        self.close_connection = True

    def log_message(self, *_):
        pass


class StandIn:
    """Answers by `answer`, unless a test has queued something else for that path."""

    def __init__(self):
        self.seen, self.scripted = [], {}
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Reply)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def behind_tls(self, context):
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = self.url.replace("http", "https")
        return self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, path, *answers):
        self.scripted[path] = list(answers)

    def respond(self, seen, reply):
        waiting = next((a for path, a in self.scripted.items() if path in seen.path and a), None)
        (waiting.pop(0) if waiting else self.answer)(seen, reply)

    def answer(self, seen, reply):
        reply.send(b"You can close this window.", headers={"Content-Type": "text/plain"})

    def requests(self, path, method="POST"):
        return [seen for seen in self.seen if path in seen.path and seen.method == method]


class TcpStandIn(socketserver.ThreadingTCPServer):
    """For a protocol other than HTTP. It serves for the length of a `with` block."""

    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
