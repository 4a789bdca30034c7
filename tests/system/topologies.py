"""Redis with sentinels, and Redis Cluster."""

import contextlib
import re

import redis

from servers import Redis, free_port, wait_until

QUICK_SYNC = ("--repl-diskless-sync-delay", 0)
BY_NAME = ("--cluster-announce-hostname", "localhost", "--cluster-preferred-endpoint-type", "hostname")


def is_primary(server):
    """A promotion closes the server's connections."""
    with contextlib.suppress(redis.ConnectionError):
        return server.client.info()["role"] == "master"


def has_synced(server):
    return server.client.info().get("master_link_status") == "up"


def addresses(servers):
    return ", ".join(f"127.0.0.1:{server.port}" for server in servers)


class Sentinels:
    """A primary, a replica and three sentinels."""

    def __init__(self, scratch, stack):
        def start(server):
            stack.callback(server.stop)
            return server.start()

        self.primary = start(Redis(scratch("redis"), *QUICK_SYNC))
        self.replica = start(Redis(scratch("redis"), *QUICK_SYNC, "--replicaof", "127.0.0.1", self.primary.port))
        wait_until(lambda: has_synced(self.replica))
        self.sentinels = [Redis(scratch("sentinel")) for _ in range(3)]
        for sentinel in self.sentinels:
            (sentinel.folder / "conf").write_text(
                f"sentinel monitor main 127.0.0.1 {self.primary.port} 2\n"
                "sentinel down-after-milliseconds main 1500\nsentinel failover-timeout main 4000\n")
            sentinel.arguments = ("conf", "--sentinel")
            start(sentinel)
        for sentinel in self.sentinels:
            wait_until(lambda: sentinel.client.sentinel_master("main")["num-other-sentinels"] == 2
                       and sentinel.client.sentinel_master("main")["num-slaves"] == 1)
        self.settings = dict(mode="sentinel", primary_name="main", address=addresses(self.sentinels))


def start_cluster_of_one(scratch, stack, *options):
    """A node that has every slot. Like any other, it refuses a command whose keys lie in several."""
    server = Redis(scratch("redis"), "--cluster-enabled", "yes", "--cluster-port", free_port(), *options)
    stack.callback(server.stop)
    Cluster.command(server.start(), "ADDSLOTSRANGE", 0, 16383)
    wait_until(lambda: "cluster_state:ok" in Cluster.command(server, "INFO"))
    return server


class Cluster:
    """Three primaries, each with a replica. With no replicas, the others go on when one dies."""

    def __init__(self, scratch, stack, replicas=True, options=()):
        self.servers = []
        for _ in range(6 if replicas else 3):
            server = Redis(scratch("redis"), *QUICK_SYNC, "--cluster-enabled", "yes", "--cluster-node-timeout", 2000,
                           "--cluster-port", bus := free_port(),
                           "--cluster-require-full-coverage", "yes" if replicas else "no", *options)
            stack.callback(server.stop)
            server.id = self.command(server.start(), "MYID")
            if self.servers:
                self.command(self.servers[0], "MEET", "127.0.0.1", server.port, bus)
            self.servers.append(server)
        self.primaries, self.replicas = self.servers[:3], self.servers[3:]
        for n, primary in enumerate(self.primaries):
            self.command(primary, "ADDSLOTSRANGE", n * 16384 // 3, (n + 1) * 16384 // 3 - 1)
        for primary, replica in zip(self.primaries, self.replicas):
            wait_until(lambda: primary.id in self.command(replica, "NODES"))
            self.command(replica, "REPLICATE", primary.id)
        wait_until(lambda: all(map(has_synced, self.replicas)) and all(
            "cluster_state:ok" in self.command(each, "INFO") and "slots_ok:16384" in self.command(each, "INFO")
            and self.command(each, "NODES").count("slave") == len(self.replicas)
            for each in self.servers), 60)
        self.settings = dict(mode="cluster", address=addresses(self.primaries))

    @staticmethod
    def command(server, *words):
        return server.client.execute_command("CLUSTER", *words)

    def slot(self, id):
        return self.command(self.primaries[-1], "KEYSLOT", "{%s}" % id)

    def owner(self, slot):
        id = next(primary[2] for first, last, primary, *_ in self.command(self.primaries[-1], "SLOTS")
                  if first <= slot <= last)
        return next(server for server in self.servers if server.id == id)

    def begin_move(self, id):
        """Starts to move the slot of an id's keys to another primary, and returns the two steps that are left."""
        slot = self.slot(id)
        source = self.owner(slot)
        target = next(each for each in self.primaries if each is not source)
        self.command(target, "SETSLOT", slot, "IMPORTING", source.id)
        self.command(source, "SETSLOT", slot, "MIGRATING", target.id)

        def move_keys():
            while keys := self.command(source, "GETKEYSINSLOT", slot, 10):
                source.client.migrate("127.0.0.1", target.port, keys, 0, 5000)

        def finish():
            move_keys()
            for server in (target, *self.primaries):
                self.command(server, "SETSLOT", slot, "NODE", target.id)
            # The target has taken a new epoch. A primary that imports a slot before it has heard of that epoch may
            # yield the slot to this target's older claim, and then nobody has it.
            wait_until(lambda: len({re.search(r"current_epoch:(\d+)", self.command(each, "INFO"))[1]
                                    for each in self.primaries}) == 1)
        return move_keys, finish
