"""A relay in front of a reducer, which can slow its connections."""

import contextlib
import math
import socket
import threading
import time


class Middlebox:
    def __init__(self, reducer):
        host, port = reducer.rsplit(":", 1)
        self.reducer = (host, int(port))
        self.server = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.server.getsockname()[1]}"
        self.sockets = [self.server]
        # Of each connection, each way.
        self.bytes_per_second = math.inf

    def __enter__(self):
        in_background(self.accept)
        return self

    def __exit__(self, *_):
        for link in self.sockets:
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def accept(self):
        while True:
            worker, reducer = self.server.accept()[0], socket.create_connection(self.reducer)
            self.sockets += [worker, reducer]
            in_background(self.relay, reducer, worker)
            in_background(self.relay, worker, reducer)

    def relay(self, source, target):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 14):
            time.sleep(len(data) / self.bytes_per_second)
            target.sendall(data)


def in_background(function, *arguments):
    def run():
        with contextlib.suppress(OSError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()
