"""[list], [lookup] and `where`: every guarantee holds for them as it does for rows."""

import json

import pytest

from servers import wait_until
from test_neighbours import send_all
from test_tables import TYPES

LOAD = r"^\(?SELECT 0, .* FROM `sku` .* LIMIT"
# A statement that the feed does not see.
UNSEEN = dict(binlog="SET sql_log_bin = 0; {}",
              triggers="BEGIN; {}; DELETE FROM shopcache_changes WHERE position IS NULL; COMMIT")
SKU = dict(table="sku", columns="product_id, code, price", where="on_sale = 1", writable="on", audit_every="off")
LISTS = {"list skus": dict(entity="sku", by="product_id", order="price desc", limit=4),
         "list cheapest": dict(entity="sku", order="price", limit=2),
         "lookup code": dict(entity="sku", by="code")}


@pytest.fixture
def skus(sql):
    sql("CREATE TABLE sku (id INT PRIMARY KEY AUTO_INCREMENT, product_id INT, code VARCHAR(9) UNIQUE, price INT,"
        " on_sale INT DEFAULT 1, KEY (product_id), KEY (price));"
        "INSERT INTO sku VALUES (1, 1, 'a', 10, 1), (2, 1, 'b', 30, 1), (3, 1, 'c', 10, 1), (4, 1, 'd', 99, 0),"
        " (5, 2, 'e', 5, 1)")


@pytest.fixture
def start_store(skus, start_node):
    def start(sku=(), **sections):
        node = start_node(**{"local": dict(max_age="1h"), "sku": {**SKU, **dict(sku)}, **LISTS, **sections})
        node.sync()
        return node
    return start


@pytest.fixture
def store(start_store):
    return start_store()


def ids(node, path):
    return [row["id"] for row in node.get(path).data]


def state(node):
    return ids(node, "/skus/1"), ids(node, "/skus/2"), ids(node, "/cheapest"), node.get("/code?id=a&id=z").data


def key_of(redis, name, id):
    key, = redis.keys(f"cache:sku:{name}@*:{id}")
    return key


def test_a_list_is_in_order_and_is_cached(store, to_mysql):
    assert ids(store, "/skus/1") == [2, 1, 3] and store.get("/skus/1").source == "local"
    assert store.get("/skus/1").data[0] == store.get("/sku/2").data == store.get("/code/b").data
    assert store.get("/skus/9").json == store.get("/skus/9").json == {"success": True, "data": []}
    assert store.get("/code/z").refusal(404) and to_mysql.count(LOAD) == 4
    assert "read-only" in store.request("DELETE", "/skus/1").refusal(405)


def test_where_hides_a_row_from_every_read_and_from_no_write(store, redis):
    redis.set("cache:sku:4", '{"id":4,"code":"filled by a program that has no filter"}')
    assert [store.get(path).status for path in ("/sku/4", "/code/d")] == [404, 404]
    assert store.get("/sku?id=4").data == [None]
    assert store.request("PATCH", "/sku/4", {"price": 1}).status == 200 == store.request("DELETE", "/sku/4").status


CHANGES = [
    ("INSERT INTO sku VALUES (6, 2, 'z', 1, 1)", "POST", "/sku", dict(id=6, productId=2, code="z", price=1, onSale=1)),
    ("UPDATE sku SET product_id = 2 WHERE id = 1", "PUT", "/sku", dict(id=1, productId=2)),
    ("UPDATE sku SET price = 50 WHERE id = 3", "PATCH", "/sku/3", dict(price=50)),
    ("UPDATE sku SET on_sale = 1 WHERE id = 4", "PATCH", "/all/4", dict(onSale=1)),
    ("UPDATE sku SET on_sale = 0 WHERE id = 1", "PATCH", "/all/1", dict(onSale=0)),
    ("UPDATE sku SET product_id = NULL WHERE id = 2", "PATCH", "/sku/2", dict(productId=None)),
    ("DELETE FROM sku WHERE id = 6", "DELETE", "/sku/6", None)]


@pytest.mark.parametrize("through", ["the API", "plain SQL"])
@pytest.mark.each_feed
def test_every_kind_of_change_shows(start_store, sql, feed, through):
    """With the keeper stopped, only the write itself can have invalidated the lists."""
    node = start_store(sku=dict(columns="*"), all=dict(table="sku", columns="*", writable="on"))
    flushes = node.metric("sweeps_total")
    for statement, *request in CHANGES:
        before = state(node)
        if through == "the API":
            keeper = node.pause("keeper")
            assert node.request(*request).status == 200
            after = state(node)
            keeper.resume()
            sql.sync()
        else:
            sql(statement)
            sql.sync()
            after = state(node)
        assert before != after, statement
        assert [*after[:3], [row and row["id"] for row in after[3]]] == [
            *([id for id, in sql(f"SELECT id FROM sku WHERE on_sale {rest}")] for rest in (
                "AND product_id = 1 ORDER BY price DESC, id", "AND product_id = 2 ORDER BY price DESC, id",
                "ORDER BY price, id LIMIT 2")),
            [sql.value("SELECT MAX(id) FROM sku WHERE on_sale AND code = %s", code) for code in "az"]], statement
    if feed == "triggers":
        assert sql.value("SELECT COUNT(*) FROM shopcache_changes WHERE entity = 'sku' AND body > ''") == len(CHANGES)
    assert node.metric("sweeps_total") == flushes


def test_a_change_leaves_other_lists_cached(store, sql):
    state(store)
    sql("UPDATE sku SET price = 6 WHERE id = 5")
    sql.sync()
    assert store.get("/skus/1").source in ("local", "redis") and store.get("/skus/2").source == "loaded"


def test_readers_on_two_nodes_share_a_single_flight(start_store, to_mysql):
    nodes = [start_store(sku=dict(lock_wait="9s")) for _ in range(2)]
    hold = to_mysql.hold(LOAD)
    pending = [node.send("GET", "/skus/1") for node in nodes for _ in range(20)]
    hold.wait()
    hold.release()
    assert {len(each.result().data) for each in pending} == {3} and to_mysql.count(LOAD) == 1


def test_a_list_that_was_read_before_a_change_is_not_served_after_it(store, sql, to_mysql):
    hold = to_mysql.hold(LOAD, times=1)
    early = store.send("GET", "/skus/2")
    hold.wait()
    sql("UPDATE sku SET product_id = 2 WHERE id = 1")
    sql.sync()
    hold.release()
    assert len(early.result().data) == 1 and ids(store, "/skus/2") == [1, 5]


def test_a_snapshot_of_redis_brings_no_old_list_back(start_store, sql, redis_server, redis):
    node = start_store(local=dict(size=0))
    node.allow_log("Redis is down")
    state(node)
    redis.save()
    sql("DELETE FROM sku WHERE id = 5")
    sql.sync()
    keeper = node.pause("keeper")  # Otherwise it may repair Redis before a reader meets the old list.
    redis_server.restart()
    early = ids(node, "/skus/2")
    keeper.resume()
    assert early == []
    node.wait_for_health()
    assert node.get("/skus/1").source == "redis" and ids(node, "/skus/2") == []


def test_each_page_is_cached(store, sql, to_mysql):
    sql("INSERT INTO sku (product_id, price) VALUES (1, 4), (1, 3), (1, 2), (1, 1)")
    sql.sync()

    def page(query):
        response = store.get("/skus/1?" + query)
        return [row["id"] for row in response.data], response.json.get("more")

    assert [page(query) for query in ("", "size=2", "size=2&current=2", "size=1&current=4")] == [
        ([2, 1, 3, 6], True), ([2, 1], True), ([3, 6], True), ([6], True)]
    assert store.get("/skus/2?current=9").data == []
    assert [page(query) for query in ("size=3&current=2", "current=2", "current=3", "size=4&current=1") * 2] == [
        ([6, 7, 8], True), ([7, 8, 9], None), ([], None), ([2, 1, 3, 6], True)] * 2
    assert to_mysql.count(LOAD) == 5  # The pages within the limit share one entry.
    for query, cause in (("size=5", "size must be a whole number from 1 to 4"), ("current=0", "current must"),
                         ("current=2501", "up to row 10000"), ("size=-1", "size must")):
        assert cause in store.get("/skus/1?" + query).refusal(400)


def test_a_list_takes_a_total_and_named_orders(start_store, sql):
    node = start_store(**{"list skus": {**LISTS["list skus"], "limit": 2, "total": "on", "order.code": "code desc"}})

    def pages():
        responses = [node.get("/skus/1?" + query) for query in ("", "sort=code", "sort=code&current=2")]
        return [([row["id"] for row in each.data], each.json["total"]) for each in responses]

    assert pages() == [([2, 1], 3), ([3, 2], 3), ([1], 3)]
    sql("UPDATE sku SET on_sale = 1")
    node.sync()
    assert pages() == [([4, 2], 4), ([4, 3], 4), ([2, 1], 4)]


def test_the_etag_of_a_page_changes_when_rows_come_to_follow_it(store, sql):
    tag = store.get("/skus/2?size=1").headers["ETag"]
    assert store.get("/skus/2?size=1", {"If-None-Match": tag}).status == 304
    store.request("POST", "/sku", dict(productId=2, price=0))
    assert store.get("/skus/2?size=1", {"If-None-Match": tag}).json["more"] is True


def test_later_pages_take_half_the_threads_and_share_queries(start_store, to_mysql):
    node = start_store(server=dict(workers=1))
    node.get("/cheapest")
    hold, pending = to_mysql.hold(LOAD, times=2), []
    for n in range(30):
        pending += send_all(node, [f"/cheapest?current={2 + n % 3}"])
        hold.wait(min(n + 1, 2))
    wait_until(lambda: node.metric('queue_depth{queue="misses"}') == 1)
    assert ids(node, "/skus/2") == [5] and node.request("PATCH", "/sku/4", {}).status == 200
    assert to_mysql.count(LOAD) == 4
    hold.release()
    assert [len(each.result().data) for each in pending] == [2, 0, 0] * 10 and to_mysql.count(LOAD) == 5


def test_a_hot_list_is_promoted_and_stays_hot_through_a_change(start_store, sql, redis):
    node = start_store(sku=dict(hot_rate=10))
    wait_until(lambda: node.get("/code/a").data and node.get("/skus/1").data
               and len(redis.keys("cache:sku:*@*:hot:*")) == 2)
    sql("DELETE FROM sku WHERE id = 2")
    sql.sync()
    assert ids(node, "/skus/1") == [1, 3] and not redis.keys("cache:sku:skus@????????:1")
    *_, (*rows, _) = json.loads(redis.get(key_of(redis, "skus", "hot:1")))["data"]
    assert [row["id"] for row in rows] == [1, 3]
    assert {(each["entity"], each["id"]) for each in node.get("/admin/api/hot").data} == {("skus", "1"), ("code", "a")}


def test_a_pinned_list_expires_logically_and_outlasts_a_new_definition(start_store, redis, to_mysql, clock):
    node = start_store(local=dict(size=0), sku=dict(refresh_ahead="off", hot_ttl="1m"))
    assert "1 cheapest id" in node.run("warm", "cheapest", "--for", "1ms")
    hold = to_mysql.hold(LOAD)
    clock.advance(120)
    node.sync()
    assert node.get("/cheapest").source == "stale"
    hold.release()
    old = key_of(redis, "cheapest", "hot:all")
    node.configure(sku=dict(audit_every="20ms"), **{"list cheapest": dict(limit=3)})
    node.reload()
    clock.advance(5)  # The old workers wait that long for nginx to close its connections.
    wait_until(lambda: len(node.pids("worker")) == 2)
    node.sync()
    assert ids(node, "/cheapest") == [5, 1, 3]
    wait_until(lambda: node.get("/cheapest").data and redis.keys("cache:sku:cheapest@*:hot:all") not in ([], [old])
               and not redis.exists(old))


def test_the_audit_repairs_a_list_and_a_damaged_one_is_a_miss(start_store, redis, sql):
    node = start_store(local=dict(size=0), sku=dict(audit_every="20ms"))
    node.allow_log("differed from MySQL")
    node.get("/skus/2")
    key = key_of(redis, "skus", 2)
    old = redis.get(key)
    for damaged in (old.replace('"id":5', '"id":7'), '[{"id":7},1]', '[{"id":7},2]',
                    '[7,1]', '{"id":7}', '[{"id":7},1]x'):
        redis.set(key, damaged)
        assert ids(node, "/skus/2") == [5]
    sql(UNSEEN[sql.feed].format("UPDATE sku SET id = 7 WHERE id = 5"))
    wait_until(lambda: node.metric("audit_wrong_total"))
    assert ids(node, "/skus/2") == [7] and node.metric("audit_wrong_total") == 1


@pytest.mark.each_feed
def test_purging_an_entity_covers_its_lists_and_purging_a_list_only_that(store, sql):
    state(store), store.get("/sku/1")
    store.run("purge", "skus", "1")
    store.run("purge", "cheapest", "--all")
    sql.sync()
    assert [store.get(path).source == "loaded" for path in ("/skus/1", "/cheapest", "/skus/2", "/sku/1")] == [
        True, True, False, False]
    sql(UNSEEN[sql.feed].format("DELETE FROM sku"))
    store.run("purge", "sku", "--all")
    sql.sync()
    assert state(store) == ([], [], [], [None, None])


@pytest.mark.parametrize("privileges", ["all", "no TRIGGER"])
@pytest.mark.triggers
def test_a_new_list_is_read_from_mysql_and_says_so_until_migrate(skus, new_node, sql, privileges):
    admin = new_node(sku=SKU).migrate()
    grants = "SELECT, INSERT, UPDATE, DELETE, EXECUTE ON *", "REPLICATION CLIENT ON *.*"
    user = sql.add_user(*grants) if privileges != "all" else {}
    node = new_node(local=dict(max_age="1h"), mysql=user, sku=SKU, **LISTS).start()
    node.allow_log("is read from MySQL")
    node.sync()
    assert node.get("/readyz").data["bypassed"].keys() == {"skus", "code"}
    assert "shopcache migrate" in node.get("/readyz").data["bypassed"]["skus"]
    assert "skus: it is read from MySQL until" in node.run("check")
    for price in (1, 2):
        sql("UPDATE sku SET price = %s WHERE id = 5", price)
        assert [(response.source, str(response.data).count(f"'price': {price}"))
                for response in (node.get("/skus/2"), node.get("/code/e"))] == [("loaded", 1)] * 2
    admin.configure(**LISTS)
    assert admin.run("migrate").count("replaced trigger shopcache_sku") == 3 and len(sql("SHOW TRIGGERS")) == 6
    wait_until(lambda: "bypassed" not in node.get("/readyz").data)  # The keeper notices with no sync.
    node.sync()
    assert ids(node, "/skus/2") == [5] and node.get("/skus/2").source in ("local", "redis")
    sql("UPDATE sku SET product_id = 2 WHERE id = 1")
    node.sync()
    assert ids(node, "/skus/2") == [1, 5]


@pytest.mark.triggers
def test_triggers_that_lose_a_lists_columns_leave_no_old_list(store, new_node, sql):
    store.allow_log("is read from MySQL")
    state(store)
    new_node(sku=SKU).migrate()
    sql("DELETE FROM sku WHERE id = 5")
    store.sync()
    assert ids(store, "/skus/2") == [] and store.get("/readyz").data["bypassed"].keys() == {"skus", "code"}
    assert store.get("/sku/1").data and store.get("/sku/1").source in ("local", "redis")


@pytest.mark.each_feed
def test_a_list_whose_column_is_dropped_costs_only_itself(store, sql, feed):
    store.allow_log("code", "is read from MySQL")
    sql("ALTER TABLE sku DROP code")
    report = store.run("migrate" if feed == "triggers" else "check", status=1)
    assert 'code: table `sku` has no column "code"' in report
    store.sync()
    assert store.get("/code/a").refusal(503)
    assert store.request("PATCH", "/sku/5", {"productId": 1}).status == 200 and ids(store, "/skus/1") == [2, 1, 3, 5]


def test_lists_are_served_by_a_node_that_starts_while_mysql_is_down(start_store, new_node, redis, to_mysql):
    first = start_store(sku=dict(columns="price"))
    before = state(first)
    wait_until(lambda: redis.keys("shopcache:{sku*}:table"))
    first.stop()
    to_mysql.refuse()
    node = new_node(sku={**SKU, "columns": "price"}, **LISTS).start()
    node.allow_log("MySQL is down")
    wait_until(lambda: node.get("/skus/1").status == 200)
    assert state(node) == before and "fwd=stale" in node.get("/skus/1").headers["Cache-Status"]


def test_lists_that_share_a_select_encode_every_type_as_rows_do(sql, set_global, start_node):
    set_global(sql_mode="")
    sql("SET sql_mode = ''; CREATE TABLE kinds (id INT PRIMARY KEY, "
        + ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(TYPES)) + ");"
        + "INSERT INTO kinds VALUES " + ", ".join(f"({id}, {', '.join(each[1] for each in TYPES)})" for id in (1, 2)))
    node = start_node(kind=dict(table="kinds", columns="*"), **{"lookup same": dict(entity="kind", by="id")})
    node.get("/same/3")
    assert node.get("/same?id=1&id=2").body == node.get("/kind?id=1&id=2").body


@pytest.mark.slow
def test_a_list_of_large_json_values_is_sorted_with_no_index(sql, start_node):
    sql("SET sql_log_bin = 0; CREATE TABLE doc (id INT PRIMARY KEY, n INT, j JSON); INSERT INTO doc VALUES "
        + ",".join(f"({n}, {-n}, JSON_ARRAY(REPEAT('x', 1000000)))" for n in range(60)))
    node = start_node(doc=dict(table="doc", columns="*"), **{"list docs": dict(entity="doc", order="n", limit=3)})
    assert ids(node, "/docs") == [59, 58, 57] and ids(node, "/docs?current=20") == [2, 1, 0]


def test_check_names_a_column_that_is_not_there(skus, new_node):
    node = new_node(sku=SKU, **LISTS, **{"list slow": dict(entity="sku", by="on_sale", order="price desc"),
                                         "lookup any": dict(entity="sku", by="product_id")}).migrate()
    assert "ok      slow: a list of sku\n" in node.run("check")
    for sections, cause in (({"list slow": dict(order="cost")}, 'no column "cost" to be in order'),
                            (dict(sku=dict(where="gone = 0")), 'no column "gone" to be in where'),
                            (dict(sku=dict(where='id > 0 AND "on_sale" = 0')), "put a column in backquotes"),
                            (dict(sku=dict(where="price 1")), "SQL syntax")):
        node.configure(**sections)
        assert cause in node.run("check", status=1)


def test_where_takes_the_usual_conditions(skus, start_node):
    conditions = {"code IN ('a', \"b\") && NOT (price > 10 OR on_sale = b'0')": [1],
                  "code != 'it''s; -- ?%s'": [1, 2, 5],
                  "`price` BETWEEN 5 AND 10.5 AND code IS NOT NULL": [1, 5],
                  "'e' = LOWER (code) OR -1 > - - price": [5]}
    node = start_node(**{f"w{n}": dict(table="sku", columns="id", where=where) for n, where in enumerate(conditions)})
    for n, expected in enumerate(conditions.values()):
        assert [row["id"] for row in node.get(f"/w{n}?id=1&id=2&id=5").data if row] == expected
