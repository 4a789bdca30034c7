"""A list from a worker's local copy, from Redis and from MySQL. With --baseline, beside an earlier release's."""

import statistics

from client import Pending
from scene import Scene
from wrk import Entrant, Paths, measure

ROWS_A_LIST, WARM_LISTS, COLD_LISTS, COLD_ROUNDS = 10, 1000, 3000, 9
LISTS = WARM_LISTS + COLD_LISTS * (COLD_ROUNDS + 1)
ROUTES = {"an integer": "/skus/{}", "text": "/tagged/tag-{}"}
SECTIONS = {"sku": dict(table="sku", columns="product_id, tag, price"),
            "list skus": dict(entity="sku", by="product_id", order="price desc"),
            "list tagged": dict(entity="sku", by="tag", order="price desc")}


class Build:
    """A program with a database and a Redis of its own, one node that keeps local copies and one that keeps none."""

    def __init__(self, stack, program):
        self.scene = Scene(stack)
        self.scene.sql(f"""CREATE TABLE sku (id INT PRIMARY KEY, product_id INT, tag VARCHAR(32), price INT,
                                             KEY (product_id), KEY (tag))
                           SELECT seq id, 1 + seq % {LISTS} product_id, CONCAT('tag-', 1 + seq % {LISTS}) tag,
                                  CRC32(seq) % 9999 price FROM seq_1_to_{LISTS * ROWS_A_LIST};
                           ANALYZE TABLE sku""")
        lasting = dict(max_age="1h") if program else {}  # 0.2.0 keeps a copy for only a second by default
        self.local, self.remote = (self.scene.serve(program, shop=None, local=local, **SECTIONS)
                                   for local in (lasting, dict(size=0)))

    def check(self, node, route, id, source):
        response = Pending(node.port, "GET", route.format(id)).result()
        assert response.source == source and [(row["id"],) for row in response.data] == list(self.scene.sql(
            "SELECT id FROM sku WHERE product_id = %s ORDER BY price DESC, id", id)), response


def print_row(title, builds, rounds, rate_of):
    """The builds take turns at going first, and round 0 is not counted."""
    rates = {build: [] for build in builds}
    for round in range(rounds + 1):
        for build in builds[::-1] if round % 2 else builds:
            rate = rate_of(build, round)
            rates[build] += [rate] if round else []
    cells = [f"{statistics.median(each):,.0f}" for each in rates.values()]
    if len(builds) > 1:
        low, share, high = statistics.quantiles([a / b for a, b in zip(*rates.values())], method="inclusive")
        cells += [f"{share:.2f}", f"{low:.2f} to {high:.2f}"]
    print(f"| {title} | {' | '.join(cells)} |")


def warm(stack, builds, title, route, source):
    paths = Paths(stack, map(route.format, range(1, WARM_LISTS + 1)))

    def rate_of(build, round):
        node = build.local if source == "local" else build.remote
        if not round:
            paths.read_each(node.port)
        rate = measure(Entrant(node.port, paths.zipf), stack.options.seconds).rate
        build.check(node, route, WARM_LISTS // 10, source)
        return rate

    print_row(title, builds, stack.options.runs, rate_of)


def cold(stack, builds, title, route):
    """Each round reads lists that nobody has asked for."""
    def rate_of(build, round):
        first = WARM_LISTS + round * COLD_LISTS + 1
        seconds = Paths(stack, map(route.format, range(first, first + COLD_LISTS))).read_each(build.remote.port)
        build.check(build.remote, route, first, "redis")
        return COLD_LISTS / seconds

    print_row(title, builds, min(stack.options.runs, COLD_ROUNDS), rate_of)


def lists(stack):
    baseline = stack.options.baseline
    builds = [Build(stack, program) for program in ([None, baseline] if baseline else [None])]
    columns = ["Requests/s", *["The baseline's", "Share", "Quartiles"] * bool(baseline)]
    print(f"\n| A list of {ROWS_A_LIST} rows | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for kind, route in ROUTES.items():
        cold(stack, builds, f"From MySQL, by {kind}", route)
    for kind, route in ROUTES.items():
        warm(stack, builds, f"From Redis, by {kind}", route, "redis")
    warm(stack, builds, "From a local copy, by an integer", ROUTES["an integer"], "local")
