"""Readers and writers on two nodes, while everything fails in turn.

Each kind of fault comes once, and more follow until CHAOS_SECONDS have passed. CHAOS_SEED varies them.
"""

import collections
import contextlib
import itertools
import os
import signal
import time
from time import monotonic as now

import pytest

from history import REFUSED, Fault, Read, Write, violations
from node import signal_all
from servers import MySQL
from traffic import BUSY, Traffic, prepare

SEED = int(os.environ.get("CHAOS_SEED", 1))
SECONDS = float(os.environ.get("CHAOS_SECONDS", 0))


@pytest.fixture
def mysql_server(scratch):
    server = MySQL(scratch("mysql")).start()
    yield server
    server.stop()


class Chaos:
    def __init__(self, nodes, backends, faults):
        self.nodes, self.backends, self.faults, self.kinds = nodes, backends, faults, collections.Counter()

    @contextlib.contextmanager
    def fault(self, chance, part, kind):
        self.kinds[f"{part} {kind}"] += 1
        began = now()
        if part not in self.backends:
            with contextlib.suppress(ProcessLookupError):
                signal_all(chance.choice(self.nodes).pids(part)[:1], signal.SIGKILL)
            self.faults.append(Fault(part, began, now()))
            yield
            return
        server, proxy = self.backends[part]
        begin, end = {"restarted": (server.stop, server.start), "cut off": (proxy.refuse, proxy.restore),
                      "frozen": (lambda: server.process.send_signal(signal.SIGSTOP),
                                 lambda: server.process.send_signal(signal.SIGCONT))}[kind]
        begin()
        try:
            yield
        finally:
            end()
            self.faults.append(Fault(part, began, now()))

    def break_things(self, chance):
        deck = [("worker", "killed"), ("keeper", "killed"),
                *itertools.product(self.backends, ["restarted", "frozen", "cut off"])]
        deadline, hand = now() + SECONDS, chance.sample(deck, len(deck))
        while now() < deadline or len(self.kinds) < len(deck):
            # A restart of Redis goes back to this.
            self.backends["Redis"][0].client.save()
            time.sleep(chance.uniform(0.5, 1.2))
            hand = hand or chance.sample(deck, len(deck))
            first, second = hand.pop(), chance.choice(deck)
            with contextlib.ExitStack() as faults:
                for part, kind in [first, second][:1 + (second[0] != first[0] and chance.random() < 0.5)]:
                    faults.enter_context(self.fault(chance, part, kind))
                    time.sleep(chance.uniform(0.1, 1.2))
            for node in self.nodes:
                node.wait_for_health()


@pytest.mark.slow
def test_the_promises_hold_through_chaos(start_node, sql, redis_server, to_redis, to_mysql):
    prepare(sql)
    nodes = [start_node(redis=dict(timeout="250ms"), mysql=dict(timeout="1s"), **BUSY) for _ in range(2)]
    for node in nodes:
        node.allow_log("is away", "killed by signal 9", "warning: MySQL: ")
    traffic = Traffic(nodes, sql, SEED)
    chaos = Chaos(nodes, {"Redis": (redis_server, to_redis), "MySQL": (sql.server, to_mysql)}, traffic.faults)
    with traffic.running() as chance:
        chaos.break_things(chance)
    print(f"\nseed {SEED}: {len(traffic.reads)} reads, {traffic.refusals} of them refused, "
          f"{sum(1 for write in traffic.writes if write.ended)} writes, "
          f"{len(chaos.faults)} faults {dict(chaos.kinds)}")
    traffic.assert_promises_kept(refused_share=0.2)


def test_the_checker_catches_each_kind_of_violation():
    writes = [Write(1, 1, 0, 1, 2, True), Write(1, 2, None, 10, 11, False)]

    def check(version, node, began, *faults, is_stale=False):
        return "".join(violations(writes, [Read(1, version, node, began, began + 0.1, is_stale)], faults, 1))

    assert check(0, 1, 2.5) == check(1, 0, 13.5) == check(2, 1, 10.5) == check(0, None, 4.5) == ""
    assert "its own node's write" in check(0, 0, 2.5)
    assert "another node's write" in check(0, 1, 3.5)
    assert "a committed change" in check(1, 1, 14.5)
    assert "false 404" in check(None, 0, 5)
    assert "nobody had written" in check(2, 0, 5)

    mysql, redis = Fault("MySQL", 12, 20), Fault("Redis", 12, 20)
    assert check(1, 1, 25, mysql) == check(REFUSED, 1, 22, mysql) == check(0, 1, 15, mysql, is_stale=True) == ""
    assert "a committed change" in check(1, 1, 26, mysql) and "a committed change" in check(1, 1, 15, redis)
    assert "refused while" in check(REFUSED, 1, 23, mysql) and "refused while" in check(REFUSED, 1, 15, redis)
    assert "marked stale" in check(2, 1, 15, redis, is_stale=True)
