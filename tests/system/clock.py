"""The clock of nodes whose time a test moves. tests/clock/offset.h has the C side."""

import ctypes
import mmap
import time


class Clock:
    """Redis and MySQL keep the real time, and so do the timers of a node's event loops and its sleeps."""

    def __init__(self, path):
        path.write_bytes(bytes(16))
        self.environment = dict(SHOPCACHE_TEST_CLOCK=str(path))
        with open(path, "r+b") as file:
            self.offsets = (ctypes.c_int64 * 2).from_buffer(mmap.mmap(file.fileno(), 0))

    def advance(self, seconds):
        """That much time passes at once, for ages, deadlines and the wall clock alike."""
        self.offsets[0] += int(seconds * 1e6)
        self.step(seconds)

    def step(self, seconds):
        """Only the wall clock moves, in either direction, as when an administrator sets it."""
        self.offsets[1] += int(seconds * 1e6)

    def now_ms(self):
        """The nodes' wall clock."""
        return int(time.time() * 1000) + self.offsets[1] // 1000
