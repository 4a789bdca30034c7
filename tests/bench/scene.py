"""A database and a Redis of its own for one case of recovery or isolation, and the ways to time it."""

import itertools
import threading
import time
from pathlib import Path
from time import monotonic as now

from servers import Database, Redis, wait_until


class Scene:
    def __init__(self, stack, *redis_options, feed="triggers"):
        mysql = stack.with_binlog() if feed == "binlog" else stack.mysql
        self.stack, self.sql, self.versions = stack, Database(mysql), itertools.count()
        self.server = Redis(stack.folder("redis"), "--enable-debug-command", "yes", *redis_options).start()
        self.redis = self.server.connect(socket_connect_timeout=20)
        stack.callback(self.sql, f"DROP DATABASE {self.sql.name}")
        stack.callback(self.server.stop)

    def table(self, name, rows=10):
        """Makes a small table, and returns the settings of an entity for it."""
        self.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY, v INT) SELECT seq id, 0 v FROM seq_1_to_{rows}")
        return dict(table=name, columns="*", hot_rate="off")

    def tables(self, count):
        return {f"t{n}": self.table(f"t{n}") for n in range(count)}

    def node(self, redis=(), **sections):
        """It keeps no local copies, so each response shows whether Redis is in use."""
        node = self.stack.node(migrates=False, local=dict(size=0), **sections)
        node.configure(mysql=self.sql.settings,
                       redis={"address": f"127.0.0.1:{self.server.port}", **dict(redis)})
        self.sql.nodes.append(node)
        return node.migrate()

    def serve(self, program, mysql=(), **sections):
        """A running node with the default settings, of another release if its `program` is given."""
        node = self.stack.node(migrates=False, mysql=self.sql.settings | dict(mysql),
                               redis=dict(address=f"127.0.0.1:{self.server.port}"), **sections)
        node.program = program or node.program
        catch_up(node.migrate().start(awaits_keeper=False))
        return node

    def change_shows(self, node, name, id=1):
        """Seconds from a committed change of a cached row until it is served."""
        version = -1 - next(self.versions)
        node.get(f"/{name}/{id}")
        self.sql(f"UPDATE {name} SET v = %s WHERE id = %s", version, id)
        return until(lambda: node.get(f"/{name}/{id}").data["v"] == version)

    def in_background(self, statement):
        connection = self.sql.connect()
        thread = threading.Thread(target=lambda: connection.cursor().execute(statement))
        thread.start()
        self.stack.callback(connection.close)
        self.stack.callback(thread.join)
        return thread

    def restart_redis(self):
        """From a snapshot that lacks nothing. Returns when it has loaded that."""
        self.redis.save()
        self.server.restart()
        wait_until(lambda: not self.redis.info()["loading"], 120)


def until(condition):
    began = now()
    wait_until(condition, 600)
    return now() - began


def catch_up(node):
    """An earlier release may have no sync route."""
    goal = now() + 0.002
    until(lambda: now() - node.metric("feed_lag_seconds") > goal and not node.bypassed())


def until_cached(node, *names):
    """Seconds until row 1 of each entity comes from Redis."""
    return until(lambda: {node.get(f"/{name}/1").source for name in names} == {"redis"})


def bypassed_within(node, path, seconds):
    """How long, of the next `seconds`, a cached row does not come from Redis."""
    total, began = 0, now()
    while (before := now()) < began + seconds:
        is_bypassed = node.get(path).source != "redis"
        time.sleep(0.005)
        total += (now() - before) * is_bypassed
    return total


def cpu_seconds(pid):
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def peak_megabytes(pid):
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024
