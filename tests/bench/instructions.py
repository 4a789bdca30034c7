"""Counts a worker's instructions for each hot read, with and without detection, in callgrind."""

import re
import signal

from servers import BUILD, program


def count(stack, hot_rate, reads):
    node = stack.node(server=dict(workers=1), redis=dict(prefix="y"),
                      shop=dict(pin=1, hot_ttl="1h", hot_rate=hot_rate))
    node.spawn([program("valgrind"), "-q", "--tool=callgrind", "--toggle-collect=worker_run",
                BUILD / "shopcache", "serve", "-c", node.config], lambda: "ready on" in node.log)
    worker, = node.pids("worker")
    connection = node.connect()
    for _ in range(reads):
        assert connection.get("/shop/1").status == 200
    connection.close()
    node.stop(signal.SIGTERM)
    return int(re.search(r"summary: (\d+)", (node.folder / f"callgrind.out.{worker}").read_text())[1])


def instructions(stack):
    """The difference between a long and a short run leaves out the start."""
    on, off = ((count(stack, rate, 21_000) - count(stack, rate, 1000)) / 20_000 for rate in (100, "off"))
    print(f"A hot read takes {on:,.0f} instructions with detection and {off:,.0f} without: {on / off - 1:+.1%}")
