"""Random changes against the shop of store.py, and against random queries. STORE_ROUNDS and STORE_SEED vary them."""

import collections
import contextlib
import decimal
import itertools
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import random_queries
import store
from node import BULK
from servers import FEEDS, wait_until
from topologies import Cluster

ROUNDS, CHANGES = store.rounds(6), 40

# A long run has every pair.
PAIRS = list(itertools.product(["standalone", "cluster"], FEEDS) if store.IS_LONG else
             zip(["standalone", "cluster"], FEEDS))

Topology = collections.namedtuple("Topology", "settings primaries")


def ask(node, path):
    response = node.get(path)
    assert response.status in (200, 404), (path, response, node.log[-1500:])
    return response.source, json.loads(response.body, parse_float=decimal.Decimal) if response.status == 200 else None


@pytest.fixture
def topology(request, scratch, redis_server):
    """The [redis] settings, and the primaries."""
    with contextlib.ExitStack() as stack:
        cluster = Cluster(scratch, stack, replicas=False) if request.param == "cluster" else None
        yield Topology(cluster.settings, cluster.primaries) if cluster else Topology({}, [redis_server])


@pytest.mark.slow
@pytest.mark.parametrize("topology, feed", PAIRS, indirect=["topology"])
def test_every_list_and_compound_response_equals_mysqls_rows_after_random_changes(topology, sql, start_node):
    """Readers race each round's changes. Entries and copies last, so one that is missed stays wrong."""
    chance, questions = random.Random(store.SEED), store.questions()
    store.create(sql)
    spellings = store.find_spellings(sql, store.WORDS)
    with sql.connection.cursor() as cursor:
        for _ in range(1200):
            store.change(cursor, chance)
    sections = {name: {**settings, "audit_every": "off"} if " " not in name else settings
                for name, settings in store.sections().items()}
    nodes = [start_node(local=local, redis=topology.settings, shop=None, **sections)
             for local in (dict(max_age="1h"), dict(size=0))]
    sql.sync()
    flushes = sum(node.metric("sweeps_total") for node in nodes)

    def read(node, is_over):
        while not is_over.is_set():
            ask(node, store.path_of(*random.choice(questions[-56:])))

    cached = changed = 0
    before = {}
    with ThreadPoolExecutor() as pool, sql.connect() as writer, writer.cursor() as cursor:
        for round in range(ROUNDS):
            is_over = threading.Event()
            readers = [pool.submit(read, node, is_over) for node in nodes]
            for _ in range(CHANGES // 4):
                cursor.execute("BEGIN")
                for _ in range(4):
                    store.change(cursor, chance)
                cursor.execute("COMMIT" if chance.random() < 0.9 else "ROLLBACK")
            is_over.set()
            for reader in readers:
                reader.result()
            sql.sync()
            truth = store.Truth(writer, spellings)
            for n, question in enumerate(questions):
                source, response = ask(nodes[(n + round // 2) % 2], store.path_of(*question))
                assert response == truth.response(*question), (round, question, source)
                cached += source != "loaded"
                changed += before.setdefault(question, response) != response
                before[question] = response
    print(f"{ROUNDS * CHANGES} statements, {ROUNDS * len(questions)} responses checked, {cached} of them cached, "
          f"{changed} changed since their last check")
    assert cached > ROUNDS * len(questions) / 2 and changed > ROUNDS * 20
    assert sum(node.metric("sweeps_total") for node in nodes) == flushes


class Trial:
    """Random queries on two nodes. Each event changes one table, and then checks the queries. Many changes at
    once would hide an invalidation that was missed."""

    def __init__(self, sql, start_node, topology, count):
        self.sql, self.primaries, self.chance = sql, topology.primaries, random.Random(store.SEED)
        random_queries.create(sql, self.chance)
        queries = random_queries.make(self.chance, count)
        self.requests = [request for query in queries for request in query.requests(3)]
        self.truth = random_queries.Truth(sql.connection, store.find_spellings(sql, random_queries.WORDS))
        sections = random_queries.ENTITIES | {f"query {query.name}": query.settings() for query in queries}
        self.nodes = [start_node(local=local, redis=topology.settings, mysql=BULK, shop=None, **sections)
                      for local in (dict(max_age="1h"), dict(size=0))]
        for node in self.nodes:
            node.allow_log("Redis.* is down")
        self.tally, self.before = collections.Counter(), {}
        sql.sync()
        self.check(self.requests)

    def check(self, requests, node=None):
        for request in requests:
            query, wanted = request.query, self.truth.response(request)
            source, response = ask(node or self.chance.choice(self.nodes), request.path)
            assert self.truth.settled(query, response) == wanted, (
                request.path, source, query.settings(), query.plain_sql(request.given, request.sort))
            self.tally.update({"checked": 1, "cached": source != "loaded", "with rows": bool(wanted and wanted["data"]),
                               "changed": self.before.get(request, wanted) != wanted})
            self.before[request] = wanted

    def readers_of(self, table):
        """The requests that a change of the table may concern, in random order."""
        self.truth.forget({table})
        self.tally["changes"] += 1
        requests = [request for request in self.requests if table in request.query.tables]
        return self.chance.sample(requests, len(requests))

    def change_by_sql(self):
        """The second statement races the loads that the first has caused."""
        table = self.chance.choice(list(random_queries.TABLES))
        requests = self.readers_of(table)
        random_queries.change_by_sql(self.sql, self.chance, table)
        self.sql.sync()
        racing = [self.chance.choice(self.nodes).send("GET", request.path) for request in requests[:8]]
        random_queries.change_by_sql(self.sql, self.chance, table)
        assert {each.result().status for each in racing} <= {200, 404}
        self.sql.sync()
        return requests

    @contextlib.contextmanager
    def keepers_paused(self):
        with contextlib.ExitStack() as stack:
            for node in self.nodes:
                stack.callback(node.pause("keeper").resume)
            yield

    def write_by_sql(self):
        self.check(self.change_by_sql())

    def write_by_api(self):
        """The keepers stand still, so only the write itself can invalidate."""
        node, table = self.chance.choice(self.nodes), self.chance.choice(list(random_queries.ENTITIES))
        with self.keepers_paused():
            random_queries.change_by_api(node, self.sql, self.chance, table)
            self.check(self.readers_of(table), node)
        self.sql.sync()

    def evict(self):
        """A version that is made anew must not revive the results of the one that was evicted."""
        chance = random.Random(self.chance.random())  # How many keys there are depends on the timing.
        for server in self.primaries:
            for key in sorted(server.client.keys()):
                if chance.random() < (0.3 if "%v" in key else 0.1 if key.startswith("cache:") else 0.02):
                    self.tally["versions evicted" if "%v" in key else "other keys evicted"] += server.client.delete(key)
        self.write_by_sql()

    def restore_snapshot(self):
        """It brings back results, together with the versions that confirmed them."""
        server = self.chance.choice(self.primaries)
        server.client.save()
        outdated = []
        while not outdated:
            requests = self.change_by_sql()
            outdated = [request for request in requests if self.truth.response(request) != self.before[request]]
        with self.keepers_paused():  # They would repair Redis before a reader met the old results.
            server.restart()
            if len(self.primaries) > 1:
                wait_until(lambda: "cluster_state:ok" in Cluster.command(server, "INFO"))
            self.check(outdated)
        for node in self.nodes:
            node.wait_for_health()
        self.tally["snapshots restored"] += 1
        self.check(requests)


@pytest.mark.slow
@pytest.mark.parametrize("topology, feed", PAIRS, indirect=["topology"])
def test_random_queries_equal_plain_sql_after_changes_evictions_and_snapshots(topology, sql, start_node):
    trial = Trial(sql, start_node, topology, count=60 if store.IS_LONG else 12)
    events = [trial.write_by_sql, trial.write_by_api] * 3 + [trial.evict, trial.restore_snapshot]
    for _ in range(store.rounds(1)):
        for event in trial.chance.sample(events, len(events)):
            event()
        trial.check(trial.requests)
    tally = trial.tally
    print(", ".join(f"{count} {name}" for name, count in tally.items()))
    assert tally["cached"] > tally["checked"] / 5 and tally["changed"] > tally["changes"]
