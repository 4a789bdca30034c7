"""Readers and writers on two nodes, while everything fails in turn.

Each kind of fault in faults.py comes once for each feed, spread over three runs. With CHAOS_SECONDS,
one run for each feed has them all, again and again for that long. CHAOS_SEED varies them.
"""

import collections
import contextlib
import os
import time
from time import monotonic as now

import pytest

import faults
from history import REFUSED, Fault, Read, Write, violations
from servers import FEEDS, SERVER_OPTIONS, Database, MySQL, Redis
from traffic import BUSY, Traffic, prepare

SEED = int(os.environ.get("CHAOS_SEED", 1))
SECONDS = float(os.environ.get("CHAOS_SECONDS", 0))


@pytest.fixture
def mysql_server(scratch, feed):
    server = MySQL(scratch("mysql"), *SERVER_OPTIONS[feed]).start()
    yield server
    server.stop()


def break_things(breaker, deck, chance):
    played, deadline, hand = collections.Counter(), now() + SECONDS, []
    while now() < deadline or len(played) < len(deck):
        # A restart of Redis goes back to this.
        breaker.redis.client.save()
        time.sleep(chance.uniform(0.5, 1.2))
        hand = hand or chance.sample(list(deck), len(deck))
        first, second = hand.pop(), chance.choice(list(deck))
        is_pair = second[0] != first[0] and "data" not in (first[0], second[0]) and chance.random() < 0.5
        with contextlib.ExitStack() as held:
            for kind in [first, second][:1 + is_pair]:
                played[" ".join(kind)] += 1
                held.enter_context(deck[kind]())
                time.sleep(chance.uniform(0.1, 1.2))
        for node in breaker.nodes:
            node.wait_for_health()
    return played


@pytest.mark.slow
@pytest.mark.parametrize("feed", FEEDS)
@pytest.mark.parametrize("decks", ["servers snapshots tables"] if SECONDS else ["servers", "snapshots", "tables"])
def test_the_promises_hold_through_chaos(new_node, sql, redis_server, to_redis, to_mysql, scratch, request, decks):
    prepare(sql)
    faults.prepare(sql, needs_bulk="tables" in decks)
    spare = Redis(scratch("redis")).start()
    request.addfinalizer(spare.stop)
    redis_server.options = ("--repl-diskless-sync-delay", 0)
    redis_server.restart()
    nodes = [new_node(**BUSY, **faults.ENTITIES) for _ in range(2)]
    for node in nodes:
        # A timeout is short only where a fault needs it to run out.
        if decks != "snapshots":
            node.configure(redis=dict(timeout="250ms"))
        if "servers" in decks:
            node.configure(mysql=dict(timeout="1s"))
        node.allow_log("is away", "killed by signal 9", "warning: MySQL: ", "is read from MySQL", "OOM",
                       "shopcache migrate", "cannot read the binlog", "no reply in time",
                       "differed from MySQL" if "servers" != decks else "^$")
        node.migrate().start(env={**node.preload("stepped_clock"), "CLOCK_STEP": node.folder / "step"})
    rival = new_node(mysql=dict(database=Database(sql.server).name))
    traffic = Traffic(nodes, sql, SEED)
    with traffic.running() as chance:
        breaker = faults.Faults(traffic, chance, redis_server, to_redis, to_mysql, spare, rival)
        deck = {kind: each for name in decks.split() for kind, each in getattr(breaker, "of_" + name)().items()}
        played = break_things(breaker, deck, chance)
    print(f"\nseed {SEED}: {len(traffic.reads)} reads, {traffic.refusals} of them refused, "
          f"{sum(1 for write in traffic.writes if write.ended)} writes, {played.total()} faults {dict(played)}")
    # Each refusal has to fall in an outage. How much of the run those take depends on how fast MySQL restarts.
    traffic.assert_promises_kept(refused_share=0.5)


def test_the_checker_catches_each_kind_of_violation():
    writes = [Write(1, 1, 0, 1, 2, True), Write(1, 2, None, 10, 11, False)]

    def check(version, node, began, *faults, is_stale=False):
        return "".join(violations(writes, [Read(1, version, node, began, began + 0.1, is_stale)], faults, 1))

    assert check(0, 1, 2.5) == check(1, 0, 13.5) == check(2, 1, 10.5) == check(0, None, 4.5) == ""
    assert "its own node's write" in check(0, 0, 2.5)
    assert "another node's write" in check(0, 1, 3.5)
    assert "a committed change" in "".join(violations(writes, [Read(1, 1, 1, 13.5, 14, False)], [], 0.3))
    assert "false 404" in check(None, 0, 5)
    assert "nobody had written" in check(2, 0, 5)

    mysql, redis = Fault("MySQL", 12, 20), Fault("Redis", 12, 20)
    assert check(1, 1, 13.5, mysql) == check(REFUSED, 1, 22, mysql) == check(0, 1, 15, mysql, is_stale=True) == ""
    assert "max_lag" in check(1, 1, 14.5, mysql) and "version 2" in check(1, 1, 15, redis)
    assert "refused while" in check(REFUSED, 1, 23, mysql) and "refused while" in check(REFUSED, 1, 15, redis)
    assert "marked stale" in check(2, 1, 15, redis, is_stale=True)

    schema, restore = Fault("schema", 10, 10), Fault("restore", 10, 11)
    assert check(1, 1, 15, schema) == check(None, 1, 12, restore) == check(0, 1, 3.5, Fault("Redis", 2.1, 3)) == ""
    assert "version 2" in check(1, 1, 16, schema) and "false 404" in check(None, 1, 14, restore)
