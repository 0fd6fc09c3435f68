"""A relay in front of a reducer, which can fail its lanes and spare its control connections."""

import contextlib
import socket
import threading

HELLO_BYTES, PURPOSE_AT, LANE = 76, 12, 2


class Middlebox:
    def __init__(self, reducer):
        host, port = reducer.rsplit(":", 1)
        self.reducer = (host, int(port))
        self.server = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.server.getsockname()[1]}"
        self.sockets, self.lanes = [self.server], []
        self.swallowing = False

    def __enter__(self):
        in_background(self.accept)
        return self

    def __exit__(self, *_):
        hang_up(self.sockets)

    def spoil_lanes(self, cut):
        self.swallowing = True
        if cut:
            hang_up(self.lanes)

    def accept(self):
        while True:
            worker, reducer = self.server.accept()[0], socket.create_connection(self.reducer)
            self.sockets += [worker, reducer]
            in_background(self.relay, reducer, worker)
            hello = worker.recv(HELLO_BYTES, socket.MSG_WAITALL)
            reducer.sendall(hello)
            if hello[PURPOSE_AT] == LANE:
                self.lanes.append(worker)
            in_background(self.relay, worker, reducer)

    def relay(self, source, target):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 18):
            if not (self.swallowing and source in self.lanes):
                target.sendall(data)


def in_background(function, *arguments):
    def run():
        with contextlib.suppress(OSError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()


def hang_up(sockets):
    for link in sockets:
        with contextlib.suppress(OSError):
            link.shutdown(socket.SHUT_RDWR)
