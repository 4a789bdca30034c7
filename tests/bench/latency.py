"""Single requests, timed: the change feed, triggers, floods and nearby search."""

import random
import statistics
import time

from wrk import read_each


def timed(action):
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def spread(times):
    return f"{statistics.median(times):.1f} ms, and {max(times):.1f} ms at most"


def triggers(stack):
    """Without triggers first, so this runs before anything has migrated."""
    def update():
        return statistics.median(timed(lambda: stack.sql("UPDATE tb_shop SET sold = sold + 1 WHERE id <= 100000"))
                                 for _ in range(3)) / 1000

    before, node = update(), stack.node()
    print(f"An UPDATE of 100,000 rows takes {before:.2f} s, and {update():.2f} s with the triggers")
    node.run("migrate", "--remove")


def freshness(stack):
    node, chance, times = stack.node().start(), random.Random(1), []
    connection, name = node.connect(), node.shop(7).name

    def wait_for(new):
        while connection.get("/shop/7").name != new:
            time.sleep(0.001)

    for new in [*map(str, range(99)), name]:
        time.sleep(chance.uniform(0, 0.05))
        stack.sql.rename(7, new)
        times.append(timed(lambda: wait_for(new)))
    print(f"A plain SQL change shows after {spread(times)}")


def flood(stack):
    node = stack.node().start()
    seconds = read_each(node.nginx.port, 5_000_001, 5_020_000)
    markers = sum(1 for _ in stack.redis.client.scan_iter("cache:shop:50?????", count=10_000))
    print(f"A flood of 20,000 absent ids takes {seconds:.1f} s, one SELECT for each "
          f"{20_000 / node.metric('loads_total'):.0f}, and leaves {markers:,} null markers")


def nearby(stack):
    node, chance = stack.node().start(), random.Random(1)
    paths = [f"/shop/of/type?typeId={1 + n % 10}&x={120.15 + chance.uniform(-0.15, 0.15)}"
             f"&y={30.33 + chance.uniform(-0.13, 0.13)}" for n in range(300)]
    assert all(len(node.get(path).data) == 5 for path in paths)
    print(f"A repeated nearby search takes {spread([timed(lambda: node.get(path).data) for path in paths])}")
