"""Promotion, demotion, refresh-ahead, plans and renewal."""

import collections
import datetime
import time

import pytest

from entries import hot_entry, hot_name, now_ms, read_hot
from servers import wait_until

QUICK = dict(hot_rate=10, cool_after="1s")
PINNED, COOLING = "shopcache:{shop}:pinned", "shopcache:{shop}:cooling"


def is_hot(redis, id):
    return redis.exists(f"cache:shop:hot:{id}")


def read_until(node, ids, condition):
    connection = node.connect()
    wait_until(lambda: [connection.get(f"/shop/{id}") for id in ids] and condition())


@pytest.mark.slow
def test_a_popular_id_is_promoted_amid_a_scan_without_a_select_and_demoted_after(
        sql, start_node, redis, to_mysql):
    sql.add_shops(600)
    node = start_node(shop=dict(QUICK, hot_ttl="5m"))
    connection, name = node.connect(), node.shop(1).name
    for id in range(100, 600):
        last_read = time.monotonic()
        for each in (id, 1, 9999):
            connection.get(f"/shop/{each}")
    wait_until(lambda: node.metric('hot_ids{kind="promoted"}') == 1)
    assert redis.keys("cache:shop:hot:*") == ["cache:shop:hot:1"] and not redis.exists("cache:shop:1")
    assert hot_name(redis, 1) == name and to_mysql.selects == 502
    assert 1700 < redis.ttl("cache:shop:hot:1") <= 1980

    wait_until(lambda: not redis.keys("cache:shop:hot:*") and not redis.exists(COOLING, "shopcache:{shop}:promoted"))
    assert time.monotonic() > last_read + 1 and node.shop(1).name == name
    assert (node.metric("promotions_total"), node.metric("demotions_total")) == (1, 1)


def test_an_id_stays_hot_while_any_node_reads_it_at_half_the_rate(start_node, redis):
    first = start_node(shop=dict(hot_rate=10, cool_after="2s"))
    second = start_node(shop=dict(hot_rate=40, cool_after="2s"))
    read_until(first, [1, 2], lambda: is_hot(redis, 1) and is_hot(redis, 2))
    connection, began, reads = second.connect(), time.monotonic(), 0
    while is_hot(redis, 2):
        assert time.monotonic() < began + 20
        reads += 1
        time.sleep(max(0, began + reads / 30 - time.monotonic()))
        connection.get("/shop/1")
    assert redis.zscore(COOLING, 1) > now_ms() and is_hot(redis, 1)


def test_pins_and_another_programs_hot_keys_are_never_demoted(start_node, redis):
    node = start_node(shop=QUICK)
    node.run("warm", "shop", 1)
    redis.set("cache:shop:hot:2", hot_entry(2, "theirs", 600_000), ex=600)
    read_until(node, range(1, 6), lambda: redis.zcard(COOLING) == 4 and is_hot(redis, 3) and is_hot(redis, 4))
    node.run("warm", "shop", 3)
    redis.set("cache:shop:hot:4", hot_entry(4, "theirs", 600_000), keepttl=True)
    wait_until(lambda: not redis.exists(COOLING))
    assert [id for id in range(1, 6) if is_hot(redis, id)] == [1, 2, 3, 4]
    assert hot_name(redis, 2) == "theirs" and redis.ttl("cache:shop:hot:3") == -1


def test_a_promoted_entry_survives_a_write_and_each_rebuild_renews_its_ttl(start_node, redis):
    node = start_node(shop=dict(hot_rate=10))
    read_until(node, [1], lambda: hot_name(redis, 1))
    redis.expire("cache:shop:hot:1", 100)
    node.rename(1, "new")
    wait_until(lambda: hot_name(redis, 1) == "new")
    assert read_hot(redis, 1)["promoted"] and redis.ttl("cache:shop:hot:1") > 1700
    wait_until(lambda: {key.rpartition(":")[2] for key in redis.keys() if redis.ttl(key) == -1} == {"checkpoint"})


def test_no_more_than_1000_ids_are_promoted(sql, start_node, redis):
    sql.add_shops(1010)
    node = start_node(shop=dict(hot_rate=1))
    read_until(node, range(1, 1011), lambda: len(redis.keys("cache:shop:hot:*")) >= 1000)
    sent = node.metric("mysql_queries_total")
    read_until(node, range(1, 1011), lambda: node.metric("mysql_queries_total") > sent + 10)
    assert len(redis.keys("cache:shop:hot:*")) == 1000


def test_hot_rate_off_promotes_nothing(start_node, redis):
    node = start_node(shop=dict(hot_rate="off"))
    read_until(node, [1] * 200, lambda: node.metric("mysql_queries_total") > 30)
    assert redis.keys("cache:*") == ["cache:shop:1"]


def test_a_pin_with_no_traffic_is_refreshed_before_it_expires_and_once_across_nodes(
        start_node, redis, to_mysql):
    nodes = [start_node(shop=dict(hot_ttl="2s")) for _ in range(3)]
    expiries, began = [], time.monotonic()
    nodes[0].run("warm", "shop", 1)
    while len(expiries) < 4:
        expiry = wait_until(lambda: {read_hot(redis, 1)["expireTime"]} - set(expiries)).pop()
        expiries.append(expiry)
    assert all(later - earlier > 1100 for earlier, later in zip(expiries, expiries[1:]))
    assert 4 <= to_mysql.selects <= 1 + (time.monotonic() - began) / 1.1
    assert redis.zscore(PINNED, 1) < read_hot(redis, 1)["expireTime"] - 200


def test_a_long_first_ttl_that_a_write_cuts_short_is_still_refreshed(start_node, redis):
    node = start_node(shop=dict(hot_ttl="500ms"))
    node.run("warm", "shop", 1, "--for", "1h")
    node.rename(1, "new")
    wait_until(lambda: node.metric('rebuilds_total{result="done"}') >= 4)


def test_a_plan_goes_ahead_without_a_row_that_is_too_large(sql, start_node, redis):
    sql("ALTER TABLE tb_shop MODIFY images LONGTEXT; UPDATE tb_shop SET images = REPEAT('a', 5e6) WHERE id = 2")
    node = start_node()
    node.run("warm", "shop", "1-3", "--at", "+100ms")
    node.wait_for_log("shop 2 is larger than")
    wait_until(lambda: not redis.exists("shopcache:{shop}:starts"))
    assert set(redis.zrange(PINNED, 0, -1)) == {"1", "3"}


def test_with_refresh_ahead_off_a_reader_starts_the_rebuild(start_node, redis):
    node = start_node(shop=dict(refresh_ahead="off"))
    node.run("warm", "shop", 1, "--for", "200ms")
    wait_until(lambda: now_ms() > read_hot(redis, 1)["expireTime"] + 200)
    assert node.shop(1).source == "stale"


@pytest.mark.slow
@pytest.mark.parametrize("ttl", [[], ["--for", "4s"]])
def test_10000_ids_warmed_at_once_are_reloaded_over_the_jitter_window(sql, new_node, redis, ttl):
    sql.add_shops(10_000)
    node = new_node(shop=dict(hot_ttl="4s", jitter="50%")).migrate()
    node.run("warm", "shop", "1-10000", *ttl)
    slices = collections.Counter(due // 200 for _, due in redis.zrange(PINNED, 0, -1, withscores=True))
    assert len(slices) >= 10 and max(slices.values()) < 1300
    node.start(awaits_keeper=False)
    wait_until(lambda: node.metric('rebuilds_total{result="done"}') >= 10_000)


@pytest.mark.parametrize("settings, is_read", [
    (dict(hot_ttl="200ms"), False), (dict(hot_ttl="200ms", refresh_ahead="off"), False), (dict(hot_ttl="1h"), True)])
def test_a_pin_outlives_the_eviction_of_its_hot_key(start_node, redis, settings, is_read):
    node = start_node(shop=settings)
    node.run("warm", "shop", 1)
    redis.delete("cache:shop:hot:1")
    if is_read:
        node.shop(1)
    wait_until(lambda: hot_name(redis, 1))
    assert redis.ttl("cache:shop:hot:1") == -1 and redis.zscore(PINNED, 1)


def test_a_cool_that_meets_the_return_of_an_evicted_pin_wins(start_node, redis, to_mysql):
    node = start_node(shop=dict(hot_ttl="1h"))
    node.run("warm", "shop", 1)
    redis.delete("cache:shop:hot:1")
    hold = to_mysql.hold_selects(times=1)
    redis.zadd(PINNED, {1: 0})
    hold.wait()
    node.run("cool", "shop", 1)
    hold.release()
    wait_until(lambda: node.metric('rebuilds_total{result="done"}') == 1)
    wait_until(lambda: not is_hot(redis, 1))


def test_a_plan_warms_and_cools_on_time_across_a_restart(start_node, redis):
    node = start_node(shop=dict(pin=3))
    node.stop()
    at = datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=8))) + datetime.timedelta(seconds=1.5)
    assert node.run("warm", "shop", "1-3", "--at", at.isoformat(), "--until", "+4s") == "planned 3 shop ids\n"
    assert not is_hot(redis, 1)
    node.start()
    wait_until(lambda: hot_name(redis, 1) and hot_name(redis, 2))
    assert time.time() >= at.timestamp() - 0.001
    wait_until(lambda: not redis.exists("shopcache:{shop}:ends"))
    assert time.time() >= at.timestamp() + 2.4
    assert redis.keys("cache:*") == ["cache:shop:hot:3"]


def test_a_warm_that_fails_for_one_id_changes_only_the_others_plans(new_node, redis):
    node = new_node(shop=dict(lock_ttl="500ms"))
    node.run("warm", "shop", "1-2", "--at", "+1h")
    redis.set("lock:shop:1", "another's")
    assert "stays locked" in node.run("warm", "shop", "1-2", "--until", "+1h", status=1)
    assert [redis.zrange("shopcache:{shop}:" + name, 0, -1) for name in ("starts", "ends")] == [["1"], ["2"]]


def test_a_new_plan_replaces_the_old_and_cool_drops_it(new_node, redis):
    node = new_node()
    node.run("warm", "shop", 1, "--until", "+1h")
    assert hot_name(redis, 1)
    assert "1 had another plan" in node.run("warm", "shop", "1-2", "--at", "2999-01-01 20:00")
    assert not redis.exists("shopcache:{shop}:ends")
    assert "1 had another plan" in node.run("warm", "shop", 1)
    assert redis.zrange("shopcache:{shop}:starts", 0, -1) == ["2"]
    node.run("cool", "shop", "1-2")
    assert redis.keys() == []


@pytest.mark.parametrize("arguments, cause", [
    (["--at", "tomorrow"], "not a time"), (["--at", "2999-02-30T10:00"], "not a time"),
    (["--until", "2001-01-01T00:00"], "later than now"), (["--at", "+2h", "--until", "+1h"], "later than --at"),
    (["--at", "2001-01-01T00:00"], "in the past"), (["--at", "+1h", "--for", "1h"], "use --until")])
def test_a_bad_plan_is_refused(new_node, redis, arguments, cause):
    assert cause in new_node().run("warm", "shop", 1, *arguments, status=2)
    assert redis.keys() == []


def test_renew_on_read_extends_a_row_once_past_half_its_ttl(start_node, redis):
    node = start_node(server=dict(workers=1), shop=dict(renew_on_read="on"), local=dict(size=0))
    for id, value, ttl in ((1, '{"id":1}', 1000), (999, "", 100), (2, '{"id":2}', 800)):
        redis.set(f"cache:shop:{id}", value, ex=ttl)
        node.shop(id)
    wait_until(lambda: 1700 < redis.ttl("cache:shop:2") <= 1980)
    assert redis.ttl("cache:shop:1") <= 1000 and redis.ttl("cache:shop:999") <= 100
