"""Ordinary ids: the pass-through cache, negative entries, and single flight."""

import json
import re

from entries import overwrite
from node import MOVABLE
from servers import BUILD, MODULE, wait_until

NO_LOCAL = dict(size=0)


def test_a_shop_is_its_columns_in_camel_case_without_nulls(node, sql):
    sql("""REPLACE INTO tb_shop VALUES (7, '茶/馆', 2, 'a,b', NULL, 'here', 120.149192, 30, NULL,
           4215, 3, 37, '10:00-22:00', '2021-12-22 18:10:39', NULL)""")
    expected = ('{"success":true,"data":{"id":7,"name":"茶/馆","typeId":2,"images":"a,b",'
                '"address":"here","x":120.149192,"y":30,"sold":4215,"comments":3,"score":37,'
                '"openHours":"10:00-22:00","createTime":"2021-12-22T18:10:39"}}')
    assert node.shop(7).body.decode() == expected
    assert node.get("/api/shop/7").body.decode() == expected


def test_a_read_goes_to_mysql_then_redis_then_memory(start_node, to_mysql):
    first, second = (start_node(local=dict(max_age="1h")) for _ in range(2))
    responses = [first.shop(2), first.shop(2), second.shop(2), second.shop(2)]
    assert [response.source for response in responses] == ["loaded", "local", "redis", "local"]
    assert len({(response.body, response.headers["ETag"]) for response in responses}) == 1
    assert to_mysql.selects == 1


def test_a_local_copy_ends_at_max_age(start_node, redis, clock):
    node = start_node(local=dict(max_age="10m"), shop=dict(audit_every="off"))
    name = node.shop(2).name
    redis.set("cache:shop:2", '{"id":2,"name":"changed unannounced"}')
    clock.advance(540)
    node.sync()
    assert node.shop(2).name == name
    clock.advance(60)
    node.sync()
    assert node.shop(2).name == "changed unannounced"


def test_only_the_tests_builds_have_a_clock_that_can_be_moved():
    for name in ["shopcache", *[MODULE.name] * MODULE.exists()]:
        assert b"SHOPCACHE_TEST_CLOCK" in (MOVABLE / name).read_bytes()
        assert not re.search(b"SHOPCACHE_TEST_CLOCK|clock_offsets", (BUILD / name).read_bytes())


def test_entries_get_jittered_ttls(node, redis):
    for id in range(1, 41):
        assert node.shop(id).data == json.loads(redis.get(f"cache:shop:{id}"))
    ttls = [redis.ttl(f"cache:shop:{id}") for id in range(1, 41)]
    assert 1750 < min(ttls) and max(ttls) <= 1980 and max(ttls) - min(ttls) > 90
    assert redis.keys("lock:*") == []


def test_a_missing_row_leaves_a_negative_entry(start_node, redis, to_mysql):
    node = start_node(local=NO_LOCAL)
    assert [node.shop(999).refusal(404) for _ in range(3)] == ["店铺不存在!"] * 3
    assert redis.get("cache:shop:999") == "" and 100 < redis.ttl("cache:shop:999") <= 132
    assert to_mysql.selects == 1


def test_200_readers_of_a_cold_id_on_two_nodes_cause_one_select(start_node, sql, to_mysql):
    nodes = [start_node(shop=dict(lock_wait="20s", hot_rate="off")) for _ in range(2)]
    to_mysql.slow(to_mysql.SELECT, 0.2)
    pending = [nodes[i % 2].send("GET", "/shop/5") for i in range(200)]
    name = sql.value("SELECT name FROM tb_shop WHERE id = 5")
    assert [each.result().name for each in pending] == [name] * 200
    assert to_mysql.selects == 1


def test_a_worker_serves_other_ids_while_a_miss_is_held(start_node, to_mysql):
    node = start_node(server=dict(workers=1), local=NO_LOCAL)
    node.shop(1)
    hold = to_mysql.hold_selects(times=1)
    miss = node.send("GET", "/shop/2")
    hold.wait()
    assert [node.shop(1).source, node.shop(3).source] == ["redis", "loaded"]
    hold.release()
    assert miss.result().data["id"] == 2


def test_readers_stop_waiting_for_a_lock_and_share_a_select_that_is_not_stored(
        start_node, redis, to_mysql):
    node = start_node(server=dict(workers=1), local=dict(max_age="1h"), shop=dict(lock_wait="100ms"))
    redis.set("lock:shop:4", "1")
    pending = [node.send("GET", "/shop/4") for _ in range(20)]
    assert {each.result().data["id"] for each in pending} == {4}
    assert to_mysql.selects == 1
    assert (redis.get("cache:shop:4"), redis.get("lock:shop:4")) == (None, "1")


def test_a_reader_that_lost_the_lock_takes_the_winners_entry(start_node, redis, to_redis, to_mysql):
    node = start_node(shop=dict(lock_wait="20s"))
    redis.set("lock:shop:4", "theirs")
    pending = node.send("GET", "/shop/4")
    wait_until(lambda: to_redis.count("lock:shop:4") >= 2)
    redis.set("cache:shop:4", '{"id":4,"name":"theirs"}')
    assert pending.result().name == "theirs" and to_mysql.selects == 0


def test_a_damaged_entry_is_a_miss_and_is_replaced(start_node, redis):
    node = start_node(local=NO_LOCAL)
    for damage in ('{"id":3,"name":"cut', "null", "[]", "{}", '{"id":4,"name":"another shop"}', b"\xff\x00",
                   '{"id":3,"name":7}', '{"id":3} and more', '{"id":3,"x":NaN}', ["a list"]):
        overwrite(redis, "cache:shop:3", damage)
        response = node.shop(3)
        assert response.source == "loaded" and json.loads(redis.get("cache:shop:3")) == response.data, damage


def test_a_bad_id_is_refused(node, redis, to_mysql):
    for id in ("abc", "-1", "1.5", str(2 ** 64), "", "+1", "1e3", "%201", "1%0A", "1/2", "%EF%BC%91", "9" * 400):
        assert "whole number from 0 to 9223372036854775807" in node.shop(id).refusal(400), id
    assert redis.keys("*:shop:*") == [] and to_mysql.selects == 0


def test_the_smallest_and_largest_ids_are_served(node, sql):
    sql("UPDATE tb_shop SET id = 0 WHERE id = 1")
    sql("UPDATE tb_shop SET id = %s WHERE id = 2", 2 ** 63 - 1)
    assert [node.shop(id).data["id"] for id in (0, 2 ** 63 - 1)] == [0, 2 ** 63 - 1]


def test_leading_zeros_name_the_same_shop(node, redis):
    assert node.shop("007").data == node.shop(7).data
    assert redis.keys("cache:*") == ["cache:shop:7"]


def test_head_and_etag(node):
    connection = node.connect()
    full = connection.get("/shop/1")
    head = connection.send("HEAD", "/shop/1").result()
    assert (head.body, head.headers["Content-Length"]) == (b"", str(len(full.body)))
    tag = full.headers["ETag"]
    for offered in (tag, f'"other", W/{tag}', "*"):
        response = node.get("/shop/1", {"If-None-Match": offered})
        assert (response.status, response.body, response.headers["ETag"]) == (304, b"", tag)
    node.rename(1, "changed")
    assert node.get("/shop/1", {"If-None-Match": tag}).name == "changed"


def test_unknown_routes_and_methods(node):
    assert node.get("/nothing/1").refusal(404)
    response = node.request("POST", "/shop/1")
    assert response.refusal(405) and response.headers["Allow"] == "GET, HEAD, PATCH, DELETE"
    assert node.request("POST", "/healthz").refusal(405)


def test_the_columns_come_from_the_configuration_and_the_table(start_node, sql):
    sql("CREATE TABLE people (no INT PRIMARY KEY, full_name TEXT, secret TEXT, n INT(6) ZEROFILL);"
        "INSERT INTO people VALUES (1, 'Ann', 'hidden', 42)")
    node = start_node(person=dict(table="people", columns="full_name, n"))
    assert node.get("/person/1").body == b'{"success":true,"data":{"no":1,"fullName":"Ann","n":42}}'
    assert node.request("DELETE", "/person/1").refusal(405)
