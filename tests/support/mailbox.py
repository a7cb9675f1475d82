"""A mail server on loopback that keeps what it is sent."""

import socketserver
from email import message_from_bytes

from tests.support.loopback import TcpStandIn


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        if self.server.down:
            return
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                message = message_from_bytes(b"".join(iter(self.rfile.readline, b".\r\n")))
                self.server.subjects.append(message["Subject"])
                self.server.bodies.append(message.get_payload(decode=True).decode())
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


class Mailbox(TcpStandIn):
    def __init__(self):
        super().__init__(_Smtp)
        self.subjects, self.bodies, self.down = [], [], False
        self.url = f"smtp://127.0.0.1:{self.server_address[1]}"

    def behind_tls(self, context):
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = self.url.replace("smtp", "smtps")
        return self
