"""Readers, API writers and plain-SQL writers on several nodes, and the verdict on what they saw.

Nothing here or in the faults may sync a node, as `Node.wait_for_health` does. A sync has the keeper look at
the tables at once, and ends a bypassed entity's copies, so it would hide what a keeper misses by itself.
"""

import collections
import contextlib
import http.client
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from time import monotonic as now

import pymysql

from history import BLOCK, FEED_DELAY, IDS, RECOVERY, Outages, Write, body_of, ids_of, is_deletion, violations
from readers import QUERIES, Reader, facts_of, paths_of, reads_of
from servers import wait_until

BROKEN = (OSError, http.client.HTTPException, pymysql.Error)

# A path is of the first kind whose mark it has.
KINDS = {"?id": "batches", "?": "compound responses", "pairs/": "queries", "s/": "lists", "/": "rows"}

# What the traffic needs of a node. "fed" has the same rows again. No refresh or audit fixes its entries, so they
# show what the feed misses.
UNAIDED = dict(hot_rate="off", audit_every="off")
ROUTES = {"shop": dict(pin="1-8", relations="fed(id), shops(type_id)"),
          "fed": dict(table="tb_shop", columns="*", **UNAIDED),
          **{f"list {name}s": dict(entity=name, by="type_id") for name in ("shop", "fed")},
          **QUERIES, "query fed-pairs": QUERIES["query fed-pairs"] | UNAIDED}

# `settings` are the nodes', besides ROUTES. The three times are in seconds, and follow from those settings:
# `max_age` is the longest that a node may use a copy without hearing from the feed.
# Each node has all of `readers`. A write picks one of `spans`, and then a row in that many blocks from the first on.
# `rest` is the range of the pause before a fault.
Workload = collections.namedtuple("Workload", "settings max_age max_lag mysql_timeout readers spans write_pause rest")

# `count` readers that share the paths, so that one miss holds up few. Each sends `depth` requests at a time.
Readers = collections.namedtuple("Readers", "name paths count depth pause_ms")

# Few requests, and settings under which everything happens often.
LOCKS = dict(lock_ttl="1500ms", lock_wait="300ms")
HEAT = dict(hot_ttl="500ms", cool_after="1s", audit_every="100ms", **LOCKS)
BUSY = Workload({"local": dict(max_age="300ms"), "mysql": dict(max_lag="3s"),
                 "shop": dict(HEAT, hot_rate=30, ttl="1m", null_ttl="1m"), "fed": LOCKS,
                 "query shop-pairs": dict(HEAT, hot_rate=1), "query fed-pairs": LOCKS},
                max_age=0.3, max_lag=3, mysql_timeout=1, spans=[1], write_pause=0.075, rest=(0.5, 1.2),
                readers=[Readers("among 24 rows", paths_of(1), count=2, depth=1, pause_ms=8)])


def replace(connection, versions, table="tb_shop"):
    connection.cursor().executemany(
        f"INSERT INTO {table} (id, name, type_id, images, address, x, y, sold, comments, score) "
        "VALUES (%(id)s, %(name)s, %(typeId)s, %(images)s, %(address)s, %(x)s, %(y)s, %(sold)s, %(comments)s, "
        "%(score)s) ON DUPLICATE KEY UPDATE name = VALUES(name), type_id = VALUES(type_id), "
        "address = VALUES(address), sold = VALUES(sold)", [body_of(id, version) for id, version in versions.items()])


def prepare(sql, workload=BUSY):
    """Call it before the nodes start."""
    sql("DELETE FROM tb_shop WHERE id IN %s", list(IDS))
    replace(sql.connection, dict.fromkeys(ids_of(range(max(workload.spans))), 0))


def configure(node, workload=BUSY):
    node.configure(**ROUTES)
    node.configure(**workload.settings)
    return node


def wait_for_recovery(node):
    """Until the node says that both servers are up, that no entity is bypassed, and that it has applied all that
    has committed by now."""
    def has_recovered():
        parts = node.get("/readyz").json.get("data", {})
        return parts.get("redis") == parts.get("mysql") == "up" and "bypassed" not in parts
    try:
        wait_until(has_recovered)
        goal = now() + 0.002  # The metric is in whole milliseconds.
        wait_until(lambda: now() - node.metric("feed_lag_seconds") > goal and has_recovered())
    except AssertionError:
        raise AssertionError(f"{node.get('/readyz')}\n{node.log[-3000:]}") from None


class Traffic:
    def __init__(self, nodes, sql, seed=1, workload=BUSY):
        self.nodes, self.sql, self.workload = nodes, sql, workload
        self.chances = (random.Random(f"{seed}.{n}") for n in itertools.count())
        self.readers, self.writes, self.faults = [], [], []
        self.tally, self.ids_read = collections.Counter(), set()
        self.is_over = threading.Event()
        self.versions = collections.defaultdict(lambda: itertools.count(1))
        self.turns = [threading.Lock() for _ in range(3)]

    def write_through(self, node, id, version):
        if is_deletion(id, version):
            return node.request("DELETE", f"/shop/{id}").status == 200
        row = body_of(id, version)
        status = node.put(**row).status
        return (node.request("POST", "/shop", row).status if status == 404 else status) == 200

    def write_around(self, id, version):
        with self.sql.connect() as connection:
            if is_deletion(id, version):
                connection.cursor().execute("DELETE FROM tb_shop WHERE id = %s", [id])
            else:
                replace(connection, {id: version})
        return True

    def write(self, chance, ids, turn):
        # Every other id is written seldom, or the next write would hide an invalidation that was missed.
        weights, unwritten = [1 + 9 * (n % 2) for n in range(len(ids))], set(ids)
        writers = [*range(len(self.nodes)), None]
        while not self.is_over.wait(chance.uniform(0, 2 * self.workload.write_pause)):
            id, number = min(unwritten, default=0) or chance.choices(ids, weights)[0], chance.choice(writers)
            id += 0 if unwritten else BLOCK * chance.randrange(chance.choice(self.workload.spans))
            with turn:
                version, began, ended, is_invalidated = next(self.versions[id]), now(), None, False
                with contextlib.suppress(*BROKEN, ValueError):
                    if number is None:
                        ended = self.write_around(id, version) and now()
                    else:
                        deferred = self.nodes[number].metric("revocations_deferred_total")
                        ended = now() if self.write_through(self.nodes[number], id, version) else None
                        is_invalidated = deferred == self.nodes[number].metric("revocations_deferred_total")
                self.writes.append(Write(id, version, number, began, ended, is_invalidated))
            unwritten -= {id} if ended else set()

    @contextlib.contextmanager
    def replacing_all(self):
        """Pauses the writers, and makes `tb_new` to be put in tb_shop's place. It has a later version of each row
        of the first 100 blocks: a history of all the soak's rows would take too long to judge."""
        ids = ids_of(range(min(max(self.workload.spans), 100)))
        with contextlib.ExitStack() as pause:
            for turn in self.turns:
                pause.enter_context(turn)
            self.sql("CREATE TABLE tb_new LIKE tb_shop; INSERT INTO tb_new SELECT * FROM tb_shop")
            versions = {id: next(each for each in self.versions[id] if not is_deletion(id, each)) for id in ids}
            replace(self.sql.connection, versions, "tb_new")
            began = now()
            yield
            self.writes += [Write(id, versions[id], None, began, now(), False) for id in ids]

    @contextlib.contextmanager
    def running(self):
        self.is_over.clear()
        self.readers = [(group.name, Reader(node, number, next(self.chances).getrandbits(31), group.depth,
                                            group.pause_ms, group.paths[share::group.count]))
                        for number, node in enumerate(self.nodes)
                        for group in self.workload.readers for share in range(group.count)]
        with ThreadPoolExecutor() as pool:
            tasks = [pool.submit(self.write, next(self.chances), IDS[n::3], self.turns[n]) for n in range(3)]
            try:
                yield
                wait_until(lambda: {write.id for write in self.writes if write.ended} >= set(IDS))
                # Reads go on until what was written during the faults is owed to them.
                calm = max([now(), *(fault.ended + RECOVERY for fault in self.faults)])
                time.sleep(calm + FEED_DELAY + self.workload.max_age + 0.5 - now())
            finally:
                self.is_over.set()
                for _, reader in self.readers:
                    reader.stop()
            for task in tasks:
                task.result()

    def wait_for_writes(self, count):
        before = len(self.writes)
        wait_until(lambda: len(self.writes) >= before + count, 60)

    def reads(self):
        """Those of the last run. It counts their responses too. One that meets a restore is judged only in part."""
        restores = Outages(self.faults, "restore")
        for group, reader in self.readers:
            for series in reader.series():
                if restores.end_of_last_before(series.last[1]) >= series.first[0]:
                    self.tally["during a restore"] += series.count
                elif series.status in (0, 503):
                    self.tally["refused"] += series.count
                else:
                    kind = next(kind for mark, kind in KINDS.items() if mark in series.path)
                    self.ids_read.update(fact[1] for fact in facts_of(series.path, series.status, series.body))
                    for name in ("checked", kind, group, *["marked stale"] * series.is_stale):
                        self.tally[name] += series.count
                    self.tally["by the module"] += series.from_nginx
                yield from reads_of(series)
        facts_of.cache_clear()

    def assert_guarantees_kept(self, refused_share=0):
        found = list(violations(self.writes, self.reads(), self.faults, self.workload.max_age, self.workload.max_lag))
        assert not found, "\n".join(map(str, [f"{len(found)} violations", *found[:10], *self.faults,
                                              *(node.log for node in self.nodes)]))
        checked, refused = self.tally["checked"], self.tally["refused"]
        assert checked > 200 and refused <= refused_share * (checked + refused)

        stored = dict(self.sql("SELECT id, sold FROM tb_shop"))
        tried = {write.id: write.version for write in self.writes}
        for id, last in {write.id: write.version for write in self.writes if write.ended}.items():
            assert (stored[id] >= last if id in stored
                    else any(is_deletion(id, version) for version in range(last, tried[id] + 1)))
        for node in self.nodes:
            wait_for_recovery(node)
            for entity in ("shop", "fed"):
                served = {id: node.get(f"/{entity}/{id}").json.get("data", {}).get("sold") for id in IDS}
                assert served == {id: stored.get(id) for id in IDS}, (entity, served, stored, node.log)
