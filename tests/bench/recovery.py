"""What a restart, a backup or a stall of Redis costs."""

import contextlib
import itertools
import subprocess
import time
from time import monotonic as now

from scene import Scene, bypassed_within, cpu_seconds, until, until_cached
from servers import FEEDS, Redis, free_port, program, wait_until
from topologies import QUICK_SYNC, Cluster, has_synced

UNRELATED = 2_000_000


def restart(scene, node, case, *names):
    until_cached(node, *names)
    flushes = node.metric("sweeps_total")
    scene.restart_redis()
    print(f"A Redis restart with {case}: bypassed for {until_cached(node, *names):.2f} s, "
          f"{node.metric('sweeps_total') - flushes:.0f} flushes")


def with_history(stack):
    scene = Scene(stack)
    node = scene.node(t=scene.table("t", 20_000)).start()
    for _ in range(50):
        scene.sql("UPDATE t SET v = v + 1")
        scene.sql.sync()
    restart(scene, node, f"{scene.sql.value('SELECT COUNT(*) FROM shopcache_changes'):,} records", "t")


def with_entities(stack):
    scene = Scene(stack)
    tables = scene.tables(63)
    node = scene.node(**tables).start()
    restart(scene, node, "64 entities", "shop", *tables)

    def statements():
        return int(scene.sql("SHOW GLOBAL STATUS LIKE 'Questions'")[0][1])

    before = statements()
    time.sleep(20)
    print(f"64 idle entities, each with an entry to audit: {(statements() - before) / 20:.0f} statements a second")


def with_unrelated_keys(stack):
    scene = Scene(stack)
    scene.redis.execute_command("DEBUG POPULATE", UNRELATED)
    tables = scene.tables(7)
    for names in ([], tables):
        node = scene.node(redis=dict(prefix=f"{len(names)}:"), **{name: tables[name] for name in names})
        began = now()
        until_cached(node.start(), "shop", *names)
        print(f"A first start beside {UNRELATED:,} unrelated keys, with {1 + len(names)} of the entities: "
              f"{now() - began:.1f} s")
        if not names:
            node.stop()
    restart(scene, node, f"{UNRELATED:,} unrelated keys", "shop")


def with_pins(stack):
    scene = Scene(stack)
    node = scene.node(t=dict(scene.table("t", 788_000), hot_ttl="1h")).start()
    until_cached(node, "t")
    node.run("warm", "t", "1-788000")
    restart(scene, node, "788,000 pins", "t")


def with_copies(stack):
    scene = Scene(stack, *QUICK_SYNC)
    node = scene.node().start()
    until_cached(node, "shop")
    backup = subprocess.Popen([program("redis-cli"), "-p", str(scene.server.port), "--rdb", "copy"],
                              cwd=scene.server.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    print(f"redis-cli --rdb: bypassed for {bypassed_within(node, '/shop/1', 3):.2f} s")
    assert backup.wait() == 0
    replica = Redis(stack.folder("redis"), "--replicaof", "127.0.0.1", scene.server.port).start()
    stack.callback(replica.stop)
    print(f"A new replica: bypassed for {bypassed_within(node, '/shop/1', 3):.2f} s")
    assert has_synced(replica)


def in_a_cluster(stack):
    scene, ids = Scene(stack), range(1, 61)
    cluster = Cluster(stack.folder, stack, replicas=False)
    node = scene.node(redis=cluster.settings).start()

    def cached():
        return sum(node.shop(id).source == "redis" for id in ids)

    wait_until(lambda: cached() == len(ids))
    empty = Redis(stack.folder("redis"), "--cluster-enabled", "yes", "--cluster-port", bus := free_port()).start()
    stack.callback(empty.stop)
    cluster.command(cluster.primaries[0], "MEET", "127.0.0.1", empty.port, bus)
    print(f"An empty Cluster node: bypassed for {bypassed_within(node, '/shop/1', 3):.2f} s")
    theirs = len(cluster.primaries[0].client.keys("cache:shop:*"))
    cluster.primaries[0].stop()
    time.sleep(4)
    print(f"One dead Cluster primary, with {theirs} of {len(ids)} entries: {cached()} still come from Redis")


def with_a_backlog(stack):
    for rows in (40_000, 500_000):
        with stack.scope():
            scene = Scene(stack)
            node = scene.node(big=scene.table("big", rows), small=scene.table("small")).start()
            until_cached(node, "big", "small")
            scene.sql("UPDATE big SET v = v + 1")
            began = now()
            with contextlib.closing(scene.server.connect()) as staller:
                staller.execute_command("CLIENT PAUSE", 300)
            other = until_cached(node, "small")
            other += bypassed_within(node, "/small/1", 1)
            node.catch_up()
            until_cached(node, "big")
            print(f"A 300 ms Redis stall during a backlog of {rows:,}: another entity is bypassed for {other:.2f} s; "
                  f"the backlog's own is back after {now() - began:.1f} s")


def flushes(stack):
    """A parent without children is deleted once a second, which flushes the child table each time."""
    for feed, dialect in itertools.product(FEEDS, ("standard", "hm-dianping")):
        with stack.scope():
            scene = Scene(stack, feed=feed)
            scene.redis.execute_command("DEBUG POPULATE", 1_000_000)
            scene.table("parent", 30)
            child = dict(scene.table("child"), dialect=dialect, audit_every="off")
            scene.sql("UPDATE child SET v = 30; ALTER TABLE child ADD FOREIGN KEY (v) REFERENCES parent (id) "
                      "ON DELETE CASCADE")
            node = scene.node(shop=None, child=child).start()
            node.run("warm", "child", 1)
            until_cached(node, "child")
            scene.redis.config_resetstat()
            cpu, loads, began, times = cpu_seconds(scene.server.process.pid), node.metric("loads_total"), now(), []
            for id in range(1, 21):
                scene.sql("DELETE FROM parent WHERE id = %s", id)
                times.append(until(lambda: node.get("/child/1") and node.metric("loads_total") >= loads + id)
                             + until_cached(node, "child"))
                time.sleep(max(began + id - now(), 0))
            scans = scene.redis.info("commandstats").get("cmdstat_scan", {}).get("calls", 0)
            share = (cpu_seconds(scene.server.process.pid) - cpu) / (now() - began)
            print(f"20 flushes with {feed}, {dialect} dialect, beside 1,000,000 keys: cached again {max(times):.3f} s "
                  f"after the DELETE at most, {node.metric('loads_total') - loads:.0f} loads of a hot id, "
                  f"{scans} SCANs, Redis at {share:.0%} of a core")


def recovery(stack):
    for case in (with_history, with_entities, with_unrelated_keys, with_pins, with_copies, in_a_cluster,
                 with_a_backlog):
        with stack.scope():
            case(stack)
