"""What may stand between a node and Redis: a firewall, and proxies that read the commands."""

import contextlib
import socket
import threading
import zlib

from proxy import Proxy
from servers import free_port


class Firewall(Proxy):
    """Forgets a connection that has been idle for over 30 s on the clock `now`, and then drops what it is sent."""

    def __init__(self, target_port):
        self.now, self.used_at = 0, {}
        super().__init__(target_port)

    def record(self, link, data):
        if self.now - self.used_at.get(link, self.now) > 30:
            while link.ends[0].recv(1 << 16):
                pass
            raise ConnectionError
        self.used_at[link] = self.now
        super().record(link, data)


def read_value(stream):
    """The bytes of one value in Redis's protocol."""
    line = stream.readline()
    if not line:
        raise ConnectionError
    if line[:1] == b"*":
        return line + b"".join(read_value(stream) for _ in range(int(line[1:])))
    return line + stream.read(int(line[1:]) + 2) if line[:1] == b"$" and line[1:2] != b"-" else line


class CommandProxy:
    """Passes on one command at a time, and hides that a server is part of a cluster. No notice gets through.

    With several servers it shards: it sends each command to the server of its first key, and checks no other key.
    `refuse` is given a command's words, and may return an error to reply with."""

    def __init__(self, *servers, refuse=lambda words: None):
        self.port, self.servers, self.refuse = free_port(), servers, refuse
        self.settings = dict(address=f"127.0.0.1:{self.port}")
        self.listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while client := self.listener.accept()[0]:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, client):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            def stream_of(connection):
                return stack.enter_context(stack.enter_context(connection).makefile("rwb"))

            requests = stream_of(client)
            shards = [stream_of(socket.create_connection(("127.0.0.1", each.port))) for each in self.servers]
            while True:
                client.sendall(self.reply_to(read_value(requests), shards))

    def reply_to(self, request, shards):
        words = request.decode().split("\r\n")[2::2]
        if error := self.refuse(words):
            return f"-{error}\r\n".encode()
        if words[0] == "SUBSCRIBE":
            return b"*3\r\n$9\r\nsubscribe\r\n$17\r\nshopcache:revoked\r\n:1\r\n"
        # SCAN goes by its pattern, which is enough for keys that share a hash tag.
        key = words[3] if words[0] in ("EVALSHA", "SCAN") else words[1] if words[1:] else ""
        tag = key.partition("{")[2].partition("}")[0] or key
        for shard in shards if words[0] == "SCRIPT" else [shards[zlib.crc32(tag.encode()) % len(shards)]]:
            shard.write(request)
            shard.flush()
            reply = read_value(shard)
        return reply.replace(b"cluster_enabled:1", b"cluster_enabled:0")
