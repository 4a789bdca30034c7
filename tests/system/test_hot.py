"""Hot ids: logical expiry and the rebuild."""

import json

from entries import hot_entry, hot_name, now_ms, overwrite, read_hot, set_expired
from servers import wait_until, wait_until_none_left


def read_when_rebuilt(node, id):
    return wait_until(lambda: (response := node.shop(id)).source != "stale" and response)


def test_a_hot_entry_decides_without_mysql(node, redis, to_mysql):
    redis.set("cache:shop:hot:1", hot_entry(1, "hot", 60_000))
    redis.set("cache:shop:1", '{"id":1,"name":"plain"}')
    response = node.shop(1)
    assert (response.name, response.source, to_mysql.selects) == ("hot", "redis", 0)


def test_200_readers_of_an_expired_id_get_the_old_value_while_one_select_runs(
        start_node, redis, sql, to_mysql):
    sql.rename(1, "new")
    nodes = [start_node(shop=dict(hot_rate="off", audit_every="off")) for _ in range(2)]
    set_expired(redis, 1)
    hold = to_mysql.hold_selects()
    pending = [nodes[i % 2].send("GET", "/shop/1") for i in range(200)]
    responses = [each.result() for each in pending]
    assert {(response.name, response.source) for response in responses} == {("old", "stale")}
    hold.wait()
    assert len(redis.get("lock:shop:1")) == 32
    hold.release()
    wait_until(lambda: not redis.exists("lock:shop:1"))
    assert [read_when_rebuilt(node, 1).name for node in nodes] == ["new", "new"]
    assert to_mysql.selects == 1
    assert 10_000 < read_hot(redis, 1)["expireTime"] - now_ms() <= 22_000
    assert redis.ttl("cache:shop:hot:1") == -1 and not redis.exists("cache:shop:1")


def test_a_local_copy_of_a_hot_entry_expires_with_it(start_node, redis, sql, clock):
    sql.rename(1, "new")
    node = start_node(local=dict(max_age="1h"), shop=dict(audit_every="off"))
    redis.set("cache:shop:hot:1", hot_entry(1, "old", 60_000))
    assert node.shop(1).name == "old"
    clock.advance(60)
    node.sync()
    response = node.shop(1)
    assert (response.name, response.source) == ("old", "stale")
    assert read_when_rebuilt(node, 1).name == "new"


def test_a_hot_key_that_vanishes_falls_back_to_the_ordinary_path(start_node, redis):
    node = start_node(local=dict(size=0))
    node.run("warm", "shop", 1)
    before = node.shop(1).data
    keeper = node.pause("keeper")  # or it would restore the pin
    redis.delete("cache:shop:hot:1")
    after, keys = node.shop(1), redis.keys("cache:*")
    keeper.resume()
    assert after.data == before and keys == ["cache:shop:1"]


def test_a_damaged_hot_entry_is_never_taken_for_not_found(start_node, redis):
    node = start_node(local=dict(size=0))
    for damage in ("garbage", "", "{}", '{"expireTime":1,"data":', '{"expireTime":"soon"}', '{"data":{"id":1}}',
                   '{"expireTime":9999999999999,"data":{}}', '{"expireTime":9999999999999,"data":{"id":2}}',
                   '{"expireTime":9999999999999,"data":"text"}', ["a list"]):
        overwrite(redis, "cache:shop:hot:1", damage)
        response = node.shop(1)
        assert (response.source, response.data) == ("loaded", read_hot(redis, 1)["data"]), damage


def test_a_bare_row_under_the_hot_key_is_served_and_rewritten(node, redis):
    redis.set("cache:shop:hot:1", json.dumps({"id": 1, "name": "bare"}))
    assert node.shop(1).name == "bare"
    wait_until(lambda: "expireTime" in read_hot(redis, 1))


def test_a_full_rebuild_queue_drops_jobs_and_readers_still_get_the_old_value(
        start_node, redis, sql, to_mysql):
    sql.add_shops(1030)
    # The first rebuild is held for as long as 2,000 reads take, and has to keep its lock.
    node = start_node(server=dict(workers=1), mysql=dict(timeout="1m"), shop=dict(audit_every="off", lock_ttl="2m"))
    redis.mset({f"cache:shop:hot:{id}": hot_entry(id, "old", -1) for id in range(1, 1031)})
    hold = to_mysql.hold_selects()
    connection = node.connect()
    for _ in range(2):
        assert {connection.get(f"/shop/{id}").name for id in range(1, 1025)} == {"old"}
    assert node.metric('rebuilds_total{result="dropped"}') == 0
    assert {connection.get(f"/shop/{id}").name for id in range(1025, 1031)} == {"old"}
    assert node.metric('rebuilds_total{result="dropped"}') == 6
    hold.release()
    wait_until_none_left(lambda: 1024 - node.metric('rebuilds_total{result="done"}'))
    assert (hot_name(redis, 1024), hot_name(redis, 1025)) == ("Shop 1024", "old")


def test_pins_are_warm_at_start_and_again_when_redis_loses_them(start_node, redis):
    start_node(shop=dict(pin="1, 3-4"))
    pinned = {f"cache:shop:hot:{id}" for id in (1, 3, 4)}
    wait_until(lambda: set(redis.keys("cache:*")) == pinned)
    redis.flushall()
    wait_until(lambda: set(redis.keys("cache:*")) == pinned)
