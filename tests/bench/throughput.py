"""The workloads that wrk measures."""

import contextlib
import re
import signal
import statistics
import threading
from pathlib import Path

import peers
from chart import draw
from proxy import MySQLProxy
from wrk import Entrant, compare, measure, read_each, zipf

SHOPS, MANY_SHOPS = 100_000, 1_000_000


def versus(runs, name, other, target, figure="rate"):
    """The median of each round's ratio, because the machine's speed drifts between rounds."""
    ratio = statistics.median(getattr(a, figure) / getattr(b, figure) for a, b in zip(runs[name], runs[other]))
    is_met = ratio >= target if figure == "rate" else ratio <= target
    print(f"{figure} of {name} / {other}: {ratio:.2f}, for a target of {target}: {'met' if is_met else 'MISSED'}")


def fill(stack):
    node = stack.node(shop=dict(hot_rate="off")).start()
    seconds = read_each(node.nginx.port, 1, SHOPS)
    print(f"Filling {SHOPS:,} cold ids takes {seconds:.1f} s and {node.metric('loads_total'):,.0f} SELECTs")
    peers.copy_entries(stack, SHOPS)


def hot(stack):
    node, cached = stack.node().start(), stack.node()
    cached.nginx.use_microcache()
    node.shop(1)
    answer = node.connect().get("/shop/1")
    entrants = {name: Entrant(port) for name, port in {
        "nginx `return`": peers.nginx_return(stack, answer),
        "FastCGI ceiling": peers.ceiling(stack, answer),
        "shopcache": node.nginx.port,
        "shopcache, local cache off": stack.node(local=dict(size=0)).start().nginx.port,
        "shopcache + micro-cache": cached.start().nginx.port,
        "Lua + Redis": peers.lua(stack),
        "Lua + shared dictionary": peers.lua(stack, uses_dictionary=True),
        "php-fpm + Redis": peers.php(stack),
        "Varnish": peers.varnish(stack, node.nginx.port)}.items()}
    runs = compare(stack, "One hot id", entrants)
    for other, target in (("FastCGI ceiling", 0.92), ("Lua + Redis", 1.5), ("php-fpm + Redis", 7)):
        versus(runs, "shopcache", other, target)
    versus(runs, "shopcache, local cache off", "Lua + Redis", 1.15)
    versus(runs, "shopcache + micro-cache", "Varnish", 1.3)
    if stack.options.chart:
        stack.options.chart.write_text(draw({name: statistics.median(run.rate for run in runs[name]) for name in runs}))
    compare(stack, "1,000 connections",
            {name: entrants[name] for name in ("FastCGI ceiling", "shopcache", "Lua + Redis")}, 1000)


def skewed(stack):
    port = stack.node().start().nginx.port

    @contextlib.contextmanager
    def refilled():
        """So that the read-only runs do not pay for the writes."""
        yield
        stack.sql.wait_for_feed()
        read_each(port, 1, SHOPS)

    runs = compare(stack, "Zipf over 100,000", {
        "shopcache": Entrant(port, zipf(SHOPS)), "Lua + Redis": Entrant(peers.lua(stack), zipf(SHOPS)),
        "shopcache, 1% writes": Entrant(port, zipf(SHOPS, 0.01), refilled)})
    versus(runs, "shopcache", "Lua + Redis", 1.3)
    versus(runs, "shopcache, 1% writes", "shopcache", 0.8)


def many(stack):
    port = stack.node().start().nginx.port
    read_each(port, 1, MANY_SHOPS)
    runs = compare(stack, "shopcache, Zipf over",
                   {f"{shops:,}": Entrant(port, zipf(shops)) for shops in (SHOPS, MANY_SHOPS)})
    versus(runs, "1,000,000", "100,000", 0.85)


def expiring(stack):
    proxy = MySQLProxy(stack.mysql.port)
    stack.callback(proxy.close)
    proxy.slow(proxy.SELECT, 0.2)
    # A prefix of its own, so that the other node does not refresh it.
    node = stack.node(proxy.port, redis=dict(prefix="x"), shop=dict(pin=1, hot_ttl="1s", audit_every="off")).start()
    expiries, is_over = set(), threading.Event()

    def watch():
        while not is_over.wait(0.1):
            expiries.add(stack.redis.client.get("xcache:shop:hot:1"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        runs = compare(stack, "One hot id", {"steady": Entrant(stack.node().start().nginx.port),
                                             "expiring each second": Entrant(node.nginx.port)})
    finally:
        is_over.set()
        watcher.join()
    versus(runs, "expiring each second", "steady", 1.2, "p99")
    stale = node.metric('reads_total{source="stale"}')
    print(f"{proxy.selects} SELECTs for {len(expiries - {None})} entries, and {stale:.0f} stale answers")


def frozen(stack):
    node = stack.node().start()

    @contextlib.contextmanager
    def freeze():
        stack.redis.process.send_signal(signal.SIGSTOP)
        yield
        stack.redis.process.send_signal(signal.SIGCONT)
        node.wait_for_health()

    runs = compare(stack, "One hot id", {"healthy": Entrant(node.nginx.port),
                                         "Redis frozen": Entrant(node.nginx.port, (), freeze)})
    versus(runs, "Redis frozen", "healthy", 0.8)


def pss_beside_local_cache(pid):
    mappings = re.findall(r"(?ms)^Size: +(\d+) kB.*?^Pss: +(\d+) kB", Path(f"/proc/{pid}/smaps").read_text())
    return sum(int(pss) for size, pss in mappings if int(size) != 64 << 10) / 1024


def memory(stack):
    node = stack.node().start()
    served, mark = 0, 1e6
    while served < 10e6:
        served += measure(Entrant(node.nginx.port, zipf(SHOPS, 0.001)), 5).requests
        if served >= mark:
            mark = min(mark + 3e6, 10e6)
            print(f"After {served / 1e6:.1f} million requests a worker has "
                  f"{max(map(pss_beside_local_cache, node.pids('worker'))):.1f} MiB of PSS")
