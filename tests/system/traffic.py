"""Readers, API writers and plain-SQL writers on two nodes, and the verdict on what they saw."""

import contextlib
import http.client
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from time import monotonic as now

import pymysql

from entries import NEW_SHOP
from history import Barrier, Read, Write, body_of, is_deletion, version_of, violations
from servers import wait_until

IDS = range(1, 25)
MAX_AGE = 0.3
BROKEN = (OSError, http.client.HTTPException, pymysql.Error)

# A node's settings under which everything happens often.
BUSY = dict(local=dict(max_age=f"{MAX_AGE}s"),
            shop=dict(pin="1-8", hot_ttl="500ms", ttl="1m", null_ttl="1m", lock_ttl="1500ms", lock_wait="300ms",
                      hot_rate=30, cool_after="1s", audit_every="100ms"))


def replace(connection, id, version):
    row = {**NEW_SHOP, **body_of(id, version), "id": id}
    connection.cursor().execute(
        "INSERT INTO tb_shop (id, name, type_id, images, address, x, y, sold, comments, score) "
        "VALUES (%(id)s, %(name)s, 1, '', %(address)s, 1, 1, %(sold)s, 0, 0) "
        "ON DUPLICATE KEY UPDATE name = %(name)s, address = %(address)s, sold = %(sold)s", row)


def prepare(sql):
    """Call it before the nodes start."""
    for id in IDS:
        replace(sql.connection, id, 0)


class Traffic:
    def __init__(self, nodes, sql, seed=1):
        self.nodes, self.sql, self.seed = nodes, sql, seed
        self.reads, self.writes, self.barriers, self.refusals = [], [], [], 0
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
    def running(self):
        chances = (random.Random(f"{self.seed}.{n}") for n in itertools.count())
        with ThreadPoolExecutor(16) as pool:
            tasks = [pool.submit(self.read, next(chances), n % 2) for n in range(4)]
            tasks += [pool.submit(self.write, next(chances), IDS[n::3]) for n in range(3)]
            tasks.append(pool.submit(self.watch_feed))
            try:
                yield next(chances)
                wait_until(lambda: {write.id for write in self.writes if write.ended} == set(IDS))
            finally:
                self.is_over.set()
            for task in tasks:
                task.result()

    def wait_for_writes(self, count):
        before = len(self.writes)
        wait_until(lambda: len(self.writes) >= before + count, 60)

    def assert_promises_kept(self):
        assert list(violations(self.writes, self.reads, self.barriers, MAX_AGE))[:10] == []
        assert len(self.reads) > 200 and len(self.barriers) > 5

        self.sql.wait_for_feed()
        stored = dict(self.sql("SELECT id, sold FROM tb_shop"))
        for id in IDS:
            last = max(write.version for write in self.writes if write.id == id and write.ended)
            tried = max(write.version for write in self.writes if write.id == id)
            assert (stored[id] >= last if id in stored
                    else any(is_deletion(id, version) for version in range(last, tried + 1)))
            for node in self.nodes:
                node.wait_for_health()
                wait_until(lambda: node.shop(id).json.get("data", {}).get("sold") == stored.get(id))
