"""Each kind of heavy client, and each fault of one row or table, beside a light client that must not notice."""

import collections
import contextlib
import itertools
import json
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from client import TOKEN
from node import BULK, LAG
from proxy import FROM
from servers import MYSQL8, wait_until
from test_limits import has_response

ONE_WORKER = dict(workers=1)
NO_LOCAL = dict(size=0)
TYPE = dict(table="tb_shop_type", columns="*")

# No copy of a shop lasts, so every read of one needs a loader thread.
UNCACHED = dict(ttl="1ms", hot_rate="off", audit_every="off")
ANY_SHOP = "/shop/{shop}"


class LightClient:
    """Keeps reading while its `with` block runs, and counts the reads that fail.
    It takes its paths in turn, with a new number for {} and the next of 50 ids for {shop}."""

    def __init__(self, node, *paths):
        self.node, self.paths = node, paths
        self.count, self.failures = 0, collections.Counter()
        self.is_stopped = threading.Event()
        self.thread = threading.Thread(target=self.run, daemon=True)

    def run(self):
        for path in itertools.cycle(self.paths):
            path = path.format(1_000_000 + self.count, shop=2 + self.count % 50)
            try:
                response = self.node.get(path)
                if response.status != 200:
                    self.failures[repr(response)] += 1
            except Exception as error:
                self.failures[repr(error)] += 1
            self.count += 1
            if self.is_stopped.wait(0.005):
                return

    def wait(self, rounds=1):
        """Until it has had a response for each path that many times, to requests that it has yet to send."""
        goal = self.count + 1 + rounds * len(self.paths)
        wait_until(lambda: self.count >= goal)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, failure, *_):
        self.is_stopped.set()
        if not failure:
            self.thread.join()
            assert not self.failures, f"{self.failures.total()} of the light client's {self.count} requests failed"


def ids(numbers):
    return "&".join(f"id={n}" for n in numbers)


def send_all(node, paths):
    """Straight to a node's only worker, which has taken them all when this returns."""
    pending = [node.connect().send("GET", path.partition("?")[0], QUERY_STRING=path.partition("?")[2], REQUEST_URI=path)
               for path in paths]
    assert node.connect().get("/healthz").status == 200
    return pending


@pytest.fixture
def start_library(sql, start_node):
    """Shelves of 980 books each, and that many copies of each book."""
    def start(books, copies, limit=100):
        sql("CREATE TABLE book (id INT PRIMARY KEY, shelf INT, KEY (shelf));"
            "CREATE TABLE copy (id INT AUTO_INCREMENT PRIMARY KEY, book_id INT, KEY (book_id));"
            "INSERT INTO book VALUES " + ",".join(f"({n}, {n // 980})" for n in range(books)))
        sql("INSERT INTO copy (book_id) SELECT id FROM book, (SELECT id n FROM book WHERE id < %s) numbers", copies)
        node = start_node(
            server=ONE_WORKER, mysql=dict(BULK, timeout="1m"), local=NO_LOCAL, shop=UNCACHED,
            book=dict(table="book", columns="*", relations="copies(id)", audit_every="off"),
            copy=dict(table="copy", columns="*", audit_every="off"),
            **{"list shelf": dict(entity="book", by="shelf", limit=1000),
               "list copies": dict(entity="copy", by="book_id", limit=limit)})
        node.catch_up()
        return node
    return start


@pytest.mark.slow
def test_a_page_of_4900_uncached_lists_fails_no_other_read(start_library):
    node = start_library(books=4900, copies=0)
    with LightClient(node, "/copies/{}", ANY_SHOP) as light:
        light.wait()
        page, = send_all(node, [f"/shelf?{ids(range(5))}&include=copies"])
        wait_until(lambda: has_response(page), 120)
        shelves = page.result().data
    assert [book["copies"] for shelf in shelves for book in shelf] == [[]] * 4900


def test_many_pages_leave_room_in_the_queue_of_their_list(start_library, to_mysql):
    node = start_library(books=1, copies=0, limit=1)
    assert node.get("/book/0").status == 200
    hold = to_mysql.hold(FROM + " `copy` WHERE")
    pages = send_all(node, [f"/copies?{ids(range(n * 128, n * 128 + 128))}" for n in range(12)])
    hold.wait()
    light, = send_all(node, ["/copies/9999"])
    assert node.get("/book/0").source == "redis"  # Redis replies in order, so the others have missed by now.
    hold.release()
    assert light.result().data == [] and [page.result().data for page in pages] == [[[]] * 128] * 12


def test_a_page_with_too_many_rows_stops_loading_near_the_limit(start_library):
    node = start_library(books=300, copies=100)
    with LightClient(node, ANY_SHOP) as light:
        assert "5000 at most" in node.get("/shelf/0?include=copies").refusal(400)
        light.wait()
    assert node.get("/copies/9999").data == []  # It queues behind any load that the page has left.
    assert 4000 <= 100 * node.metric('query_loads_total{query="copies"}') <= 6500


@pytest.mark.slow
@pytest.mark.parametrize("pin", [None, 1], ids=["ordinary", "pinned"])
def test_a_slow_list_under_many_writes_has_one_select_at_a_time(start_node, to_mysql, pin):
    selects, running = [], []  # When each reply came, and how many were then being kept back.

    def take_200_ms(rule, link, data):
        running.append(link)
        selects.append((time.monotonic(), len(running)))
        time.sleep(0.2)
        running.remove(link)

    node = start_node(mysql=BULK, shop=dict(columns="sold", audit_every="off"), type=TYPE | UNCACHED,
                      **{"list shops": dict(entity="shop", by="type_id", pin=pin)})
    connections = [node.connect_to_each_worker() for _ in range(40)]
    to_mysql.add_rule(FROM + " `tb_shop` WHERE .*ORDER BY", float("inf"), take_200_ms)
    assert node.put(id=1, sold=0).status == 200
    node.sync()
    assert node.get("/shops/1").data[0] == dict(id=1, sold=0)  # The node now knows how long a load takes.
    selects.clear()
    began = time.monotonic()
    with LightClient(node, "/type/1"):
        for sold, readers in enumerate(connections, 1):
            assert node.put(id=1, sold=sold).status == 200
            for reader in readers:
                reader.send("GET", "/shops/1")
            time.sleep(0.02)
        for sold, readers in enumerate(connections, 1):
            assert all(reader.result().data[0]["sold"] >= sold for reader in readers)

    # A load that has run for 900 ms may be joined by another. That leaves a gap of half as long, before or
    # after its SELECT, so on a machine that has stalled so, only what came before is judged.
    for at, at_once in selects:
        if at - began > 0.45:
            break
        assert at_once == 1, f"up to {max(count for _, count in selects)} at once, of {len(selects)}"
        began = at
    assert selects


@pytest.mark.each_feed
def test_more_locked_tables_than_threads_hold_up_no_read_or_write_of_another(start_node, sql, to_mysql):
    tables = [f"locked{n}" for n in range(6)]
    sql(";".join(f"CREATE TABLE {name} (id INT PRIMARY KEY) SELECT id FROM tb_shop" for name in tables))
    node = start_node(server=ONE_WORKER, mysql=dict(BULK, timeout="40s"), local=NO_LOCAL, shop=UNCACHED,
                      **{name: dict(table=name, columns="*", audit_every="off") for name in tables})
    node.allow_log("MySQL: Lock wait", LAG)
    assert {node.get(f"/{name}/60").status for name in tables} == {200}
    with sql.connect() as locker:
        locker.cursor().execute("LOCK TABLES " + ", ".join(f"{name} WRITE" for name in tables))
        loads = FROM + r" `locked\d` WHERE `id` IN"
        before = to_mysql.count(loads)
        heavy = [each for id in (1, 2, 3) for each in send_all(node, [f"/{name}/{id}" for name in tables])]
        wait_until(lambda: to_mysql.count(loads) >= before + 3)
        with LightClient(node, ANY_SHOP) as reader:
            if not (MYSQL8 and sql.feed == "triggers"):  # There the lock takes in the table that triggers write.
                node.rename(1, "new")
                assert node.shop(1).name == "new"
            reader.wait()
        assert not any(map(has_response, heavy))
    assert {each.result().status for each in heavy} == {200}


FLOODED = {"lookup": {"lookup flooded": dict(entity="shop", by="comments")},
           "query": {"query flooded": {"params": "least: int", "from": "s: shop", "order": "id", "limit": 1,
                                       "sql": "SELECT id FROM s WHERE comments >= :least"}}}


@pytest.mark.parametrize("kind", FLOODED)
def test_a_flood_of_slow_selects_holds_up_no_row_list_or_write_of_their_table(start_node, to_mysql, kind):
    node = start_node(server=ONE_WORKER, mysql=dict(BULK, timeout="1m"), local=NO_LOCAL, shop=UNCACHED,
                      **{"list shops": dict(entity="shop", by="type_id")}, **FLOODED[kind])
    node.sync()
    hold = to_mysql.hold(r"WHERE .*comments`? (=|>=|IN) ")
    flood = send_all(node, [f"/flooded/{1_000_000 + n}" for n in range(160)])
    hold.wait()
    with LightClient(node, ANY_SHOP, "/shops/{}") as light:
        light.wait(rounds=5)
        node.rename(1, "new")
    assert not any(map(has_response, flood)) and hold.matched <= 2  # Half of the threads.
    hold.release()
    assert {each.result().status for each in flood} == {404 if kind == "lookup" else 200}


LARGE_BATCH = "/doc?" + ids(range(200))


@pytest.fixture
def node_with_large_batch(sql, start_node):
    """Also gives the batch's 7.6 MB, whose rows are cached."""
    sql("CREATE TABLE doc (id INT PRIMARY KEY, body TEXT); INSERT INTO doc VALUES "
        + ",".join(f"({n}, REPEAT('{n:04}', 9500))" for n in range(200)))
    node = start_node(server=ONE_WORKER, mysql=BULK, local=dict(max_age="1h"),
                      doc=dict(table="doc", columns="*", hot_rate="off", audit_every="off"))
    node.sync()
    body = node.get(LARGE_BATCH).body
    assert json.loads(body)["data"] == [dict(id=n, body=f"{n:04}" * 9500) for n in range(200)]
    return node, body


@pytest.mark.slow
def test_20_large_batches_at_once_all_arrive_whole(node_with_large_batch):
    node, body = node_with_large_batch

    def fetch(_):
        response = node.get(LARGE_BATCH)
        return response.status, response.body == body

    with LightClient(node, "/shop/1", "/healthz"), ThreadPoolExecutor(20) as pool:
        assert list(pool.map(fetch, range(20))) == [(200, True)] * 20


def read_body(connection):
    """All that comes before the response ends, or the worker closes the connection."""
    parts = []
    with contextlib.suppress(ConnectionError):
        while len(header := connection.stream.read(8)) == 8 and header[1] != 3:
            length, padding = struct.unpack_from(">HB", header, 4)
            parts.append(connection.stream.read(length + padding)[:length])
    return b"".join(parts).partition(b"\r\n\r\n")[2]


def test_a_peer_that_is_slow_to_read_a_large_batch_holds_up_no_other_request(node_with_large_batch):
    """A worker that waits for the peer responds to others only once it has given the peer up, on every try.
    One that does not wait gives it up only if the machine stalls this test for 500 ms."""
    node, body = node_with_large_batch

    def arrives_whole_after_another_response():
        other = node.connect()
        peer = node.connect().send("GET", "/doc", QUERY_STRING=ids(range(200)))
        assert has_response(peer, seconds=30) and other.get("/shop/1").status == 200
        return read_body(peer) == body

    assert node.shop(1).status == 200
    assert any(arrives_whole_after_another_response() for _ in range(10))


def test_with_mysql_down_a_local_copy_stands_in_for_an_entry_that_redis_has_lost(start_node, redis, to_mysql):
    node = start_node(local=dict(max_age="1ms"), shop=dict(hot_rate="off", audit_every="off"))
    node.allow_log("MySQL is down", LAG)
    node.sync()
    name = node.shop(1).name
    assert [node.shop(id).status for id in (2, 3, 999)] == [200, 200, 404]
    node.rename(2, "new")
    node.sync()
    to_mysql.refuse()
    node.wait_for_health(mysql="away")
    assert redis.delete("cache:shop:1", "cache:shop:999") == 2
    with LightClient(node, "/shop/3"):
        response = node.shop(1)
        assert response.name == name and "fwd=stale" in response.headers["Cache-Status"]
        # One that was invalidated, one that was never read, and an old "not found".
        assert [node.shop(id).status for id in (2, 4, 999)] == [503] * 3


@pytest.mark.slow
def test_a_statement_that_gets_no_reply_fails_only_its_own_request(start_node, to_mysql):
    node = start_node(server=ONE_WORKER, mysql=dict(BULK, timeout="3s"), local=NO_LOCAL, shop=UNCACHED,
                      type=dict(TYPE, audit_every="off"))
    node.allow_log("MySQL: ")
    hold = to_mysql.hold(FROM + " `tb_shop_type` WHERE `id` IN")
    with LightClient(node, ANY_SHOP) as light:
        assert node.get("/type/1").refusal(503)
        assert node.get("/readyz").data["mysql"] == "up"
        light.wait(rounds=5)
    hold.release()
    assert node.get("/type/2").source == "loaded" and "MySQL is down" not in node.log


UNREADABLE = ("doesn't exist", "command denied", "cannot be read", "is read from MySQL")


@pytest.mark.each_feed
@pytest.mark.parametrize("cause", ["missing", "forbidden"])
def test_a_node_with_a_table_that_it_has_never_read_is_ready_and_names_it(new_node, sql, feed, cause):
    node = new_node(type=TYPE, secret=dict(TYPE, readers="token")).prepare()
    node.allow_log(*UNREADABLE)
    if cause == "missing":
        sql("DROP TABLE tb_shop_type")
    else:
        others = [name for name, in sql("SHOW TABLES") if name != "tb_shop_type"]
        node.configure(mysql=sql.add_user("REPLICATION SLAVE, REPLICATION CLIENT ON *.*", f"EXECUTE ON {sql.name}.*",
                                          *(f"ALL ON {name}" for name in others)))
    node.start()
    with LightClient(node, ANY_SHOP, "/readyz") as light:
        assert node.get("/type/1").refusal(503)
        light.wait(rounds=2)
    wait_until(lambda: node.bypassed().keys() == {"type"})
    assert node.get("/readyz", {"Authorization": f"Bearer {TOKEN}"}).data["bypassed"].keys() == {"type", "secret"}


def test_a_node_that_can_read_no_table_is_not_ready(new_node, sql):
    node = new_node(shop=None, type=TYPE).prepare()
    node.allow_log(*UNREADABLE)
    sql("DROP TABLE tb_shop_type")
    assert node.start().get("/readyz").refusal(503)
