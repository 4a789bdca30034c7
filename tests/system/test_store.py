"""Random plain SQL against the shop of store.py. STORE_ROUNDS and STORE_SEED vary it."""

import contextlib
import decimal
import itertools
import json
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import store
from servers import FEEDS
from topologies import Cluster

ROUNDS, CHANGES = int(os.environ.get("STORE_ROUNDS", 6)), 40

# A long run has every pair.
PAIRS = list(itertools.product(["standalone", "cluster"], FEEDS) if "STORE_ROUNDS" in os.environ else
             zip(["standalone", "cluster"], FEEDS))


def ask(node, question):
    response = node.get(store.path_of(*question))
    assert response.status in (200, 404), (question, response)
    return response.source, json.loads(response.body, parse_float=decimal.Decimal) if response.status == 200 else None


@pytest.fixture
def topology(request, scratch):
    with contextlib.ExitStack() as stack:
        yield Cluster(scratch, stack, replicas=False).settings if request.param == "cluster" else {}


@pytest.mark.slow
@pytest.mark.parametrize("topology, feed", PAIRS, indirect=["topology"])
def test_every_list_and_compound_response_equals_mysqls_rows_after_random_changes(topology, sql, start_node):
    """Readers race each round's changes. Entries and copies last, so one that is missed stays wrong."""
    chance, questions = random.Random(os.environ.get("STORE_SEED", 1)), store.questions()
    store.create(sql)
    with sql.connection.cursor() as cursor:
        for _ in range(1200):
            store.change(cursor, chance)
    sections = {name: {**settings, "audit_every": "off"} if " " not in name else settings
                for name, settings in store.sections().items()}
    nodes = [start_node(local=local, redis=topology, shop=None, **sections)
             for local in (dict(max_age="1h"), dict(size=0))]
    sql.sync()
    flushes = sum(node.metric("sweeps_total") for node in nodes)

    def read(node, is_over):
        while not is_over.is_set():
            ask(node, random.choice(questions[-56:]))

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
            truth = store.Truth(writer)
            for n, question in enumerate(questions):
                source, response = ask(nodes[(n + round // 2) % 2], question)
                assert response == truth.response(*question), (round, question, source)
                cached += source != "loaded"
                changed += before.setdefault(question, response) != response
                before[question] = response
    print(f"{ROUNDS * CHANGES} statements, {ROUNDS * len(questions)} responses checked, {cached} of them cached, "
          f"{changed} changed since their last check")
    assert cached > ROUNDS * len(questions) / 2 and changed > ROUNDS * 20
    assert sum(node.metric("sweeps_total") for node in nodes) == flushes
