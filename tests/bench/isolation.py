"""What a fault of one table or row costs the others."""

import collections
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from time import monotonic as now

from scene import Scene, bypassed_within, peak_megabytes, until, until_cached
from servers import wait_until


def two_entities(stack, rows, **settings):
    scene = Scene(stack)
    node = scene.node(big=dict(scene.table("big", rows), **settings), small=scene.table("small")).start()
    until_cached(node, "big", "small")
    return scene, node


def slowest(count, action):
    return max(action() for _ in range(count))


def committed_update(stack):
    scene, node = two_entities(stack, rows := 500_000)
    node.get(f"/big/{rows}")
    scene.sql("UPDATE big SET v = 1")
    began = now()
    own = until(lambda: node.get(f"/big/{rows}").data["v"] == 1)
    other = slowest(20, lambda: scene.change_shows(node, "small"))
    until_cached(node, "big")
    print(f"A committed UPDATE of {rows:,} rows: its last row shows after {own:.2f} s, another entity's change after "
          f"{other:.2f} s at most, and it is read from Redis again after {now() - began:.1f} s")


def uncommitted_update(stack):
    scene, node = two_entities(stack, rows := 5_000_000)
    with scene.sql.connect() as open_one:
        open_one.cursor().execute("BEGIN")
        open_one.cursor().execute("UPDATE big SET v = 1 WHERE id > 1")
        own = scene.change_shows(node, "big")
        other = slowest(20, lambda: scene.change_shows(node, "small"))
        print(f"An uncommitted UPDATE of {rows:,} rows: another entity's change shows after {other:.2f} s at most, "
              f"its own after {own:.2f} s, and /readyz says that the feed is {node.get('/readyz').data['feed']}")
        node.stop()
        open_one.commit()


def waiting_alter(stack):
    scene, node = two_entities(stack, 10, pin="1-5", hot_ttl="300ms")
    with scene.sql.connect() as reader:
        reader.cursor().execute("BEGIN")
        reader.cursor().execute("SELECT * FROM big")
        alter = scene.in_background("ALTER TABLE big ADD w INT")
        time.sleep(0.5)
        print(f"While an ALTER waits on another table, a change shows after "
              f"{slowest(80, lambda: scene.change_shows(node, 'small')):.2f} s at most")
        until_cached(node, "small")
    alter.join()
    print(f"That ALTER has the other entity bypassed for {bypassed_within(node, '/small/1', 3):.2f} s")


def full_redis(stack):
    scene, ids = Scene(stack), range(1, 31)
    node = scene.node().start()
    wait_until(lambda: all([node.shop(id).source == "redis" for id in ids]))
    scene.redis.config_set("maxmemory", 1)
    misses = collections.Counter(node.shop(id).status for id in range(31, 61))
    time.sleep(6)
    print(f"A full Redis: {sum(node.shop(id).source == 'redis' for id in ids)} of its {len(ids)} entries are served, "
          f"and misses get {dict(misses)}")


def locked_row(stack):
    scene, others = Scene(stack), collections.Counter()
    node = scene.node().start()
    with scene.sql.connect() as holder, ThreadPoolExecutor(300) as pool:
        holder.cursor().execute("BEGIN")
        holder.cursor().execute("SELECT * FROM tb_shop WHERE id = 1 FOR UPDATE")
        began, locked = now(), []
        for n in range(400):
            time.sleep(max(0, began + n / 50 - now()))
            locked.append(pool.submit(node.put, id=1, sold=n))
            if n % 5 == 0:
                others.update([node.put(id=2, sold=n).status, node.get("/shop/of/type?typeId=1").status])
        locked = collections.Counter(each.result().status for each in locked)
    print(f"50 PUTs a second to a locked row get {dict(locked)}; other writes and lists get {dict(others)}")


def large_rows(scene, count, megabytes):
    scene.sql(f"CREATE TABLE docs (id INT PRIMARY KEY, v LONGTEXT) "
              f"SELECT seq id, REPEAT('x', {megabytes * 1_000_000}) v FROM seq_1_to_{count}")
    return dict(table="docs", columns="*")


def large_pins(stack):
    scene = Scene(stack)
    node = scene.node(docs=dict(large_rows(scene, 200, 1), pin="1-200", hot_ttl="5s"))
    node.start(awaits_keeper=False)  # on a slow machine these rows never leave it idle
    wait_until(lambda: node.metric('rebuilds_total{result="done"}') >= 600, 120)
    print(f"200 pinned rows of 1 MB: the keeper peaks at {peak_megabytes(node.pids('keeper')[0]):.0f} MiB, "
          f"and the breaker opens {node.log.count('Redis is down')} times")


def large_reads(stack):
    scene = Scene(stack)
    node = scene.node(server=dict(workers=2), docs=large_rows(scene, 128, 3))
    node.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (256 << 20,) * 2)).wait_for_health()
    for source in ("MySQL", "Redis"):
        with ThreadPoolExecutor(128) as pool:
            statuses = collections.Counter(pool.map(lambda id: node.get(f"/docs/{id}").status, range(1, 129)))
        print(f"128 rows of 3 MB at once from {source}, under ulimit -d of 256 MiB: {dict(statuses)}, "
              f"a worker peaks at {max(map(peak_megabytes, node.pids('worker'))):.0f} MiB, "
              f"{node.metric('restarts_total'):.0f} restarts, "
              f"and the breaker opens {node.log.count('Redis is down')} times")


def isolation(stack):
    for case in (committed_update, uncommitted_update, waiting_alter, full_redis, locked_row, large_pins, large_reads):
        with stack.scope():
            case(stack)
