"""What a heavy client costs a light one. With --baseline, beside an earlier release."""

import contextlib
import itertools
import re
import signal
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from time import monotonic as now

from proxy import FROM, MySQLProxy
from scene import Scene
from servers import ROOT
from wrk import Paths, command

QUIET_SECONDS, HEAVY_SECONDS, READS_A_SECOND = 2, 4, 100
ITEMS, GROUP, GROUPS_A_PAGE, LOCKED, ROWS = 980_000, 100, 49, 6, 20_000
DOCS, DOC_BYTES = 200, 38_000

SECTIONS = {"item": dict(table="item", columns="*", relations="notes(id)"),
            "list items": dict(entity="item", by="grp"), "lookup coded": dict(entity="item", by="code"),
            "note": dict(table="note", columns="*"), "list notes": dict(entity="note", by="item_id"),
            "slow": dict(table="slow", columns="*", writable="on"),
            "list ranked": dict(entity="slow", order="v desc"),
            **{name: dict(table=name, columns="*") for name in ("docs", "small", *(f"t{n}" for n in range(LOCKED)))}}
QUERY = {"query search": {"params": "word: text", "from": "item", "order": "id",
                          "sql": "SELECT id FROM item WHERE code LIKE CONCAT('%', :word)"}}

# The light clients. For each, the path of its nth read, and whether the data are right.
CACHED, UNCACHED, OWN_ROWS = "A cached row", "Another table's uncached rows", "That table's uncached rows"
OWN_LISTS, SAME_LISTS, HOT_LIST = "Its uncached lists", "Other uncached keys of the related list", "That list"
STATIC, STATIC_PATH = "A static file, from nginx alone", "assets/json.js"
STATIC_BODY = (ROOT / "nginx/pages" / STATIC_PATH).read_bytes()
LIGHT = {STATIC: (lambda n: "/" + STATIC_PATH, lambda n, body: body == STATIC_BODY),
         CACHED: (lambda n: "/small/1", lambda n, data: data == dict(id=1, v=0)),
         UNCACHED: (lambda n: f"/small/{n}", lambda n, data: data == dict(id=n, v=0)),
         OWN_ROWS: (lambda n: f"/item/{n}", lambda n, data: data["code"] == f"code-{n}"),
         OWN_LISTS: (lambda n: f"/items/{n}", lambda n, data: [row["grp"] for row in data] == [n] * GROUP),
         SAME_LISTS: (lambda n: f"/notes/{ITEMS + n}", lambda n, data: [row["id"] for row in data] == [n]),
         HOT_LIST: (lambda n: "/ranked", lambda n, data: len(data) == 10)}


def paced(rate, seconds, action):
    """The results of `action`, called on a timetable: a slow call does not put off the next, and so hide a stall."""
    with ThreadPoolExecutor(rate * seconds) as pool:
        began, calls = now(), []
        for n in range(rate * seconds):
            time.sleep(max(0, began + n / rate - now()))
            calls.append(pool.submit(action))
        return [call.result() for call in calls]


class Build:
    """A program with a database and a Redis of its own. Each case has a new node, without the module."""

    def __init__(self, stack, program):
        self.stack, self.program, self.scene = stack, program, Scene(stack)
        for name in ("small", *(f"t{n}" for n in range(LOCKED))):
            self.scene.table(name, ROWS)
        self.scene.table("slow")
        self.scene.sql(f"""
            CREATE TABLE docs (id INT PRIMARY KEY, v TEXT)
                SELECT seq id, REPEAT('x', {DOC_BYTES}) v FROM seq_1_to_{DOCS};
            CREATE TABLE item (id INT PRIMARY KEY, grp INT, code VARCHAR(16))
                SELECT seq id, CEIL(seq / {GROUP}) grp, CONCAT('code-', seq) code FROM seq_1_to_{ITEMS};
            CREATE INDEX grp ON item (grp);
            CREATE TABLE note (id INT PRIMARY KEY, item_id INT, KEY (item_id))
                SELECT seq id, {ITEMS} + seq item_id FROM seq_1_to_{ROWS};
            ANALYZE TABLE item, note""")

    def serve(self, **sections):
        self.scene.redis.flushall()
        return self.scene.serve(self.program, shop=None, **SECTIONS, **({} if self.program else QUERY), **sections)

    @contextlib.contextmanager
    def loading(self, node, connections, paths):
        """wrk goes round the paths. It fills in the result at the end."""
        load, heavy = Paths(self.stack, paths).cycle, {}
        with subprocess.Popen(command(node.port, 3600, connections, load), stdout=subprocess.PIPE, text=True) as wrk:
            try:
                time.sleep(0.5)
                yield heavy
            finally:
                wrk.send_signal(signal.SIGINT)
            output = wrk.stdout.read()
        heavy.update(responses=int(re.search(r"(\d+) requests in", output)[1]),
                     refused=sum(map(int, re.findall(r"Non-2xx or 3xx responses: (\d+)", output))))


def measure(node, lights, loading):
    """The cells of each light client's row: quiet, and then while `loading` is in force."""
    numbers = itertools.count(1)

    def read(light):
        (path, is_right), n, began = LIGHT[light], next(numbers), now()
        response = node.get(path(n))
        spent = (now() - began) * 1000
        assert response.status >= 500 or is_right(n, response.body if light == STATIC else response.data), response
        return spent, response.status != 200

    def client(light, seconds):
        times, failures = zip(*paced(READS_A_SECOND, seconds, lambda: read(light)))
        percentiles = statistics.quantiles(times, n=100, method="inclusive")
        return f"{percentiles[49]:,.1f} / {percentiles[98]:,.1f} / {sum(failures)}"

    def clients(seconds):
        with ThreadPoolExecutor(len(lights)) as pool:
            return list(pool.map(client, lights, itertools.repeat(seconds)))

    for light in lights * 5:  # so that the quiet reads do not wait for new connections to MySQL
        read(light)
    quiet = clients(QUIET_SECONDS)
    with loading as heavy:
        beside = clients(HEAVY_SECONDS)
    counts = ", ".join(f"{count:,} {name}" for name, count in heavy.items())
    return {light: [*cells, counts] for light, *cells in zip(lights, quiet, beside)}


def batch(route, ids):
    return route + "?" + "&".join(f"id={id}" for id in ids)


def large_batches(build):
    node, path = build.serve(), batch("/docs", range(1, DOCS + 1))
    assert [len(row["v"]) for row in node.get(path).data] == [DOC_BYTES] * DOCS
    return measure(node, [CACHED, STATIC], build.loading(node, 20, [path]))


def locked_tables(build):
    node, tables = build.serve(), [f"t{n}" for n in range(LOCKED)]
    assert all(node.get(f"/{table}/{ROWS}").data for table in tables)

    @contextlib.contextmanager
    def locking():
        with build.scene.sql.connect() as holder:
            holder.query("LOCK TABLES " + ", ".join(f"{table} WRITE" for table in tables))
            with build.loading(node, 64, (f"/{table}/{id}" for id in range(1, ROWS) for table in tables)) as heavy:
                yield heavy

    return measure(node, [UNCACHED], locking())


def flood(build, route):
    """Each value is new, has one row, and takes a scan of the table."""
    node = build.serve()
    assert str(ITEMS) in str(node.get(route.format(ITEMS)).data)
    paths = map(route.format, range(ITEMS - 1, ITEMS - 200_000, -1))
    return measure(node, [OWN_ROWS, OWN_LISTS], build.loading(node, 64, paths))


def wide_pages(build):
    """The related lists are empty, which keeps a page within the limit of 5,000 rows."""
    node = build.serve()
    checked, *pages = (batch("/items", range(first, first + GROUPS_A_PAGE)) + "&include=notes"
                       for first in range(1, ITEMS // GROUP + 1, GROUPS_A_PAGE))
    rows = measure(node, [SAME_LISTS, UNCACHED], build.loading(node, 1, pages))
    assert [row["notes"] for group in node.get(checked).data for row in group] == [[]] * GROUP * GROUPS_A_PAGE
    assert node.get(pages[-1].partition("&")[0]).source == "loaded", "wrk ran out of uncached pages"
    return rows


def slow_list(build, rate):
    """A proxy holds back the reply to each of the list's SELECTs, and counts those that it holds at once."""
    proxy, held, counts = MySQLProxy(build.stack.mysql.port), set(), []
    build.stack.callback(proxy.close)

    def hold(rule, link, data):
        held.add(link)
        counts.append(len(held))
        rule.released.wait(0.2)
        held.discard(link)

    proxy.add_rule(FROM + " `slow`.*ORDER BY", float("inf"), hold)
    node, values = build.serve(mysql=dict(address=f"127.0.0.1:{proxy.port}")), itertools.count(1)

    @contextlib.contextmanager
    def writing():
        with build.loading(node, 20, ["/ranked"]) as heavy, ThreadPoolExecutor(1) as pool:
            statuses = pool.submit(paced, rate, HEAVY_SECONDS,
                                   lambda: node.request("PUT", "/slow", dict(id=1, v=next(values))).status)
            yield heavy
        heavy.update({"failed writes": sum(status != 200 for status in statuses.result()),
                      "SELECTs at once": max(counts)})

    return measure(node, [HOT_LIST, UNCACHED], writing())


CASES = {f"20 clients on a batch of {DOCS * DOC_BYTES / 1e6} MB": large_batches,
         f"Readers of {LOCKED} write-locked tables": locked_tables,
         "A flood on a lookup with no index": lambda build: flood(build, "/coded/code-{}"),
         # 0.2.0 has no [query].
         "A flood on a query with a free parameter": lambda build: {} if build.program else flood(build, "/search/{}"),
         f"Pages with {GROUP * GROUPS_A_PAGE:,} uncached related lists": wide_pages,
         "A hot list of 200 ms, 10 writes a second": lambda build: slow_list(build, 10),
         "A hot list of 200 ms, 50 writes a second": lambda build: slow_list(build, 50)}


def neighbours(stack):
    baseline = stack.options.baseline
    builds = [Build(stack, program) for program in ([None, baseline] if baseline else [None])]
    columns = [cell for first in ("Quiet", "The baseline, quiet")[:len(builds)]
               for cell in (first, "Beside it", "The heavy client")]
    print(f"\nA light client makes {READS_A_SECOND * QUIET_SECONDS} reads quiet, and {READS_A_SECOND * HEAVY_SECONDS} "
          "beside the heavy one. Its cells are median, ms / p99, ms / failures.\n"
          f"\n| Heavy client | Light client | {' | '.join(columns)} |\n|---|---|{'--:|' * len(columns)}")
    for title, case in CASES.items():
        results = []
        for build in builds:
            with stack.scope():
                results.append(case(build))
        for light in results[0]:
            cells = [cell for rows in results for cell in rows.get(light, [""] * 3)]
            print(f"| {title} | {light} | {' | '.join(cells)} |")
    print()
