"""Runs shunter on a pseudo-terminal, and types at it as a person would."""

import fcntl
import os
import pty
import select
import struct
import termios


class Terminal:
    def __init__(self, shunter, *words):
        self.end, other = pty.openpty()
        self.resize(30, 100)
        self.process = shunter.start(*words, stdin=other, stdout=other, stderr=other)
        os.close(other)
        self.shown = b""
        self.searched = 0

    def resize(self, rows, columns):
        fcntl.ioctl(self.end, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def until(self, text):
        """Waits for `text` to come after what the last call waited for."""
        while (found := self.shown.find(text.encode(), self.searched)) < 0:
            assert select.select([self.end], [], [], 60)[0], self.shown
            try:
                self.shown += os.read(self.end, 65536)
            except OSError as error:
                raise AssertionError(self.shown) from error
        self.searched = found + len(text.encode())

    def type(self, keys, answer=""):
        os.write(self.end, keys.encode())
        self.until(answer)
