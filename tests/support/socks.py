"""A SOCKS 5 proxy on loopback that takes every connection to one local port."""

import select
import socket
import socketserver

from tests.support.loopback import TcpStandIn


class _Relay(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        name_length = self.rfile.read(5)[4]
        self.server.names.append(self.rfile.read(name_length + 2)[:-2].decode())
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target:
            other = {target: self.request, self.request: target}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)


class SocksProxy(TcpStandIn):
    def __init__(self, target_url):
        super().__init__(_Relay)
        self.names, self.target_port = [], int(target_url.rpartition(":")[2])
        self.address = f"127.0.0.1:{self.server_address[1]}"
