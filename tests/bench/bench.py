"""Measures shopcache and its peers side by side. docs/performance.md has the method."""

import argparse
import resource
import sys
from pathlib import Path

import cold
import latency
import throughput
from composed import home, page
from entities import entities
from feeds import feeds
from instructions import instructions
from isolation import isolation
from lists import lists
from neighbours import neighbours
from queries import queries
from recovery import flushes, recovery
from stack import Stack

WORKLOADS = {workload.__name__: workload for workload in (
    throughput.hot, throughput.expiring, throughput.frozen, throughput.skewed, throughput.written, throughput.many,
    cold.fill, cold.misses, neighbours, throughput.memory, feeds, latency.flood, latency.nearby, page, home, queries,
    lists, instructions, recovery, flushes, isolation, entities)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="of: " + ", ".join(WORKLOADS))
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--seconds", type=int, default=1)
    parser.add_argument("--workers", type=int, help="shopcache's, if not its default")
    parser.add_argument("--nginx-workers", type=int, default=2)
    parser.add_argument("--no-peers", dest="peers", action="store_false",
                        help="in hot, skewed and written, leave out the other caches, php-fpm and 1,000 connections")
    parser.add_argument("--chart", type=Path, help="write the hot id's chart to this SVG file")
    parser.add_argument("--baseline", type=Path,
                        help="the program of an earlier release, for fill, neighbours, feeds and lists")
    options = parser.parse_args()
    chosen = options.workloads or list(WORKLOADS)
    if unknown := set(chosen) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    stack = Stack(options)
    with stack.scope():
        stack.start_backends()
        needs = dict.fromkeys(("many", "nearby", "home"), throughput.MANY_SHOPS) | dict(misses=cold.shops_for(options))
        stack.sql.add_shops(max(throughput.SHOPS, *(needs.get(name, 0) for name in chosen)))
        for name in chosen:
            stack.redis.client.flushall()  # An earlier workload's entries could expire in the middle of this one.
            with stack.scope():
                WORKLOADS[name](stack)


if __name__ == "__main__":
    main()
