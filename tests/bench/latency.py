"""Single requests, timed: floods and nearby search."""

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


def flood(stack):
    node = stack.node().start()
    seconds = read_each(node.port, 5_000_001, 5_020_000)
    markers = sum(1 for _ in stack.redis.client.scan_iter("cache:shop:50?????", count=10_000))
    print(f"A flood of 20,000 absent ids takes {seconds:.1f} s, one SELECT for each "
          f"{20_000 / node.metric('loads_total'):.0f}, and leaves {markers:,} negative entries")


def nearby(stack):
    node, chance = stack.node().start(), random.Random(1)
    paths = [f"/shop/of/type?typeId={1 + n % 10}&x={120.15 + chance.uniform(-0.15, 0.15)}"
             f"&y={30.33 + chance.uniform(-0.13, 0.13)}" for n in range(300)]
    for kind in ("new", "repeated"):
        print(f"A {kind} nearby search takes {spread([timed(lambda: node.get(path).data) for path in paths])}")
    assert all(len(node.get(path).data) == 5 for path in paths)
