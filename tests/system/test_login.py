"""MySQL's password never crosses the network in clear."""

import contextlib
import functools
import itertools
import socket
import struct
import threading
import time

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from servers import MYSQL8, free_port

PASSWORD, SALT = "correct-horse", b"0123456789abcdefghij"


@functools.cache
def server_key():
    return rsa.generate_private_key(65537, 2048)


class PlainServer(threading.Thread):
    """The login of a MySQL that has no TLS and has cached no password. It records what it hears."""

    def __init__(self, plugin):
        super().__init__(daemon=True)
        self.plugin, self.port, self.heard, self.passwords = plugin, free_port(), b"", set()
        self.key = server_key()
        self.listener = socket.create_server(("127.0.0.1", self.port))
        self.start()

    def run(self):
        with contextlib.suppress(OSError):
            while True:
                with self.listener.accept()[0] as self.client, contextlib.suppress(EOFError, ConnectionError):
                    self.log_in()

    def ask(self, content, in_pieces=False):
        packet = struct.pack("<I", len(content) | self.number << 24) + content
        for piece in (packet[:9], packet[9:]) if in_pieces else (packet,):
            self.client.sendall(piece)
            time.sleep(0.01 * in_pieces)
        if not (reply := self.client.recv(65536)):
            raise EOFError
        self.heard += reply
        self.number = reply[3] + 1
        return reply[4:]

    def log_in(self):
        self.number = 0
        self.ask(b"\x0a8.4.0\0\1\0\0\0" + SALT[:8] + struct.pack("<xHBHHB10x", 0xF7FF, 255, 2, 0x00FF, 21)
                 + SALT[8:] + b"\0caching_sha2_password\0", in_pieces=True)
        if self.plugin != "caching_sha2_password":
            self.ask(b"\xfe" + self.plugin.encode() + b"\0" + SALT + b"\0")
        elif self.ask(b"\x01\x04") == b"\x02":
            public = self.key.public_key().public_bytes(serialization.Encoding.PEM,
                                                        serialization.PublicFormat.SubjectPublicKeyInfo)
            plain = self.key.decrypt(self.ask(b"\x01" + public),
                                     padding.OAEP(padding.MGF1(hashes.SHA1()), hashes.SHA1(), None))
            self.passwords.add(bytes(a ^ b for a, b in zip(plain, SALT)).decode().rstrip("\0"))
        self.ask(b"\xff\x15\x04#28000Access denied")


def test_a_server_without_tls_is_not_told_the_password(new_node):
    node = new_node()
    for plugin, tls in itertools.product(["caching_sha2_password", "mysql_clear_password"],
                                         ["preferred", "off", "required"]):
        server = PlainServer(plugin)
        node.configure(mysql=dict(address=f"127.0.0.1:{server.port}", password=PASSWORD, tls=tls))
        with server.listener:
            report = node.run("check", status=1)
        assert PASSWORD.encode() not in server.heard, (plugin, tls)
        if tls == "required":
            assert server.heard == b"" and ("no TLS" in report or "SSL is required" in report), plugin
        elif plugin == "caching_sha2_password":
            assert server.passwords == {PASSWORD}, tls
        else:
            assert server.heard and "mysql_clear_password" in report, tls


@pytest.mark.skipif(not MYSQL8, reason="only MySQL has caching_sha2_password")
def test_a_node_logs_in_again_when_the_server_has_forgotten_the_password(start_node, sql, to_mysql):
    sql(f"CREATE USER {sql.name}@localhost IDENTIFIED WITH caching_sha2_password BY '{PASSWORD}';"
        f"GRANT ALL ON *.* TO {sql.name}@localhost; FLUSH PRIVILEGES")
    node = start_node(mysql=dict(user=sql.name, password=PASSWORD))
    node.allow_log("MySQL is down")
    sql("FLUSH PRIVILEGES")
    to_mysql.refuse()
    node.wait_for_health(mysql="away")
    to_mysql.restore()
    node.wait_for_health()
    assert node.shop(1).status == 200
