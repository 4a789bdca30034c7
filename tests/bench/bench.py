"""Measures shopcache and its peers side by side. docs/performance.md has the method."""

import argparse
import resource
import sys
from pathlib import Path

import latency
import throughput
from composed import home, page
from entities import entities
from feeds import feeds
from instructions import instructions
from isolation import isolation
from lists import lists
from queries import queries
from recovery import flushes, recovery
from stack import Stack

WORKLOADS = {workload.__name__: workload for workload in (
    throughput.hot, throughput.expiring, throughput.frozen, throughput.skewed, throughput.written, throughput.many,
    throughput.memory, feeds, latency.flood, latency.nearby, page, home, queries, lists, instructions, recovery,
    flushes, isolation, entities)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="of: " + ", ".join(WORKLOADS))
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--seconds", type=int, default=1)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--nginx-workers", type=int, default=2)
    parser.add_argument("--chart", type=Path, help="write the hot id's chart to this SVG file")
    parser.add_argument("--baseline", type=Path, help="the program of an earlier release, for feeds and lists")
    options = parser.parse_args()
    chosen = options.workloads or list(WORKLOADS)
    if unknown := set(chosen) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    stack = Stack(options)
    with stack.scope():
        stack.start_backends()
        stack.sql.add_shops(throughput.MANY_SHOPS if {"many", "nearby", "home"} & set(chosen) else throughput.SHOPS)
        for workload in [throughput.fill, *map(WORKLOADS.get, chosen)]:
            with stack.scope():
                workload(stack)


if __name__ == "__main__":
    main()
