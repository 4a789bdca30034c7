"""TCP proxies that count, delay and hold traffic, so that a test can put a race in order."""

import contextlib
import re
import socket
import threading

from servers import free_port, wait_until


class Rule:
    """Applies to the requests that match `pattern`, `times` times at most, until released."""

    def __init__(self, pattern, times, action):
        self.pattern = re.compile(pattern.encode(), re.S)
        self.times, self.action = times, action
        self.matched = self.reached = 0
        self.released = threading.Event()

    def wait(self, count=1):
        """Until the server has replied to that many, and the replies are being held."""
        wait_until(lambda: self.reached >= count)

    def release(self):
        self.released.set()


class Proxy:
    def __init__(self, target_port):
        self.port, self.target_port = free_port(), target_port
        self.rules, self.requests, self.links = [], [], set()
        self.lock = threading.Lock()
        self.thawed = threading.Event()
        self.listener = None
        self.restore()

    def restore(self):
        """Ends every fault."""
        for rule in self.rules:
            rule.release()
        self.thawed.set()
        if not self.listener:
            self.listener = socket.create_server(("127.0.0.1", self.port), backlog=512)
            threading.Thread(target=self.accept, args=[self.listener], daemon=True).start()

    def refuse(self):
        listener, self.listener = self.listener, None
        for each in [listener, *(end for link in list(self.links) for end in link.ends)]:
            with contextlib.suppress(OSError, AttributeError):
                each.shutdown(socket.SHUT_RDWR)
        if listener:
            listener.close()

    def switch(self, target_port):
        """Leads to another server from now on, as an address does in a failover."""
        self.target_port = target_port
        self.refuse()
        self.restore()

    def freeze(self):
        self.thawed.clear()

    def forget_links_that_sent(self, pattern):
        """As a firewall does: what they send from now on is dropped, and neither end is told."""
        links = [link for link in list(self.links) if re.search(pattern, link.last_request) and not link.is_forgotten]
        for link in links:
            link.is_forgotten = True
        return links

    def close(self):
        self.restore()
        self.refuse()

    def add_rule(self, pattern, times, action):
        self.rules.append(Rule(pattern, times, action))
        return self.rules[-1]

    def hold(self, pattern, times=float("inf")):
        return self.add_rule(pattern, times, lambda rule, link, data: rule.released.wait())

    def slow(self, pattern, seconds):
        return self.add_rule(pattern, float("inf"), lambda rule, link, data: rule.released.wait(seconds))

    def cut(self, pattern, times=float("inf")):
        """Sends half of the reply, and closes."""
        def action(rule, link, data):
            link.ends[0].sendall(data[:len(data) // 2])
            raise ConnectionError
        return self.add_rule(pattern, times, action)

    def count(self, pattern):
        return sum(1 for request in list(self.requests) if re.search(pattern.encode(), request, re.S))

    def wait_for(self, pattern, count=1):
        """Until that many more such requests have passed."""
        before = self.count(pattern)
        wait_until(lambda: self.count(pattern) >= before + count)

    def accept(self, listener):
        while True:
            try:
                client, _ = listener.accept()
            except OSError:
                return
            try:
                Link(self, client, socket.create_connection(("127.0.0.1", self.target_port)))
            except OSError:
                client.close()

    def greet(self, client, server):
        pass

    def read_requests(self, link, data):
        return [data]

    def read_reply(self, link, data):
        pass

    def record(self, link, data):
        with self.lock:
            for request in self.read_requests(link, data):
                self.requests.append(request)
                link.last_request = request
                for rule in self.rules:
                    if (not rule.released.is_set() and rule.matched < rule.times
                            and rule.pattern.search(request)):
                        rule.matched += 1
                        link.rule = rule


class Link:
    def __init__(self, proxy, client, server):
        self.proxy, self.ends = proxy, (client, server)
        self.rule = self.preparing = None
        self.is_forgotten = False
        self.unread, self.last_request, self.statements = b"", b"", {}
        proxy.links.add(self)
        for end in self.ends:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self.run, daemon=True).start()

    def run(self):
        client, server = self.ends
        with contextlib.suppress(OSError):
            self.proxy.greet(client, server)
        replies = threading.Thread(target=self.pump, args=[server, client, self.on_reply], daemon=True)
        replies.start()
        self.pump(client, server, lambda data: self.proxy.record(self, data))
        replies.join()
        self.proxy.links.discard(self)
        client.close()
        server.close()

    def on_reply(self, data):
        self.proxy.read_reply(self, data)
        rule, self.rule = self.rule, None
        if rule:
            with self.proxy.lock:
                rule.reached += 1
            rule.action(rule, self, data)

    def pump(self, source, target, inspect):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.proxy.thawed.wait()
                if not self.is_forgotten:
                    inspect(data)
                    target.sendall(data)
        for end in self.ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


# Starts a pattern for the reads of a table's rows. It leaves out the keeper's probe for TRUNCATE.
FROM = r"(?<!SELECT 1 )FROM"


class MySQLProxy(Proxy):
    """Its requests are the SQL of each query and of each prepared statement that is executed."""

    QUERY, DUMP, PREPARE, EXECUTE = b"\x03", b"\x12", b"\x16", b"\x17"
    SELECT = r"^SELECT .* FROM `tb_shop` WHERE `id` IN"

    version = None  # to greet with, as ProxySQL does with its own

    def greet(self, client, server):
        if self.version:
            greeting = b"\x0a" + self.version + b"\0" + server.recv(1 << 16)[5:].partition(b"\0")[2]
            client.sendall(len(greeting).to_bytes(4, "little") + greeting)

    @property
    def selects(self):
        return self.count(self.SELECT)

    def hold_selects(self, times=float("inf")):
        return self.hold(self.SELECT, times)

    def read_requests(self, link, data):
        link.unread += data
        while len(link.unread) >= (end := 4 + int.from_bytes(link.unread[:3], "little")):
            packet, link.unread = link.unread[:end], link.unread[end:]
            command, argument = packet[4:5] if packet[3] == 0 else None, packet[5:]
            if command == self.QUERY:
                yield argument.removeprefix(b"\0\1")  # MySQL's client says that it has no attributes.
            elif command == self.DUMP:
                yield b"BINLOG DUMP"
            elif command == self.PREPARE:
                link.preparing = argument
            elif command == self.EXECUTE:
                yield link.statements[argument[:4]]

    def read_reply(self, link, data):
        if link.preparing:
            link.statements[data[5:9]], link.preparing = link.preparing, None


class RestartHidingProxy:
    """Before Redis: it keeps its clients' connections through a restart, and hides what would give that away."""

    def __init__(self, target_port):
        self.port, self.target_port, self.upstreams = free_port(), target_port, {}
        self.lock = threading.RLock()
        self.listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    @contextlib.contextmanager
    def hiding(self):
        """First lets Redis reply to what it has been sent: a request that died with it would hang its sender."""
        with self.lock:
            for server, replies in self.upstreams.values():
                with contextlib.suppress(OSError):
                    server.shutdown(socket.SHUT_WR)
                replies.join()
            yield
            for client in self.upstreams:
                self.connect(client)

    def connect(self, client):
        server = socket.create_connection(("127.0.0.1", self.target_port))
        replies = threading.Thread(target=self.pass_replies, args=[server, client], daemon=True)
        replies.start()
        self.upstreams[client] = server, replies

    def accept(self):
        with contextlib.suppress(OSError):
            while client := self.listener.accept()[0]:
                with self.lock:
                    self.connect(client)
                threading.Thread(target=self.pass_requests, args=[client], daemon=True).start()

    def pass_requests(self, client):
        with contextlib.suppress(OSError), client:
            while data := client.recv(1 << 16):
                with self.lock:
                    server, _ = self.upstreams[client]
                    server.sendall(data)

    @staticmethod
    def pass_replies(server, client):
        with contextlib.suppress(OSError), server:
            while data := server.recv(1 << 16):
                client.sendall(data.replace(b"run_id:", b"run_xx:").replace(b"replid:", b"replxx:"))
