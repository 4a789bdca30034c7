"""Runs of wrk, alternated between contenders."""

import collections
import contextlib
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from client import TOKEN, Pending
from servers import program

SCRIPT = Path(__file__).with_name("load.lua")
UNITS = {"us": 1e-3, "ms": 1, "s": 1e3}

# `cpu` is microseconds for each request, in everything but wrk.
Run = collections.namedtuple("Run", "rate p99 cpu requests")

# `during` makes a context that is in force for each of its runs. With a `body`, that is what `path` has to return.
# With a `check`, that is called with the port after each run, and judges the responses itself.
Entrant = collections.namedtuple("Entrant", "port load during path body check",
                                 defaults=[(), contextlib.nullcontext, "/shop/1", None, None])


def zipf(shops, write_share=0):
    return ("zipf", shops, write_share, TOKEN)


class Paths:
    """Loads that ask for these paths in place of shops."""

    def __init__(self, stack, paths):
        self.all, self.file = list(paths), stack.folder("paths")
        self.file.write_text("\n".join(self.all))
        self.zipf = (*zipf(len(self.all)), self.file)
        self.cycle = ("cycle", 1, len(self.all), self.file)

    def read_each(self, port):
        return read_each(port, 1, len(self.all), self.file)


def command(port, seconds, connections, load, path="/shop/1"):
    return list(map(str, [program("wrk"), "-t1", f"-c{connections}", f"-d{seconds}s", "--latency",
                          *(["-s", SCRIPT] if load else []), f"http://127.0.0.1:{port}{path}", *load]))


def busy_seconds():
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK") - sum(os.times()[2:4])


def measure(entrant, seconds, connections=64):
    with entrant.during():
        busy = busy_seconds()
        output = subprocess.check_output(command(entrant.port, seconds, connections, entrant.load, entrant.path),
                                         text=True)
        busy = busy_seconds() - busy
    assert "Non-2xx" not in output and "Socket errors" not in output, output
    requests = int(re.search(r"(\d+) requests in", output)[1])
    p99, unit = re.search(r"99%\s+([\d.]+)(\w+)", output).groups()
    return Run(float(re.search(r"Requests/sec:\s*(\S+)", output)[1]), float(p99) * UNITS[unit],
               busy / requests * 1e6, requests)


def read_each(port, first, last, *file):
    """Returns how many seconds it took."""
    began = time.monotonic()
    subprocess.run(command(port, 3600, 64, ("each", first, last, *file)), check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def check_answers(stack, entrant):
    if entrant.check:
        entrant.check(entrant.port)
        return
    if entrant.body:
        assert Pending(entrant.port, "GET", entrant.path).result().json == entrant.body
        return
    check_shops(stack.sql, entrant.port, (1, 2, 59, 4321, 99_999) if entrant.load else (1,))


def check_shops(sql, port, ids):
    for id in ids:
        shop = Pending(port, "GET", f"/shop/{id}").result().data
        row, = sql("SELECT id, name, x FROM tb_shop WHERE id = %s", id)
        assert (shop["id"], shop["name"], shop["x"]) == row


def take_turns(names, rounds, turn):
    """Each name's results of `turn`, after a round that is not counted. Each round starts one name further on."""
    results, order = {name: [] for name in names}, collections.deque(names)
    for _ in range(rounds + 1):
        for name in order:
            results[name].append(turn(name))
        order.rotate(-1)
    return {name: each[1:] for name, each in results.items()}


def compare(stack, title, entrants, connections=64):
    """Prints a table, and returns each entrant's runs. A share is of the first entrant's rate in the same round,
    because the machine's speed drifts."""
    def turn(name):
        run = measure(entrants[name], stack.options.seconds, connections)
        check_answers(stack, entrants[name])
        return run

    runs = take_turns(entrants, stack.options.runs, turn)
    print(f"\n| {title} | Share | Quartiles | Requests/s | p99, ms | CPU, µs |\n|---|--:|--:|--:|--:|--:|")
    for name, each in runs.items():
        median = Run(*map(statistics.median, zip(*each)))
        low, share, high = shares(runs, name, next(iter(runs)))
        print(f"| {name} | {share:.2f} | {f'{low:.2f} to {high:.2f}' * (low != high)} | {round_off(median.rate)} "
              f"| {median.p99:.1f} | {median.cpu:.1f} |")
    print()
    return runs


def shares(runs, name, other):
    """The quartiles of each round's ratio."""
    return statistics.quantiles([a.rate / b.rate for a, b in zip(runs[name], runs[other])], method="inclusive")


def versus(runs, name, other):
    if other not in runs:
        return
    low, ratio, high = shares(runs, name, other)
    print(f"{name} / {other}: {ratio:.2f} ({low:.2f} to {high:.2f})")


def round_off(rate):
    return f"{round(rate, -2):,.0f}"
