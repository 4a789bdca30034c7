"""Flushes: what they cost, what they spare, and the scan that only Java needs."""

import contextlib
import json
import time

import pytest

from entries import hot_name
from node import BULK
from servers import wait_until
from topologies import start_cluster_of_one

QUIET = dict(hot_rate="off", audit_every="off")

FAMILY = """CREATE TABLE box (id INT PRIMARY KEY);
            CREATE TABLE item (id INT PRIMARY KEY, box INT, FOREIGN KEY (box) REFERENCES box (id) ON DELETE {});
            INSERT INTO box VALUES (1), (2), (3), (4);
            INSERT INTO item VALUES (1, 1), (2, 2), (3, 2)"""


def start_family(start_node, sql, rule="CASCADE", **sections):
    sql(FAMILY.format(rule))
    return start_node(**dict(shop=None, box=dict(table="box", columns="*", writable="on", **QUIET),
                             item=dict(table="item", columns="*", hot_ttl="1h", **QUIET),
                             local=dict(max_age="1h")) | {"list items": dict(entity="item", by="box")} | sections)


def calls(redis, *commands):
    """How many Redis has run of those commands, or of any. Those in scripts count too."""
    return sum(stats["calls"] for name, stats in redis.info("commandstats").items()
               if not commands or name.removeprefix("cmdstat_") in commands)


@pytest.mark.each_feed
def test_a_flush_scans_nothing_and_a_hot_id_costs_one_load_on_all_nodes(start_node, sql, redis):
    nodes = [start_family(start_node, sql)]
    nodes.append(start_node(**{"shop": None} | {name: settings for name, settings in nodes[0].sections.items()
                                                if name in ("box", "item", "list items")}))
    nodes[0].run("warm", "item", 1)
    assert nodes[0].get("/item/2").source == "loaded"
    nodes[0].run("purge", "item", "--all")
    sql.sync()
    pending = [node.send("GET", "/item/1") for node in nodes * 10]
    assert [each.result().source for each in pending].count("loaded") >= 1
    assert sum(node.metric("loads_total") for node in nodes) == 2
    assert [nodes[1].get("/item/2").source, nodes[0].get("/item/2").source] == ["loaded", "redis"]
    assert redis.exists("cache:item:hot:1") and not redis.exists("cache:item:1")
    assert calls(redis, "scan") == 0 and not nodes[0].bypassed()


@pytest.mark.each_feed
@pytest.mark.parametrize("rule", ["CASCADE", "SET NULL"])
def test_a_deletion_through_the_api_is_acknowledged_only_with_its_cascade(start_node, sql, rule):
    node = start_family(start_node, sql, rule)
    for path in ("/item/1", "/item/2", "/items/1", "/items/2"):
        assert node.get(path).status == 200
    assert node.request("DELETE", "/box/2").status == 200
    assert node.get("/item/2").json.get("data") == (None if rule == "CASCADE" else {"id": 2})
    assert node.get("/items/2").data == []
    assert node.get("/items/1").source == "local"


@pytest.mark.parametrize("state", ["a frozen keeper", "no feed"])
def test_a_cascade_that_the_feed_does_not_report_is_flushed_instead(start_node, sql, state):
    node = start_family(start_node, sql, mysql=dict(max_lag="1h", **dict(feed="none") if state == "no feed" else {}))
    assert [node.get(path).status for path in ("/item/2", "/items/2")] == [200, 200]
    if state == "a frozen keeper":
        node.pause("keeper")
    assert node.request("DELETE", "/box/2").status == 200
    assert node.get("/item/2").status == 404 and node.get("/items/2").data == []


@pytest.mark.each_feed
def test_a_reload_flushes_only_what_it_adds_and_two_files_can_share_the_keys(start_node, new_node, sql):
    both = dict(local=dict(size=0), shop=QUIET)
    first = start_node(**both)
    first.shop(1)
    second = new_node(**both, type=dict(table="tb_shop_type", columns="*", **QUIET)).prepare().start()
    second.sync()
    assert [second.get(path).source for path in ("/shop/1", "/type/1")] == ["redis", "loaded"]
    for name in "abc":
        sql.rename(2, name)
        sql.sync()
        assert first.shop(2).name == second.shop(2).name == name
        assert {first.shop(1).source, second.shop(1).source, second.get("/type/1").source} == {"redis"}
    assert [node.metric("sweeps_total") for node in (first, second)] == [1, 1]


@pytest.mark.parametrize("key", ["shopcache:{shop}:lease", "shopcache:checkpoint:*", "shopcache:token"])
def test_an_evicted_key_costs_a_flush_at_most(start_node, redis, key):
    node = start_node(local=dict(size=0), shop=QUIET)
    redis.set("cache:shop:1", '{"id":1,"name":"wrong"}')
    assert redis.delete(*redis.keys(key)) == 1
    wait_until(lambda: "token" in key or node.metric("sweeps_total") == 2)
    wait_until(lambda: node.shop(2).source == "redis")
    assert (node.shop(1).name == "wrong") == ("token" in key)


def test_a_shops_entry_is_the_same_json_to_java_and_its_reads_do_not_wait_for_the_scan(start_node, redis):
    node = start_node(local=dict(size=0), shop=QUIET)
    redis.mset({"cache:shop:2": '{"id":2,"name":"wrong"}', "cache:shop:3": '{"id":3,"name":"wrong"}'})
    redis.set("shopcache:scan", "another node is at it")
    redis.delete(*redis.keys("shopcache:checkpoint:*"))
    node.sync()
    assert [node.shop(1).source, node.shop(1).source] == ["loaded", "redis"] and node.shop(2).name != "wrong"
    assert json.loads(redis.get("cache:shop:1")) == node.shop(1).data and redis.exists("cache:shop:3")

    redis.delete("shopcache:scan")
    wait_until(lambda: not redis.exists("cache:shop:3"))
    wait_until(lambda: redis.set("cache:shop:4", '{"id":4,"name":"from Java"}') and node.shop(4).name == "from Java")
    assert node.shop(1).source == "redis"


@pytest.mark.parametrize("mode", ["standalone", "cluster"])
def test_a_load_from_before_a_flush_leaves_nothing_that_java_would_trust(scratch, redis_server, start_node, to_mysql,
                                                                         mode):
    with contextlib.ExitStack() as stack:
        server = start_cluster_of_one(scratch, stack) if mode == "cluster" else redis_server
        node = start_node(redis=dict(mode=mode, address=f"127.0.0.1:{server.port}"), local=dict(size=0), shop=QUIET)
        stack.callback(node.stop)
        for id, status in (777, 404), (1, 200):
            node.sync()
            hold = to_mysql.hold_selects(1)
            pending = node.send("GET", f"/shop/{id}")
            hold.wait()
            node.run("purge", "shop", "--all")
            hold.release()
            assert pending.result().status == status and not server.client.keys("cache:*")
        node.sync()
        assert [node.shop(1).source, node.shop(1).source] == ["loaded", "redis"]


def test_flushes_that_keep_coming_do_not_keep_a_scan_from_its_end(start_node, redis):
    node = start_node(shop=dict(layout="logical", **QUIET))
    node.run("warm", "shop", "1-60")
    redis.mset({f"filler:{n}": n for n in range(20_000)})
    redis.mset({f"cache:shop:{id}": f'{{"expireTime":1,"data":{{"id":{id},"name":"wrong"}}}}' for id in range(1, 61)})

    def flush_and_look():
        redis.delete(*redis.keys("shopcache:checkpoint:*") or ["none"])
        values = map(json.loads, redis.mget(f"cache:shop:{id}" for id in range(1, 61)))
        return all(value["data"]["name"] != "wrong" for value in values)

    wait_until(flush_and_look)


def test_a_row_without_an_epoch_is_loaded_again_when_it_is_promoted(start_node, redis):
    node = start_node(shop=dict(hot_rate=10, audit_every="off"))
    redis.set("cache:shop:1", '{"id":1,"name":"from Java"}')
    assert wait_until(lambda: node.shop(1) and hot_name(redis, 1)) != "from Java"


@pytest.mark.binlog
def test_the_audit_flushes_the_table_of_a_wrong_entry(start_node, sql):
    sql(FAMILY.format("CASCADE"))
    node = start_node(item=dict(table="item", columns="*", audit_every="20ms"), shop=QUIET, local=dict(max_age="1h"),
                      twin=dict(table="item", columns="*", **QUIET),
                      **{"list items": dict(entity="item", by="box")})
    node.allow_log("the feed has missed a change, so its table is flushed")
    assert {node.get(path).status for path in ("/item/1", "/twin/2", "/items/4", "/shop/1")} == {200}
    sql("SET sql_log_bin = 0; UPDATE item SET box = 4")
    wait_until(lambda: node.metric("audit_wrong_total"))
    assert node.get("/twin/2").data["box"] == 4 and len(node.get("/items/4").data) == 3
    assert node.shop(1).source == "local"


@pytest.mark.parametrize("id", [1, 999], ids=["row", "negative entry"])
def test_a_local_copy_ends_with_its_entry(start_node, redis, clock, id):
    node = start_node(local=dict(max_age="1h"), mysql=dict(max_lag="1h"), shop=QUIET)
    redis.set(f"cache:shop:{id}", '{"id":1}' if id == 1 else "", ex=60)
    assert node.shop(id).source == "redis"
    for seconds, is_copy in ((30, True), (31, False)):
        clock.advance(seconds)
        node.sync()
        assert (node.shop(id).source in ("local", "nginx")) == is_copy


@pytest.mark.slow
@pytest.mark.each_feed
def test_idle_tables_cost_redis_next_to_nothing(start_node, sql, redis):
    """A slow machine only lowers the rate."""
    tables = {f"t{n}": dict(table=f"t{n}", columns="*") for n in range(100)}
    sql(";".join(f"CREATE TABLE {name} (id INT PRIMARY KEY)" for name in tables))
    node = start_node(mysql=BULK, **tables)
    node.sync()
    wait_until(lambda: calls(redis, "evalsha") > len(tables))  # A start looks at each entity's schedules once.
    began, before = time.monotonic(), calls(redis)
    time.sleep(3)
    assert 0 < (calls(redis) - before) / (time.monotonic() - began) < 300
