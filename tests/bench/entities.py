"""What a file with many entities costs."""

import statistics
import time
from time import monotonic as now

from scene import Scene, cpu_seconds, peak_megabytes, until_cached
from servers import FEEDS


def with_entities(stack, count, feed):
    scene = Scene(stack, feed=feed)
    tables = scene.tables(count)
    for name in tables:
        scene.sql(f"ALTER TABLE {name} " + ", ".join(f"ADD column_{n} VARCHAR(40)" for n in range(13)))
    began = now()
    node = scene.node(shop=None, **tables)
    migrated = now()
    node.run("check")
    print(f"{count:,} entities with {feed}: migrate takes {migrated - began:.1f} s, "
          f"and check {now() - migrated:.1f} s")

    node.allow_log("max_lag")
    began = now()
    until_cached(node.start(), f"t{count - 1}")
    print(f"  From the start until the last is cached: {now() - began:.1f} s")
    until_cached(node, *tables)
    pids = dict(keeper=node.pids("keeper")[0], MySQL=scene.sql.server.process.pid, Redis=scene.server.process.pid)
    time.sleep(12)  # Until the audits have begun.
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    scene.redis.config_resetstat()
    time.sleep(20)
    commands = sum(stats["calls"] for stats in scene.redis.info("commandstats").values())
    print("  Idle, of a core:", *(f"{name} {(cpu_seconds(pid) - before[name]) / 20:.1%}" for name, pid in pids.items()),
          f"and {commands / 20:.0f} Redis commands a second")

    delays = []
    for n in range(40):
        time.sleep(0.037 * (n % 7))
        delays.append(scene.change_shows(node, f"t{n * count // 40}"))
    print(f"  A change shows in {statistics.median(delays):.2f} s; {max(delays):.2f} s at most. "
          f"The keeper peaks at {peak_megabytes(pids['keeper']):.0f} MiB")


def entities(stack):
    for feed in FEEDS:
        for count in (1, 1000):
            with stack.scope():
                with_entities(stack, count, feed)
