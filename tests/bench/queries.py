"""A query with three inputs: cached, under writes beside php-fpm + MySQL, and what its variants cost a write."""

import contextlib
import itertools
import random
import statistics
import threading
import time

import peers
from client import Pending
from latency import timed
from scene import Scene
from servers import Database
from throughput import MODULE, RETURN, WORKERS
from wrk import Entrant, Paths, compare, versus

PRODUCTS, CATEGORIES, PAGES, SIZE = 100_000, 100, 5, 20
WRITES_A_SECOND = 10
VARIANTS, FILLS, WRITES_A_FILL = 10_000, 5, 20
PEER = "php-fpm + MySQL"

# The busy table is an input by its category, so a write spares the other categories. The two small tables, which
# seldom change, are inputs as a whole.
SECTIONS = {
    "product": dict(table="product", columns="category_id, brand_id, seller_id, name, price", where="shown = 1",
                    writable="on"),
    "brand": dict(table="brand", columns="name", where="shown = 1"),
    "seller": dict(table="seller", columns="name", where="shown = 1"),
    "query goods": {
        "params": "category: int, most: int = null",
        "from": "p: product(category_id = :category), b: brand, s: seller",
        "sql": "SELECT p.id, p.name, p.price, b.name AS brand, s.name AS seller "
               "FROM p JOIN b ON b.id = p.brand_id JOIN s ON s.id = p.seller_id "
               "WHERE :most IS NULL OR p.price <= :most",
        "order": "p.id DESC", "order.price": "p.price", "total": "on"}}

COLUMNS = "p.id, p.name, p.price, b.name AS brand, s.name AS seller"
JOIN = ("FROM product p JOIN brand b ON b.id = p.brand_id JOIN seller s ON s.id = p.seller_id "
        "WHERE p.shown = 1 AND b.shown = 1 AND s.shown = 1 AND p.category_id =")
ORDERS = {"": "p.id DESC", "price": "p.price, p.id"}

PHP = f"""<?php
$db = new PDO('mysql:host=127.0.0.1;port=%d;dbname=%s;charset=utf8mb4', 'root', '', [PDO::ATTR_PERSISTENT => true]);
$join = '{JOIN} ' . (int) basename($_SERVER['DOCUMENT_URI']);
$order = isset($_GET['sort']) ? '{ORDERS["price"]}' : '{ORDERS[""]}';
$size = (int) $_GET['size'];
$skipped = ((int) $_GET['current'] - 1) * $size;
$rows = $db->query("SELECT {COLUMNS} $join ORDER BY $order LIMIT $skipped, $size")->fetchAll(PDO::FETCH_ASSOC);
$total = $db->query("SELECT COUNT(*) $join")->fetchColumn();
$more = $skipped + $size < $total ? ['more' => true] : [];
$body = json_encode(['success' => true, 'data' => $rows, 'total' => $total] + $more);
header('Content-Type: application/json');
header('Content-Length: ' . strlen($body));
echo $body;
"""


def add_store(sql, products):
    """Product n is in category `1 + (n - 1) % CATEGORIES`. Each order has an index, which also covers the count."""
    for table, count in (("brand", 200), ("seller", 500)):
        sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, name VARCHAR(64), shown TINYINT) "
            f"SELECT seq id, CONCAT('{table.title()} ', seq) name, seq % 50 > 0 shown FROM seq_1_to_{count}")
    sql(f"""CREATE TABLE product (id INT PRIMARY KEY, category_id INT, brand_id INT, seller_id INT, name VARCHAR(64),
                                  price INT, shown TINYINT,
                                  KEY newest (category_id, shown, id, brand_id, seller_id),
                                  KEY cheapest (category_id, shown, price, id, brand_id, seller_id))
            SELECT seq id, 1 + (seq - 1) % {CATEGORIES} category_id, 1 + CRC32(MD5(seq)) % 200 brand_id,
                   1 + CRC32(SHA1(seq)) % 500 seller_id, CONCAT('Product ', MD5(seq)) name,
                   1 + CRC32(seq) % 9999 price, seq = 1 OR CRC32(-seq) % 20 > 0 shown FROM seq_1_to_{products};
            ANALYZE TABLE product, brand, seller""")
    return sql


def path_of(category, current=1, sort=""):
    return f"/goods/{category}?size={SIZE}&current={current}" + (sort and f"&sort={sort}")


def check_against(sql):
    def check(port):
        for category, current, sort in ((1, 1, "price"), (1, 2, ""), (2, 1, "price"), (CATEGORIES, PAGES, "price")):
            body = Pending(port, "GET", path_of(category, current, sort)).result().json
            assert tuple(tuple(row.values()) for row in body["data"]) == sql(
                f"SELECT {COLUMNS} {JOIN} {category} ORDER BY {ORDERS[sort]} LIMIT {(current - 1) * SIZE}, {SIZE}")
            assert len(body["data"]) == SIZE and body["total"] == sql.value(f"SELECT COUNT(*) {JOIN} {category}")
    return check


class Writer:
    """Changes prices by plain SQL. It draws categories by Zipf(1.0), so it invalidates most what is read most."""

    def __init__(self, sql):
        self.sql, self.chance, self.count = sql, random.Random(1), 0
        self.products = {category: [id for id, in sql(f"SELECT p.id {JOIN} {category}")]
                         for category in range(1, CATEGORIES + 1)}

    def write_until(self, is_over):
        began = time.monotonic()
        for n in itertools.count(0.5):
            if is_over.wait(began + n / WRITES_A_SECOND - time.monotonic()):
                return
            category, = self.chance.choices(list(self.products), [1 / rank for rank in self.products])
            self.sql("UPDATE product SET price = 1 + (price + %s) %% 9999 WHERE id = %s",
                     self.chance.randrange(9998), self.chance.choice(self.products[category]))
            self.count += 1

    @contextlib.contextmanager
    def writing(self):
        is_over = threading.Event()
        thread = threading.Thread(target=self.write_until, args=[is_over])
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()
        self.sql.sync()


def cached(stack, node, plain):
    response = node.get(path := path_of(1))
    compare(stack, f"A query's response of {len(response.body):,} bytes", {
        name: Entrant(port, path=path, body=response.json)
        for name, port in {RETURN: peers.nginx_return(stack, response), MODULE: node.port, WORKERS: plain}.items()})


def under_writes(stack, sql, node, plain):
    """The peer has its own copy of the tables, so that it pays for no trigger and no reload of shopcache's."""
    copy = add_store(Database(stack.mysql), PRODUCTS)
    stack.callback(copy, f"DROP DATABASE {copy.name}")
    php, ours = peers.php(stack, PHP % (stack.mysql.port, copy.name)), Writer(sql)
    paths = Paths(stack, itertools.starmap(path_of, itertools.product(
        range(1, CATEGORIES + 1), range(1, PAGES + 1), ORDERS)))
    assert Pending(php, "GET", path_of(1)).result().json == node.get(path_of(1)).json
    paths.read_each(node.port)

    def usage():
        return [node.metric(f'query_{name}_total{{query="goods"}}') for name in ("loads", "load_seconds")]

    before = usage()
    runs = compare(stack, f"Zipf, with {WRITES_A_SECOND} writes a second", {
        PEER: Entrant(php, paths.zipf, Writer(copy).writing, check=check_against(copy)),
        **{name: Entrant(port, paths.zipf, ours.writing, check=check_against(sql))
           for name, port in {MODULE: node.port, WORKERS: plain}.items()}})
    loads, seconds = (after - each for after, each in zip(usage(), before))
    for name in (MODULE, WORKERS):
        versus(runs, name, PEER)
    reads = sum(run.requests for name in (MODULE, WORKERS) for run in runs[name])
    print(f"{ours.count} writes and over {reads:,} reads make {loads:,.0f} loads, "
          f"of {seconds / loads * 1000:.1f} ms each")


class Variants:
    """A node whose Redis holds `count` results of one category, which differ in a parameter."""

    def __init__(self, stack, count):
        self.scene, self.prices = Scene(stack), itertools.count(1)
        add_store(self.scene.sql, 10 * CATEGORIES)
        self.node = self.scene.node(shop=None, **SECTIONS)
        self.node.configure(**{"query goods": dict(hot_rate="off")})  # a hot result's reload is not the write's cost
        self.node.start()
        self.paths = Paths(stack, (f"/goods/1?most={10_000 + n}" for n in range(count)))
        self.first, self.later = [], []

    def fill(self):
        self.paths.read_each(self.node.port)
        assert {self.node.get(path).source for path in self.paths.all[::100]} == {"redis"}
        time.sleep(2)  # The keeper looks whether the loaded ids were hot, which is not the next write's cost.
        self.node.sync()

    def commands_of(self, action):
        """Returns the action's time in ms, and Redis's commands until the feed has passed it."""
        before = self.scene.redis.info()["total_commands_processed"]
        spent = timed(action)
        self.node.sync()
        return spent, self.scene.redis.info()["total_commands_processed"] - before

    def write(self, samples):
        """The read afterwards shows that the write has invalidated, and gives the next one a version to delete."""
        price = next(self.prices)
        samples.append(self.commands_of(lambda: self.node.request("PATCH", "/product/1", dict(price=price)).data))
        response = self.node.get(random.choice(self.paths.all))
        assert response.source == "loaded" and response.data[-1]["price"] == price, response

    def cells(self, samples):
        """The keeper's timers add commands to some samples, so the fewest count, less those of a bare sync."""
        times, commands = zip(*samples)
        idle = min(self.commands_of(lambda: None)[1] for _ in range(10))
        return f"{statistics.median(times):.2f} | {min(commands) - idle}"


def cost_of_a_write(stack):
    cases = {count: Variants(stack, count) for count in (1, VARIANTS)}
    for _ in range(FILLS):
        for case in cases.values():
            case.fill()
        for n in range(WRITES_A_FILL):
            for case in random.sample(list(cases.values()), len(cases)):
                case.write(case.later if n else case.first)
    print("\n| Cached variants | The first write, ms | Its Redis commands | A later write, ms | Its Redis commands |"
          "\n|--:|--:|--:|--:|--:|")
    for count, case in cases.items():
        print(f"| {count:,} | {case.cells(case.first)} | {case.cells(case.later)} |")


def queries(stack):
    """One node is behind both of shopcache's rows, since a second would also follow each write."""
    with stack.scope():
        sql = add_store(Database(stack.mysql), PRODUCTS)
        stack.callback(sql, f"DROP DATABASE {sql.name}")
        node = stack.node(module=True, shop=None, mysql=sql.settings, redis=dict(prefix="queries:"), **SECTIONS).start()
        sql.nodes.append(node)
        plain = peers.nginx(stack, node.socket)
        cached(stack, node, plain)
        under_writes(stack, sql, node, plain)
    cost_of_a_write(stack)
