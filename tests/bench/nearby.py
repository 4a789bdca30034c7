"""Times the first page of a nearby search over 1,000,000 shops in a 30 km square."""

import random
import statistics
import time


def run(stack):
    node, chance = stack.node().start(), random.Random(1)
    places = [(120.15 + chance.uniform(-0.15, 0.15), 30.33 + chance.uniform(-0.13, 0.13)) for _ in range(300)]
    for _ in ("cold", "warm"):
        times = []
        for n, (x, y) in enumerate(places):
            began = time.perf_counter()
            assert len(node.get(f"/shop/of/type?typeId={1 + n % 10}&x={x}&y={y}").data) == 5
            times.append((time.perf_counter() - began) * 1000)
    node.close()
    print(f"A nearby search takes {statistics.median(times):.1f} ms, and {max(times):.1f} ms at most")
