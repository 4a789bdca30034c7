"""The servers that the benchmark runs against."""

import contextlib
import itertools
import os
import tempfile
from pathlib import Path

from node import Node
from servers import SERVER_OPTIONS, Database, MySQL, Redis


class Stack:
    """Whatever is started is stopped at the end of the innermost `scope`."""

    def __init__(self, options):
        self.options, self.numbers, self.scopes = options, itertools.count(), []

    @contextlib.contextmanager
    def scope(self):
        with contextlib.ExitStack() as scope:
            self.scopes.append(scope)
            yield
            self.scopes.pop()

    def callback(self, *call):
        self.scopes[-1].callback(*call)

    def start_backends(self):
        self.top = Path(self.scopes[-1].enter_context(tempfile.TemporaryDirectory(prefix="shopcache-")))
        os.chmod(self.top, 0o755)
        self.mysql = MySQL(self.folder("mysql"), "--innodb-buffer-pool-size=2G", "--innodb-log-file-size=512M")
        self.mysql.shortcuts = []
        self.redis = Redis(self.folder("redis"))
        for server in (self.mysql, self.redis):
            self.callback(server.stop)
            server.start()
        self.sql = Database(self.mysql)

    def with_binlog(self):
        """Another MySQL server, whose binlog is on."""
        server = MySQL(self.folder("mysql"), *self.mysql.options, *SERVER_OPTIONS["binlog"])
        self.callback(server.stop)
        return server.start()

    def folder(self, name):
        return self.top / f"{name}{next(self.numbers)}"

    def tune(self, nginx):
        """The same for every contender."""
        nginx.edit("nginx.conf", "worker_processes 1", f"worker_processes {self.options.nginx_workers}")
        nginx.edit("nginx.conf", "access_log off;", "access_log off; keepalive_requests 1000000;")
        nginx.edit("shopcache/site.conf", f":{nginx.port}", f":{nginx.port} reuseport backlog=4096")

    def node(self, mysql_port=None, migrates=True, module=False, **sections):
        """Not started yet. It has the shipped defaults, not the tests' long timeouts."""
        node = Node(self.folder("node"), self.redis.port, mysql_port or self.mysql.port, self.sql.name, module,
                    server=dict(workers=self.options.workers), redis=dict(timeout=None),
                    mysql=dict(timeout=None))
        if module:
            folder = self.scopes[-1].enter_context(tempfile.TemporaryDirectory(dir="/dev/shm"))
            node.use_response_file(Path(folder) / "responses")
        node.configure(**sections)
        node.allow_log("")
        self.tune(node.nginx)
        self.callback(node.close)
        return node.migrate() if migrates else node
