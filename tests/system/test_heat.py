"""Promotion, demotion, refresh-ahead, plans and renewal.

The schedules go by the wall clock. So these tests step only that clock, and the feed does not lag.
"""

import collections
import datetime
import re

import pytest

from entries import hot_entry, hot_name, read_hot
from servers import wait_until, wait_until_none_left

HEAT = dict(hot_rate=10, cool_after="4m", hot_ttl="5m", audit_every="off")
PINNED, COOLING, ENDS = "shopcache:{shop}:pinned", "shopcache:{shop}:cooling", "shopcache:{shop}:ends"


def is_hot(redis, id):
    return redis.exists(f"cache:shop:hot:{id}")


def read_until(node, ids, condition):
    connection = node.connect()
    wait_until(lambda: [connection.get(f"/shop/{id}") for id in ids] and condition())


def wait_for_maintenance(redis):
    """Until a keeper has taken in its sightings, and done what is due. The end of a plan is the last step of
    a pass, and the first such pass may have begun before this call."""
    for _ in range(2):
        redis.zadd(ENDS, {99_999: 0})
        wait_until(lambda: redis.zscore(ENDS, 99_999) is None)


def test_a_popular_id_is_promoted_amid_a_scan_without_a_select_and_demoted_after(
        sql, start_node, redis, to_mysql, clock):
    sql.add_shops(200)
    node = start_node(shop=HEAT)
    connection, name = node.connect(), node.shop(1).name
    for id in range(100, 200):
        for each in (id, 1, 9999):
            connection.get(f"/shop/{each}")
    wait_for_maintenance(redis)
    assert node.metric('hot_ids{kind="promoted"}') == 1
    assert redis.keys("cache:shop:hot:*") == ["cache:shop:hot:1"] and not redis.exists("cache:shop:1")
    assert hot_name(redis, 1) == name and to_mysql.selects == 102
    assert 1700 < redis.ttl("cache:shop:hot:1") <= 1980

    clock.step(210)
    wait_for_maintenance(redis)
    assert is_hot(redis, 1)
    clock.step(32)
    wait_for_maintenance(redis)
    assert not redis.exists("cache:shop:hot:1", COOLING, "shopcache:{shop}:promoted") and node.shop(1).name == name
    assert (node.metric("promotions_total"), node.metric("demotions_total")) == (1, 1)


def test_an_id_stays_hot_while_any_node_reads_it_at_half_the_rate(start_node, redis, clock):
    first, second = start_node(shop=HEAT), start_node(shop=dict(HEAT, hot_rate=40))
    read_until(first, [1, 2], lambda: is_hot(redis, 1) and is_hot(redis, 2))
    first.stop()
    clock.step(120)
    connection = second.connect()

    def read_30_times_in_a_second():
        clock.advance(2)  # The node forgets its earlier counts.
        for _ in range(29):
            connection.get("/shop/1")
        clock.advance(1)
        connection.get("/shop/1")
        wait_for_maintenance(redis)
        return redis.zscore(COOLING, 1) > clock.now_ms() + 200_000

    wait_until(read_30_times_in_a_second, seconds=5)
    clock.step(122)
    wait_for_maintenance(redis)
    assert is_hot(redis, 1) and not is_hot(redis, 2)


def test_pins_and_another_programs_hot_keys_are_never_demoted(start_node, redis, clock):
    node = start_node(shop=HEAT)
    node.run("warm", "shop", 1)
    redis.set("cache:shop:hot:2", hot_entry(2, "theirs", 600_000), ex=600)
    read_until(node, range(1, 6), lambda: redis.zcard(COOLING) == 4 and is_hot(redis, 3) and is_hot(redis, 4))
    wait_for_maintenance(redis)
    node.run("warm", "shop", 3)
    redis.set("cache:shop:hot:4", hot_entry(4, "theirs", 600_000), keepttl=True)
    clock.step(242)
    wait_for_maintenance(redis)
    assert not redis.exists(COOLING)
    assert [id for id in range(1, 6) if is_hot(redis, id)] == [1, 2, 3, 4]
    assert hot_name(redis, 2) == "theirs" and redis.ttl("cache:shop:hot:3") == -1


def test_a_promoted_entry_survives_a_write_and_each_rebuild_renews_its_ttl(start_node, redis):
    node = start_node(shop=dict(hot_rate=10))
    read_until(node, [1], lambda: hot_name(redis, 1))
    redis.expire("cache:shop:hot:1", 100)
    node.rename(1, "new")
    node.sync()
    assert wait_until(lambda: hot_name(redis, 1)) == "new"
    assert read_hot(redis, 1)["promoted"] and redis.ttl("cache:shop:hot:1") > 1700
    lasting = "shopcache:(token|checkpoint:.*|.*:lease)"
    wait_until(lambda: all(re.fullmatch(lasting, key) for key in redis.keys() if redis.ttl(key) == -1))


def test_no_more_than_1000_ids_are_promoted(sql, start_node, redis):
    sql.add_shops(1010)
    node = start_node(shop=dict(HEAT, hot_rate=1))

    def read(ids):
        assert all(node.get("/shop?" + "&".join(f"id={id}" for id in ids)).data)

    def read_the_cold_ids():
        hot = set(map(int, redis.zrange(COOLING, 0, -1)))
        cold = [id for id in range(1, 1001) if id not in hot]
        for first in range(0, len(cold), 100):
            read(cold[first:first + 100])
        return not cold

    wait_until(read_the_cold_ids)
    read(range(1001, 1011))
    wait_for_maintenance(redis)
    assert len(redis.keys("cache:shop:hot:*")) == 1000


def test_hot_rate_off_promotes_nothing(start_node, redis):
    node = start_node(shop=dict(hot_rate="off"))
    connection = node.connect()
    assert {connection.get("/shop/1").status for _ in range(300)} == {200}
    wait_for_maintenance(redis)
    assert redis.keys("cache:*") == ["cache:shop:1"]


def test_a_pin_with_no_traffic_is_refreshed_before_it_expires_and_once_across_nodes(
        start_node, redis, to_mysql, clock):
    nodes = [start_node(shop=dict(hot_ttl="1h", audit_every="off")) for _ in range(3)]
    nodes[0].run("warm", "shop", 1)
    for selects in (2, 3, 4):
        due, expiry = redis.zscore(PINNED, 1), read_hot(redis, 1)["expireTime"]
        assert clock.now_ms() + 3_000_000 < due <= expiry - 2000
        clock.step((due - clock.now_ms()) / 1000)
        wait_until(lambda: redis.zscore(PINNED, 1) > expiry)
        wait_for_maintenance(redis)
        assert read_hot(redis, 1)["expireTime"] > expiry + 3_000_000 and to_mysql.selects == selects


def test_a_long_first_ttl_that_a_write_cuts_short_is_still_refreshed(start_node, redis, clock):
    node = start_node(shop=dict(hot_ttl="1m"))
    node.run("warm", "shop", 1, "--for", "1h")
    node.rename(1, "new")
    node.sync()
    wait_for_maintenance(redis)
    assert wait_until(lambda: hot_name(redis, 1)) == "new"
    for _ in range(2):
        clock.step(67)
        wait_for_maintenance(redis)
        assert 0 < read_hot(redis, 1)["expireTime"] - clock.now_ms() <= 66_000


def test_a_plan_goes_ahead_without_a_row_that_is_too_large(sql, start_node, redis):
    sql("ALTER TABLE tb_shop MODIFY images LONGTEXT; UPDATE tb_shop SET images = REPEAT('a', 5e6) WHERE id = 2")
    node = start_node()
    node.run("warm", "shop", "1-3", "--at", "+100ms")
    node.wait_for_log("shop 2 is larger than")
    wait_until(lambda: not redis.exists("shopcache:{shop}:starts"))
    assert set(redis.zrange(PINNED, 0, -1)) == {"1", "3"}


def test_with_refresh_ahead_off_a_reader_starts_the_rebuild(start_node, redis, clock):
    node = start_node(shop=dict(refresh_ahead="off"))
    node.run("warm", "shop", 1)
    clock.step(60)
    wait_for_maintenance(redis)
    assert node.shop(1).source == "stale"
    wait_until(lambda: read_hot(redis, 1)["expireTime"] > clock.now_ms())


@pytest.mark.slow
@pytest.mark.parametrize("ttl", [[], ["--for", "400s"]])
def test_10000_ids_warmed_at_once_are_reloaded_over_the_jitter_window(sql, new_node, redis, clock, ttl):
    sql.add_shops(10_000)
    node = new_node(shop=dict(hot_ttl="400s", jitter="50%")).prepare()
    node.run("warm", "shop", "1-10000", *ttl)
    slices = collections.Counter(due // 20_000 for _, due in redis.zrange(PINNED, 0, -1, withscores=True))
    assert len(slices) >= 10 and max(slices.values()) < 1300
    node.start(awaits_keeper=False)
    clock.step(600)
    wait_until_none_left(lambda: redis.zcount(PINNED, 0, clock.now_ms() + 60_000))
    assert node.metric('rebuilds_total{result="done"}') >= 10_000 and redis.zcard(PINNED) == 10_000


@pytest.mark.parametrize("refresh_ahead, is_read", [("on", False), ("off", False), ("on", True)])
def test_a_pin_outlives_the_eviction_of_its_hot_key(start_node, redis, clock, refresh_ahead, is_read):
    node = start_node(shop=dict(hot_ttl="1h", refresh_ahead=refresh_ahead))
    node.run("warm", "shop", 1)
    redis.delete("cache:shop:hot:1")
    if is_read:
        node.shop(1)
    else:
        clock.step(4000)
    wait_for_maintenance(redis)
    assert hot_name(redis, 1) and redis.ttl("cache:shop:hot:1") == -1 and redis.zscore(PINNED, 1)


def test_a_cool_that_meets_the_return_of_an_evicted_pin_wins(start_node, redis, to_mysql):
    node = start_node(shop=dict(hot_ttl="1h"))
    node.run("warm", "shop", 1)
    redis.delete("cache:shop:hot:1")
    hold = to_mysql.hold_selects(times=1)
    redis.zadd(PINNED, {1: 0})
    hold.wait()
    node.run("cool", "shop", 1)
    hold.release()
    wait_for_maintenance(redis)
    assert node.metric('rebuilds_total{result="done"}') == 1 and not is_hot(redis, 1)


def test_a_plan_warms_and_cools_on_time_across_a_restart(start_node, redis, clock):
    node = start_node(shop=dict(pin=3))
    node.stop()
    at = datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=8))) + datetime.timedelta(hours=1)
    assert node.run("warm", "shop", "1-3", "--at", at.isoformat(), "--until", "+2h") == "planned 3 shop ids\n"
    node.start()
    for minutes, hot in ((59, [3]), (1, [1, 2, 3]), (59, [1, 2, 3]), (1, [3])):
        clock.step(60 * minutes)
        wait_for_maintenance(redis)
        assert [id for id in (1, 2, 3) if hot_name(redis, id)] == hot
    assert redis.keys("cache:*") == ["cache:shop:hot:3"] and not redis.exists(ENDS)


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
    assert not redis.exists(ENDS)
    assert "1 had another plan" in node.run("warm", "shop", 1)
    assert redis.zrange("shopcache:{shop}:starts", 0, -1) == ["2"]
    node.run("cool", "shop", "1-2")
    assert sorted(redis.keys()) == ["shopcache:token", "shopcache:{shop}:lease"]


def test_a_bad_plan_is_refused(new_node, redis):
    node = new_node()
    for arguments, cause in [
            (["--at", "tomorrow"], "not a time"), (["--at", "2999-02-30T10:00"], "not a time"),
            (["--until", "2001-01-01T00:00"], "later than now"), (["--at", "+2h", "--until", "+1h"], "later than --at"),
            (["--at", "2001-01-01T00:00"], "in the past"), (["--at", "+1h", "--for", "1h"], "use --until")]:
        assert cause in node.run("warm", "shop", 1, *arguments, status=2)
    assert redis.keys() == []


def test_renew_on_read_extends_a_row_once_past_half_its_ttl(start_node, redis):
    node = start_node(server=dict(workers=1), shop=dict(renew_on_read="on"), local=dict(size=0))
    for id, value, ttl in ((1, '{"id":1}', 1000), (999, "", 100), (2, '{"id":2}', 800)):
        redis.set(f"cache:shop:{id}", value, ex=ttl)
        node.shop(id)
    wait_until(lambda: 1700 < redis.ttl("cache:shop:2") <= 1980)
    assert redis.ttl("cache:shop:1") <= 1000 and redis.ttl("cache:shop:999") <= 100
