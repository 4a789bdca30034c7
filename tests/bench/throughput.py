"""The workloads that wrk measures."""

import contextlib
import re
import signal
import statistics
import subprocess
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peers
from chart import draw
from proxy import MySQLProxy
from stale import CHECKED_READS, count_stale
from wrk import Entrant, check_shops, compare, measure, read_each, versus, zipf

SHOPS, MANY_SHOPS = 100_000, 1_000_000
RETURN, MODULE, WORKERS = "nginx `return`", "shopcache + module", "shopcache"
CEILING, LUA_REDIS, DICTIONARY = "FastCGI ceiling", "Lua + Redis", "Lua shared dictionary"
WRITE_SHARE, BARE = 0.01, "nginx `return` beside bare UPDATEs"


def constant(stack, node, load=()):
    response = node.shop(1)
    return Entrant(peers.nginx_return(stack, response), load, body=response.json)


def without_routes(stack):
    """The module in a location as bare as that of `return`, which shows what routes.conf costs."""
    node = stack.node(module=True)
    node.nginx.edit("shopcache/site.conf", "include shopcache/routes.conf;",
                    "location / { include shopcache/pass.conf; }")
    return {"shopcache + module, bare": node.start().port}


def hot(stack):
    node = stack.node().start()
    peers.copy_entries(stack, node, 1)
    entrants = {RETURN: constant(stack, node), **{name: Entrant(port) for name, port in {
        **without_routes(stack),
        MODULE: stack.node(module=True).start().port,
        **peers.caches(stack, node, 1),
        CEILING: peers.ceiling(stack, node, node.connect().get("/shop/1")),
        WORKERS: node.port,
        LUA_REDIS: peers.lua_redis(stack),
        **({"php-fpm + Redis": peers.php(stack)} if stack.options.peers else {})}.items()}}
    runs = compare(stack, "One hot id", entrants)
    print_ratios(runs)
    if stack.options.chart:
        stack.options.chart.write_text(draw({name: statistics.median(run.rate for run in runs[name]) for name in runs}))
    if stack.options.peers:
        compare(stack, "1,000 connections",
                {name: entrants[name] for name in (RETURN, MODULE, DICTIONARY, WORKERS)}, 1000)


def print_ratios(runs):
    for name, other in ((MODULE, DICTIONARY), (WORKERS, CEILING), (WORKERS, LUA_REDIS), (CEILING, LUA_REDIS)):
        versus(runs, name, other)


def warmed(ports, load):
    for port in ports.values():
        read_each(port, 1, SHOPS)
    return {name: Entrant(port, load) for name, port in ports.items()}


def skewed(stack):
    node, load = stack.node().start(), zipf(SHOPS)
    response = node.connect().get("/shop/1")
    entrants = warmed({**without_routes(stack), MODULE: stack.node(module=True).start().port,
                       **peers.caches(stack, node, 3600), WORKERS: node.port}, load)
    peers.copy_entries(stack, node, SHOPS)
    print_ratios(compare(stack, f"Zipf over {SHOPS:,}", {
        RETURN: constant(stack, node, load), **entrants,
        CEILING: Entrant(peers.ceiling(stack, node, response), load, body=response.json),
        LUA_REDIS: Entrant(peers.lua_redis(stack), load)}))


class BareWriter:
    """The least that the writes can cost: a paced loop inside the server, on a copy of the shops without triggers.
    It draws ids as load.lua does, and each UPDATE commits."""

    def __init__(self, stack):
        self.stack, self.rates = stack, []
        stack.sql(f"""CREATE TABLE bare LIKE tb_shop; INSERT INTO bare SELECT * FROM tb_shop WHERE id <= {SHOPS};
            CREATE PROCEDURE write_bare(rate DOUBLE, seconds DOUBLE) BEGIN
                DECLARE began DOUBLE DEFAULT UNIX_TIMESTAMP(SYSDATE(6));
                DECLARE euler DOUBLE DEFAULT 0.5772156649;
                DECLARE writes, shop INT DEFAULT 0;
                WHILE UNIX_TIMESTAMP(SYSDATE(6)) < began + seconds DO
                    SET shop = GREATEST(1, CEIL(EXP(RAND() * (LN({SHOPS} + 0.5) + euler) - euler) - 0.5));
                    UPDATE bare SET sold = 1 + FLOOR(RAND() * 1e6) WHERE id = shop;
                    SET writes = writes + 1;
                    DO SLEEP(GREATEST(0, began + writes / rate - UNIX_TIMESTAMP(SYSDATE(6))));
                END WHILE;
                SELECT writes / (UNIX_TIMESTAMP(SYSDATE(6)) - began);
            END""")
        stack.callback(stack.sql, "DROP TABLE bare; DROP PROCEDURE write_bare")

    @contextlib.contextmanager
    def writing(self, rate):
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(self.stack.sql.value, "CALL write_bare(%s, %s)", rate, self.stack.options.seconds)
            yield
        self.rates.append(call.result())


def written(stack):
    """One node is behind them all, since a second would also follow each write."""
    node, load = stack.node(module=True).start(), zipf(SHOPS, WRITE_SHARE)
    plain = types.SimpleNamespace(socket=node.socket, port=peers.nginx(stack, node.socket))
    entrants = warmed({MODULE: node.port, **peers.caches(stack, plain, 1), WORKERS: plain.port}, load)
    bare, returned, rates = BareWriter(stack), constant(stack, node, load), []

    @contextlib.contextmanager
    def refilled():
        """So that no run pays for the writes of the one before."""
        yield
        node.catch_up()
        read_each(node.port, 1, SHOPS)

    @contextlib.contextmanager
    def counted():
        with refilled():
            before, began = node.metric("writes_total"), time.monotonic()
            yield
            seconds = time.monotonic() - began
            rates.append((node.metric("writes_total") - before) / seconds)

    runs = compare(stack, f"With {WRITE_SHARE:.0%} writes", {
        RETURN: returned, MODULE: entrants[MODULE]._replace(during=counted),
        BARE: returned._replace(during=lambda: bare.writing(rates[-1])),
        **{name: each._replace(during=refilled) for name, each in entrants.items() if name != MODULE}})
    versus(runs, MODULE, BARE)
    print(f"Writes a second: {statistics.median(rates[1:]):,.0f} with the module, "
          f"and {statistics.median(bare.rates[1:]):,.0f} bare")
    for name, entrant in entrants.items():
        print(f"{name}: {count_stale(entrant, SHOPS):,} stale of {CHECKED_READS:,} reads")


def many(stack):
    node, load = stack.node(module=True, local=dict(size="640M")).start(), zipf(MANY_SHOPS)
    read_each(node.port, 1, MANY_SHOPS)
    json = sum(len(row) for rows in peers.cached_rows(stack, node, MANY_SHOPS) for row in rows.values()) / (1 << 20)
    sample = range(1, MANY_SHOPS + 1, 1009)
    compare(stack, f"Zipf over {MANY_SHOPS:,}", {
        RETURN: constant(stack, node, load),
        MODULE: Entrant(node.port, load, check=lambda port: check_shops(stack.sql, port, (1, 59, 4321, MANY_SHOPS)))})
    pss = megabytes(node.process.pid, node.nginx.process.pid)
    held = sum(node.shop(id).detail == "nginx" for id in sample) / len(sample)
    print(f"shopcache and nginx have {pss:,.0f} MiB of PSS: {pss / json:.2f} times the rows' {json:,.0f} MiB of JSON. "
          f"The module has {held:.1%} of {len(sample):,} evenly spaced ids")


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
