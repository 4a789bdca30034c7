"""Nodes under traffic, and the faults that are played against them in random order."""

import collections
import contextlib
import os
import time

import pytest

import faults
import outsiders
from breakable import OneRedis
from clock import Clock
from servers import SERVER_OPTIONS, Database
from traffic import BUSY, Traffic, configure, prepare, wait_for_recovery

SEED = int(os.environ.get("CHAOS_SEED", 1))
DECKS = "servers snapshots tables outsiders"


@pytest.fixture
def mysql_server(request, new_mysql, shared_mysql, feed):
    """A chaos run stops and freezes MySQL, so it has a server of its own."""
    return new_mysql(*SERVER_OPTIONS[feed]) if "start_chaos" in request.fixturenames else shared_mysql(feed)


@pytest.fixture
def start_chaos(stack, new_node, new_mysql, sql, to_mysql, scratch):
    def start(decks, workload=BUSY, topology=OneRedis, program=None, preloads=()):
        faults.prepare(sql, needs_bulk="tables" in decks)
        prepare(sql, workload)
        more = outsiders.ENTITIES if "outsiders" in decks else {}
        if more:
            outsiders.prepare(sql)
        redis = topology(scratch, stack)
        nodes = [new_node(clock=Clock(scratch("clock")), redis=redis.settings, **faults.ENTITIES | more)
                 for _ in range(2)]
        for node in nodes:
            node.program = program or node.program
            node.configure(mysql=dict(feed=None))
            # Unless the workload says otherwise, a timeout is short only where a fault needs it to run out.
            if decks != "snapshots":
                node.configure(redis=dict(timeout="250ms"))
            if "servers" in decks:
                node.configure(mysql=dict(timeout=f"{workload.mysql_timeout}s"))
            configure(node, workload)
            node.allow_log("is down", "killed by signal 9", "warning: MySQL: ", "is read from MySQL", "OOM",
                           "shopcache migrate", "cannot read the binlog", "no reply in time", 'has no column "box"',
                           "differed from MySQL" if "servers" != decks else "^$")
            if sql.feed == "triggers":  # With a binlog, feed = auto has to work with no migration.
                node.migrate()
            node.start(env=node.preload(*preloads) if preloads else os.environ)
        rival = new_node(redis=redis.settings, mysql=dict(database=Database(sql.server).name))
        traffic = Traffic(nodes, sql, SEED, workload)
        breaker = faults.Faults(traffic, next(traffic.chances), redis, to_mysql, rival)
        return Chaos(breaker, outsiders.Outsiders(breaker, new_mysql, new_node))
    return start


class Chaos:
    def __init__(self, breaker, others):
        self.others = others
        self.breaker, self.traffic, self.played = breaker, breaker.traffic, collections.Counter()

    def play(self, decks, is_wanted=lambda name: True):
        """Each fault of those decks once, and some of them together with another."""
        chance = self.breaker.chance
        makers = dict(servers=self.breaker.of_servers, snapshots=self.breaker.of_snapshots,
                      tables=self.breaker.of_tables, outsiders=self.others.deck)
        deck = {kind: each for name in decks.split() for kind, each in makers[name]().items()
                if is_wanted(kind[1])}
        for first in chance.sample(list(deck), len(deck)):
            self.breaker.save()
            time.sleep(chance.uniform(*self.traffic.workload.rest))
            second = chance.choice(list(deck))
            is_pair = second[0] != first[0] and "data" not in (first[0], second[0]) and chance.random() < 0.5
            with contextlib.ExitStack() as held:
                for kind in [first, second][:1 + is_pair]:
                    self.played[" ".join(kind)] += 1
                    held.enter_context(deck[kind]())
                    time.sleep(chance.uniform(0.1, 1.2))
            for node in self.traffic.nodes:
                wait_for_recovery(node)
            for proxy in (*self.breaker.redis.proxies.values(), self.breaker.to_mysql):
                proxy.requests.clear()

    def __str__(self):
        written = [write.id for write in self.traffic.writes if write.ended]
        counts = {**self.traffic.tally, "ids read": len(self.traffic.ids_read),
                  "writes": len(written), "ids written": len(set(written)),
                  "faults": self.played.total(), "kinds of fault": len(self.played)}
        return f"seed {SEED}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())
