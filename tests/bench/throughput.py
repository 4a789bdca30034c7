"""The workloads that wrk measures."""

import contextlib
import re
import signal
import statistics
import subprocess
import threading
import types
from pathlib import Path

import peers
from chart import draw
from proxy import MySQLProxy
from stale import CHECKED_READS, count_stale
from wrk import Entrant, compare, measure, read_each, versus, zipf

SHOPS, MANY_SHOPS = 100_000, 1_000_000
RETURN, MODULE, WORKERS = "nginx `return`", "shopcache + module", "shopcache"

# Room for every one of SHOPS.
LONG_LIVED = dict(local=dict(max_age="1h", size="128M"))


def fill(stack):
    node = stack.node(shop=dict(hot_rate="off")).start()
    seconds = read_each(node.port, 1, SHOPS)
    print(f"Filling {SHOPS:,} cold ids takes {seconds:.1f} s and {node.metric('loads_total'):,.0f} SELECTs")
    peers.copy_entries(stack, SHOPS)


def constant(stack, node, load=()):
    response = node.shop(1)
    return Entrant(peers.nginx_return(stack, response), load, body=response.json)


def hot(stack):
    node = stack.node().start()
    node.shop(1)
    entrants = {RETURN: constant(stack, node), **{name: Entrant(port) for name, port in {
        MODULE: stack.node(module=True).start().port,
        **peers.caches(stack, node, 1),
        "FastCGI ceiling": peers.ceiling(stack, node.connect().get("/shop/1")),
        WORKERS: node.port,
        "shopcache, local cache off": stack.node(local=dict(size=0)).start().port,
        "Lua + Redis": peers.lua_redis(stack),
        "php-fpm + Redis": peers.php(stack)}.items()}}
    runs = compare(stack, "One hot id", entrants)
    for name, other in ((MODULE, "Lua shared dictionary"), (WORKERS, "FastCGI ceiling"), (WORKERS, "Lua + Redis")):
        versus(runs, name, other)
    if stack.options.chart:
        stack.options.chart.write_text(draw({name: statistics.median(run.rate for run in runs[name]) for name in runs}))
    compare(stack, "1,000 connections",
            {name: entrants[name] for name in (RETURN, MODULE, "Lua shared dictionary", WORKERS)}, 1000)


def warmed(ports, load, shops=SHOPS):
    for port in ports.values():
        read_each(port, 1, shops)
    return {name: Entrant(port, load) for name, port in ports.items()}


def skewed(stack):
    node, load = stack.node(**LONG_LIVED).start(), zipf(SHOPS)
    response = node.connect().get("/shop/1")
    runs = compare(stack, "Zipf over 100,000", {RETURN: constant(stack, node, load), **warmed({
        MODULE: stack.node(module=True, **LONG_LIVED).start().port,
        "shopcache + module, `max_age = 1s`": stack.node(module=True).start().port,
        **peers.caches(stack, node, 3600),
        WORKERS: node.port,
        "Lua + Redis": peers.lua_redis(stack)}, load),
        "FastCGI ceiling": Entrant(peers.ceiling(stack, response), load, body=response.json)})
    for name, other in ((MODULE, "Lua shared dictionary"), (WORKERS, "Lua + Redis"),
                        ("FastCGI ceiling", "Lua + Redis")):
        versus(runs, name, other)


def written(stack):
    """One node is behind them all, since a second would also follow each write."""
    node, load = stack.node(module=True, **LONG_LIVED).start(), zipf(SHOPS, 0.01)
    plain = types.SimpleNamespace(socket=node.socket, port=peers.nginx(stack, node.socket))
    entrants = warmed({MODULE: node.port, **peers.caches(stack, plain, 1), WORKERS: plain.port}, load)

    @contextlib.contextmanager
    def refilled():
        """So that no run pays for the writes of the one before."""
        yield
        node.catch_up()
        read_each(node.port, 1, SHOPS)

    compare(stack, "With 1% writes", {RETURN: constant(stack, node, load),
                                      **{name: each._replace(during=refilled) for name, each in entrants.items()}})
    for name, entrant in entrants.items():
        print(f"{name}: {count_stale(entrant, SHOPS):,} stale of {CHECKED_READS:,} reads")


def many(stack):
    entrants, nodes = {}, {}
    for module in (True, False):
        for shops, size in ((SHOPS, "128M"), (MANY_SHOPS, "1G"), (MANY_SHOPS, "128M")):
            name = f"{shops:,} ids in {size}" + " without the module" * (not module)
            nodes[name] = stack.node(module=module, local=dict(max_age="1h", size=size)).start()
            entrants |= warmed({name: nodes[name].port}, zipf(shops), shops)
    compare(stack, "Zipf", {RETURN: constant(stack, nodes[name], zipf(SHOPS)), **entrants})
    for name, node in nodes.items():
        print(f"{name}: shopcache and nginx have {megabytes(node.process.pid, node.nginx.process.pid):.0f} MiB of PSS")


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
        compare(stack, "One hot id", {"steady": Entrant(stack.node().start().port),
                                      "expiring each second": Entrant(node.port)})
    finally:
        is_over.set()
        watcher.join()
    stale = node.metric('reads_total{source="stale"}')
    print(f"{proxy.selects} SELECTs for {len(expiries - {None})} entries, and {stale:.0f} stale responses")


def frozen(stack):
    node = stack.node().start()

    @contextlib.contextmanager
    def freeze():
        stack.redis.process.send_signal(signal.SIGSTOP)
        yield
        stack.redis.process.send_signal(signal.SIGCONT)
        node.wait_for_health()

    compare(stack, "One hot id", {"healthy": Entrant(node.port),
                                  "Redis frozen": Entrant(node.port, (), freeze)})


def family(*masters):
    children = subprocess.check_output(["pgrep", "-P", ",".join(map(str, masters))], text=True)
    return [*masters, *map(int, children.split())]


def megabytes(*masters):
    return sum(int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])
               for pid in family(*masters)) / 1024


def pss_beside_caches(pid):
    mappings = re.findall(r"(?ms)^Size: +(\d+) kB.*?^Pss: +(\d+) kB", Path(f"/proc/{pid}/smaps").read_text())
    return sum(int(pss) for size, pss in mappings if not 64 << 10 <= int(size) < 66 << 10) / 1024


def memory(stack):
    for module in (False, True):
        with stack.scope():
            node = stack.node(module=module).start()
            served, mark = 0, 1e6
            while served < 10e6:
                served += measure(Entrant(node.port, zipf(SHOPS, 0.001)), 5).requests
                if served >= mark:
                    mark = 10e6
                    worker, nginx = (max(map(pss_beside_caches, pids))
                                     for pids in (node.pids("worker"), family(node.nginx.process.pid)))
                    print(f"{MODULE if module else WORKERS}: after {served / 1e6:.1f} million requests a worker has "
                          f"{worker:.1f} MiB of PSS, and one of nginx's {nginx:.1f} MiB")
