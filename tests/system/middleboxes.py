"""What may stand between a node and Redis: a firewall, and proxies that read the commands."""

import binascii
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


def bulk(text):
    return b"$%d\r\n%s\r\n" % (len(text.encode()), text.encode())


def tag_of(key):
    return (key.partition("{")[2].partition("}")[0] or key).encode()


class CommandProxy:
    """Passes on one command at a time, and hides that a server is part of a cluster.

    With several servers it shards: it sends each command to the server of its first key, and checks no other key.
    `servers` may grow. `refuse` is given a command's words, and may return an error to reply with."""

    def __init__(self, *servers, refuse=lambda words: None):
        self.port, self.servers, self.refuse, self.lock = free_port(), list(servers), refuse, threading.Lock()
        self.settings = dict(address=f"127.0.0.1:{self.port}")
        self.listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def restart(self, server):
        """No client notices, because requests wait meanwhile."""
        with self.lock:
            server.restart()

    def accept(self):
        with contextlib.suppress(OSError):
            while client := self.listener.accept()[0]:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, client):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            def stream_of(connection):
                return stack.enter_context(stack.enter_context(connection).makefile("rwb"))

            def pass_to(server):
                if server.process not in shards:
                    shards[server.process] = stream_of(socket.create_connection(("127.0.0.1", server.port)))
                shards[server.process].write(request)
                shards[server.process].flush()
                return read_value(shards[server.process])

            requests, shards = stream_of(client), {}
            while request := read_value(requests):
                with self.lock:
                    reply = self.reply_to(request.decode().split("\r\n")[2::2], pass_to)
                client.sendall(reply)

    def reply_to(self, words, pass_to):
        if error := self.refuse(words):
            return f"-{error}\r\n".encode()
        if words[0] == "SCRIPT":
            return [pass_to(server) for server in self.servers][0]
        # SCAN goes by its pattern, which is enough for keys that share a hash tag.
        key = words[3] if words[0] in ("EVALSHA", "SCAN") else words[1] if words[1:] else ""
        reply = pass_to(self.servers[zlib.crc32(tag_of(key)) % len(self.servers)])
        return reply.replace(b"cluster_enabled:1", b"cluster_enabled:0")


class HiddenCluster(CommandProxy):
    """Claims to be a cluster's only primary, with the node id `name`, and refuses a command on keys of several slots.
    Its servers share the slots."""

    def __init__(self, *servers, name="f" * 40):
        super().__init__(*servers)
        self.settings["mode"] = "cluster"
        self.nodes = f"{name} 127.0.0.1:{self.port}@1 myself,master - 0 0 0 connected 0-16383\n"

    def reply_to(self, words, pass_to):
        if words[0] == "CLUSTER":
            return bulk(self.nodes) if words[1] == "NODES" else b"-ERR unknown subcommand\r\n"
        if words[0] == "INFO":
            return bulk("redis_mode:cluster\nrole:master\ncluster_enabled:1\n")
        if words[0] == "SCAN":
            keys = [key for server in self.servers for key in server.client.keys(words[3])]
            return b"*2\r\n%s*%d\r\n%s" % (bulk("0"), len(keys), b"".join(map(bulk, keys)))
        if words[0] == "SCRIPT":
            return super().reply_to(words, pass_to)
        keys = words[3:3 + int(words[2])] if words[0] == "EVALSHA" else words[1:] if words[0] == "MGET" else words[1:2]
        slot, *others = {binascii.crc_hqx(tag_of(key), 0) % 16384 for key in keys} or [0]
        if others:
            return b"-CROSSSLOT Keys in request don't hash to the same slot\r\n"
        return pass_to(self.servers[slot * len(self.servers) // 16384])
