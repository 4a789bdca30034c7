"""Readers, API writers and plain-SQL writers on two nodes, and the verdict on what they saw."""

import contextlib
import http.client
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from time import monotonic as now

import pymysql

from entries import NEW_SHOP
from history import (FEED_DELAY, MAX_LAG, RECOVERY, REFUSED, Read, Write, body_of, is_deletion, version_of,
                     violations)
from servers import wait_until

IDS = range(1, 25)
MAX_AGE = 0.3
BROKEN = (OSError, http.client.HTTPException, pymysql.Error)

# A node's settings under which everything happens often.
BUSY = dict(local=dict(max_age=f"{MAX_AGE}s"), mysql=dict(max_lag=f"{MAX_LAG}s"),
            shop=dict(pin="1-8", hot_ttl="500ms", ttl="1m", null_ttl="1m", lock_ttl="1500ms", lock_wait="300ms",
                      hot_rate=30, cool_after="1s", audit_every="100ms"),
            # The same rows again. No write, refresh or audit mends these entries, so they show what the feed misses.
            fed=dict(table="tb_shop", columns="*", hot_rate="off", audit_every="off", lock_ttl="1500ms",
                     lock_wait="300ms"))


def replace(connection, id, version, table="tb_shop"):
    row = {**NEW_SHOP, **body_of(id, version), "id": id}
    connection.cursor().execute(
        f"INSERT INTO {table} (id, name, type_id, images, address, x, y, sold, comments, score) "
        "VALUES (%(id)s, %(name)s, 1, '', %(address)s, 1, 1, %(sold)s, 0, 0) "
        "ON DUPLICATE KEY UPDATE name = %(name)s, address = %(address)s, sold = %(sold)s", row)


def prepare(sql):
    """Call it before the nodes start."""
    for id in IDS:
        replace(sql.connection, id, 0)


class Traffic:
    def __init__(self, nodes, sql, seed=1):
        self.nodes, self.sql, self.seed = nodes, sql, seed
        self.reads, self.writes, self.faults = [], [], []
        self.is_over = threading.Event()
        self.versions = {id: itertools.count(1) for id in IDS}
        self.turns = [threading.Lock() for _ in range(3)]

    @property
    def refusals(self):
        return sum(read.version is REFUSED for read in self.reads)

    def read(self, chance, number):
        while not self.is_over.wait(0.003):
            id, entity, began = chance.choice(IDS), chance.choice(["shop", "shop", "fed"]), now()
            version, is_stale = REFUSED, False
            with contextlib.suppress(*BROKEN):
                if (answer := self.nodes[number].get(f"/{entity}/{id}")).status != 503:
                    version = None if answer.status == 404 else version_of(id, answer.data)
                    is_stale = "fwd=stale" in answer.headers["Cache-Status"]
            self.reads.append(Read(id, version, number if entity == "shop" else None, began, now(), is_stale))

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

    def write(self, chance, ids, turn):
        # Every other id is written seldom, or the next write would hide a revocation that was missed.
        weights, unwritten = [1 + 9 * (n % 2) for n in range(len(ids))], set(ids)
        while not self.is_over.wait(chance.uniform(0, 0.15)):
            id, number = min(unwritten, default=0) or chance.choices(ids, weights)[0], chance.choice([0, 1, None])
            with turn:
                version, began, ended, is_revoked = next(self.versions[id]), now(), None, False
                with contextlib.suppress(*BROKEN, ValueError):
                    if number is None:
                        ended = self.write_around(id, version) and now()
                    else:
                        deferred = self.nodes[number].metric("revocations_deferred_total")
                        ended = now() if self.write_through(self.nodes[number], id, version) else None
                        is_revoked = deferred == self.nodes[number].metric("revocations_deferred_total")
                self.writes.append(Write(id, version, number, began, ended, is_revoked))
            unwritten -= {id} if ended else set()

    @contextlib.contextmanager
    def replacing_all(self):
        """Pauses the writers, and makes `tb_new` with a later version of every row, to be put in tb_shop's place."""
        with contextlib.ExitStack() as pause:
            for turn in self.turns:
                pause.enter_context(turn)
            self.sql("CREATE TABLE tb_new LIKE tb_shop; INSERT INTO tb_new SELECT * FROM tb_shop")
            versions = {id: next(each for each in self.versions[id] if not is_deletion(id, each)) for id in IDS}
            for id in IDS:
                replace(self.sql.connection, id, versions[id], "tb_new")
            began = now()
            yield
            self.writes += [Write(id, versions[id], None, began, now(), False) for id in IDS]

    @contextlib.contextmanager
    def running(self):
        chances = (random.Random(f"{self.seed}.{n}") for n in itertools.count())
        with ThreadPoolExecutor(16) as pool:
            tasks = [pool.submit(self.read, next(chances), n % 2) for n in range(4)]
            tasks += [pool.submit(self.write, next(chances), IDS[n::3], self.turns[n]) for n in range(3)]
            try:
                yield next(chances)
                wait_until(lambda: {write.id for write in self.writes if write.ended} == set(IDS))
                # Reads go on until what was written during the faults is owed to them.
                calm = max([now(), *(fault.ended + RECOVERY for fault in self.faults)])
                time.sleep(calm + FEED_DELAY + MAX_AGE + 0.5 - now())
            finally:
                self.is_over.set()
            for task in tasks:
                task.result()

    def wait_for_writes(self, count):
        before = len(self.writes)
        wait_until(lambda: len(self.writes) >= before + count, 60)

    def assert_promises_kept(self, refused_share=0):
        found = list(violations(self.writes, self.reads, self.faults, MAX_AGE))
        assert not found, "\n".join(map(str, [f"{len(found)} violations", *found[:10], *self.faults,
                                              *(node.log for node in self.nodes)]))
        assert len(self.reads) > 200 and self.refusals <= refused_share * len(self.reads)

        stored = dict(self.sql("SELECT id, sold FROM tb_shop"))
        for id in IDS:
            last = max(write.version for write in self.writes if write.id == id and write.ended)
            tried = max(write.version for write in self.writes if write.id == id)
            assert (stored[id] >= last if id in stored
                    else any(is_deletion(id, version) for version in range(last, tried + 1)))
            for node in self.nodes:
                node.wait_for_health()
                for path in (f"/shop/{id}", f"/fed/{id}"):
                    wait_until(lambda: node.get(path).json.get("data", {}).get("sold") == stored.get(id))
