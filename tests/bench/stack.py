"""The servers that a benchmark runs against."""

import contextlib
import itertools
import os
import tempfile
from pathlib import Path

from node import Node
from servers import Database, MySQL, Redis


class Stack(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.top = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="shopcache-")))
        os.chmod(self.top, 0o755)
        self.numbers = itertools.count()
        self.mysql = self.start(MySQL(self.folder("mysql"), "--innodb-buffer-pool-size=2G"))
        self.redis = self.start(Redis(self.folder("redis")))
        self.sql = Database(self.mysql)

    def folder(self, name):
        return self.top / f"{name}{next(self.numbers)}"

    def start(self, server):
        self.callback(server.stop)
        return server.start()

    def node(self, mysql_port=None, **sections):
        """Not started yet. It has the shipped defaults, not the tests' long timeouts."""
        node = Node(self.folder("node"), self.redis.port, mysql_port or self.mysql.port, self.sql.name,
                    redis=dict(timeout=None), mysql=dict(timeout=None),
                    shop=dict(lock_ttl=None, lock_wait=None, audit_every=None))
        node.configure(**sections)
        node.allow_log("")
        self.callback(node.close)
        return node.migrate()
