"""Readers and writers on two nodes, while everything fails in turn. CHAOS_SEED and CHAOS_SECONDS vary it."""

import collections
import contextlib
import http.client
import itertools
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from time import monotonic as now

import pymysql
import pytest

from entries import NEW_SHOP
from history import Barrier, Read, Write, body_of, is_deletion, version_of, violations
from node import signal_all
from servers import Database, MySQL, wait_until

SEED = int(os.environ.get("CHAOS_SEED", 1))
SECONDS = float(os.environ.get("CHAOS_SECONDS", 30))
IDS = range(1, 25)
MAX_AGE = 0.3
BROKEN = (OSError, http.client.HTTPException, pymysql.Error)


@pytest.fixture
def mysql_server(scratch):
    server = MySQL(scratch("mysql")).start()
    yield server
    server.stop()


@pytest.fixture
def sql(mysql_server):
    database = Database(mysql_server)
    for id in IDS:
        replace(database.connection, id, 0)
    return database


def replace(connection, id, version):
    row = {**NEW_SHOP, **body_of(id, version), "id": id}
    connection.cursor().execute(
        "INSERT INTO tb_shop (id, name, type_id, images, address, x, y, sold, comments, score) "
        "VALUES (%(id)s, %(name)s, 1, '', %(address)s, 1, 1, %(sold)s, 0, 0) "
        "ON DUPLICATE KEY UPDATE name = %(name)s, address = %(address)s, sold = %(sold)s", row)


class Chaos:
    def __init__(self, nodes, sql, redis_server, to_redis, to_mysql):
        self.nodes, self.sql = nodes, sql
        self.stores = {"Redis": (redis_server, to_redis), "MySQL": (sql.server, to_mysql)}
        self.reads, self.writes, self.barriers, self.refusals = [], [], [], 0
        self.faults = collections.Counter()
        self.is_over = threading.Event()

    def read(self, chance, number):
        while not self.is_over.is_set():
            id, began = chance.choice(IDS), now()
            try:
                answer = self.nodes[number].shop(id)
            except BROKEN:
                answer = None
            if not answer or answer.status == 503:
                self.refusals += 1
                continue
            version = None if answer.status == 404 else version_of(id, answer.data)
            is_excused = "fwd=stale" in answer.headers["Cache-Status"]
            self.reads.append(Read(id, version, number, began, now(), is_excused))

    def write_through(self, node, id, version):
        if is_deletion(id, version):
            return node.request("DELETE", f"/shop/{id}").status == 200
        row = dict(body_of(id, version), id=id)
        status = node.put(**row).status
        return (node.request("POST", "/shop", {**NEW_SHOP, **row}).status if status == 404 else status) == 200

    def write_around(self, id, version):
        with self.sql.connect() as connection:
            if is_deletion(id, version):
                connection.cursor().execute("DELETE FROM tb_shop WHERE id = %s", [id])
            else:
                replace(connection, id, version)
        return True

    def write(self, chance, ids):
        versions = {id: itertools.count(1) for id in ids}
        while not self.is_over.wait(chance.uniform(0, 0.15)):
            id, number = chance.choice(ids), chance.choice([0, 1, None])
            version, began, ended, is_revoked = next(versions[id]), now(), None, False
            with contextlib.suppress(*BROKEN, ValueError):
                if number is None:
                    ended = self.write_around(id, version) and now()
                else:
                    deferred = self.nodes[number].metric("revocations_deferred_total")
                    ended = now() if self.write_through(self.nodes[number], id, version) else None
                    is_revoked = deferred == self.nodes[number].metric("revocations_deferred_total")
            self.writes.append(Write(id, version, number, began, ended, is_revoked))

    def watch_feed(self):
        while not self.is_over.wait(0.05):
            with contextlib.suppress(*BROKEN), self.sql.connect() as connection:
                began, cursor = now(), connection.cursor()
                cursor.execute("SELECT COALESCE(MAX(seq), 0) FROM shopcache_changes")
                last = cursor.fetchone()
                while cursor.execute("SELECT 1 FROM shopcache_changes WHERE done_at IS NULL AND seq <= %s", last):
                    if self.is_over.wait(0.02):
                        return
                self.barriers.append(Barrier(began, now()))

    @contextlib.contextmanager
    def fault(self, chance, part, kind):
        self.faults[f"{part} {kind}"] += 1
        if part not in self.stores:
            with contextlib.suppress(ProcessLookupError):
                signal_all(chance.choice(self.nodes).pids(part)[:1], signal.SIGKILL)
            yield
            return
        server, proxy = self.stores[part]
        begin, end = {"restarted": (server.stop, server.start), "cut off": (proxy.refuse, proxy.restore),
                      "frozen": (lambda: server.process.send_signal(signal.SIGSTOP),
                                 lambda: server.process.send_signal(signal.SIGCONT))}[kind]
        begin()
        try:
            yield
        finally:
            end()

    def break_things(self, chance):
        deck = [("worker", "killed"), ("keeper", "killed"),
                *itertools.product(self.stores, ["restarted", "frozen", "cut off"])]
        deadline, hand = now() + SECONDS, []
        while now() < deadline:
            # A restart of Redis goes back to this.
            self.stores["Redis"][0].client.save()
            time.sleep(chance.uniform(0.5, 1.2))
            hand = hand or chance.sample(deck, len(deck))
            first, second = hand.pop(), chance.choice(deck)
            with contextlib.ExitStack() as faults:
                for part, kind in [first, second][:1 + (second[0] != first[0] and chance.random() < 0.5)]:
                    faults.enter_context(self.fault(chance, part, kind))
                    time.sleep(chance.uniform(0.1, 1.2))
            for node in self.nodes:
                node.wait_for_health()

    def run(self):
        chances = (random.Random(f"{SEED}.{n}") for n in itertools.count())
        with ThreadPoolExecutor(16) as pool:
            tasks = [pool.submit(self.read, next(chances), n % 2) for n in range(4)]
            tasks += [pool.submit(self.write, next(chances), IDS[n::3]) for n in range(3)]
            tasks.append(pool.submit(self.watch_feed))
            try:
                self.break_things(next(chances))
            finally:
                self.is_over.set()
            for task in tasks:
                task.result()


def test_the_promises_hold_through_chaos(start_node, sql, redis_server, to_redis, to_mysql):
    nodes = [start_node(redis=dict(timeout="250ms"), mysql=dict(timeout="1s"),
                        local=dict(max_age=f"{MAX_AGE}s"),
                        shop=dict(pin="1-8", hot_ttl="500ms", ttl="1m", null_ttl="1m", lock_ttl="1500ms",
                                  lock_wait="300ms", hot_rate=30, cool_after="1s", audit_every="100ms")) for _ in range(2)]
    for node in nodes:
        node.allow_log("is away", "killed by signal 9", "warning: MySQL: ")
    chaos = Chaos(nodes, sql, redis_server, to_redis, to_mysql)
    chaos.run()

    found = list(violations(chaos.writes, chaos.reads, chaos.barriers, MAX_AGE))
    acknowledged = [write for write in chaos.writes if write.ended]
    print(f"\nseed {SEED}: {len(chaos.reads)} reads answered, {chaos.refusals} refused, "
          f"{len(acknowledged)} writes, {chaos.faults.total()} faults {dict(chaos.faults)}, "
          f"{len(found)} violations")
    assert found[:10] == []
    assert len(chaos.reads) > 500 and len(acknowledged) > 50 and len(chaos.barriers) > 10

    assert [node.metric("audit_wrong_total") for node in nodes] == [0, 0]

    sql.wait_for_feed()
    stored = dict(sql("SELECT id, sold FROM tb_shop"))
    for id in IDS:
        last = max(write.version for write in acknowledged if write.id == id)
        tried = max(write.version for write in chaos.writes if write.id == id)
        assert (stored[id] >= last if id in stored
                else any(is_deletion(id, version) for version in range(last, tried + 1)))
        for node in nodes:
            node.wait_for_health()
            wait_until(lambda: node.shop(id).json.get("data", {}).get("sold") == stored.get(id))


def test_the_checker_catches_each_kind_of_violation():
    writes = [Write(1, 1, 0, 1, 2, True), Write(1, 2, None, 10, 11, False)]

    def check(version, node, began):
        reads = [Read(1, version, node, began, began + 0.1, False)]
        return "".join(violations(writes, reads, [Barrier(12, 13)], 1))

    assert check(0, 1, 2.5) == check(1, 0, 13.5) == check(2, 1, 10.5) == ""
    assert "its own node's write" in check(0, 0, 2.5)
    assert "another node's write" in check(0, 1, 3.5)
    assert "a change in the feed" in check(1, 1, 14.5)
    assert "false 404" in check(None, 0, 5)
    assert "nobody had written" in check(2, 0, 5)
