"""The lock as a permit to store. A proxy holds a reply back to put each race in order."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from client import TOKEN
from entries import hot_name, set_expired
from servers import wait_until

# Only an invalidation can end a local copy in these tests.
LASTING = dict(max_age="1h")


@pytest.fixture
def start_alone(start_node, redis):
    """Starts a node and pauses its keeper, whose feed and notices would soon make up for a worker's mistake.
    Returns the node, and a connection to each worker."""
    with contextlib.ExitStack() as stack:
        def start(workers=2, **mysql):
            node = start_node(server=dict(workers=workers), local=LASTING, mysql=dict(mysql, max_lag="1m"),
                              shop=dict(lock_wait="20s"))
            connections = node.connect_to_each_worker()
            # After a new link to Redis, a node distrusts the entries that it writes until the keeper's next round.
            # So each worker's loop, loader and rebuild thread open their links now.
            for id, connection in enumerate(connections, 11):
                set_expired(redis, id + 10)
                connection.get(f"/shop/{id + 10}")
                connection.send("PUT", "/shop", dict(id=id, sold=1), HTTP_AUTHORIZATION=f"Bearer {TOKEN}").result()
            wait_until(lambda: node.metric('rebuilds_total{result="done"}') >= workers)
            node.sync()
            stack.callback(node.pause("keeper").resume)
            return node, connections
        yield start


def test_a_miss_that_lost_its_lock_neither_stores_nor_unlocks(start_node, redis, to_mysql):
    node = start_node(local=LASTING)
    hold = to_mysql.hold_selects()
    pending = node.send("GET", "/shop/1")
    hold.wait()
    assert redis.set("lock:shop:1", "another", xx=True)
    hold.release()
    assert pending.result().data["id"] == 1
    assert (redis.get("lock:shop:1"), redis.get("cache:shop:1")) == ("another", None)
    redis.delete("lock:shop:1")
    assert node.shop(1).source == "loaded"


def test_a_rebuild_that_lost_its_lock_neither_stores_nor_unlocks(node, redis, to_mysql):
    set_expired(redis, 1)
    hold = to_mysql.hold_selects()
    node.shop(1)
    hold.wait()
    assert redis.set("lock:shop:1", "another", xx=True)
    hold.release()
    wait_until(lambda: node.metric('rebuilds_total{result="refused"}') == 1)
    assert (redis.get("lock:shop:1"), hot_name(redis, 1)) == ("another", "old")


@pytest.mark.parametrize("taken_over", [False, True])
def test_a_failed_load_releases_only_its_own_lock(node, redis, sql, to_redis, taken_over):
    node.allow_log("doesn't exist", "its table cannot be read")
    hold = to_redis.hold("lock:shop:1", times=1)
    pending = node.send("GET", "/shop/1")
    hold.wait()
    sql("DROP TABLE tb_shop")
    if taken_over:
        redis.set("lock:shop:1", "another")
    hold.release()
    assert pending.result().refusal(503)
    assert redis.get("lock:shop:1") == ("another" if taken_over else None)
    assert not redis.exists("cache:shop:1")


def test_a_select_held_across_a_put_leaves_no_old_row(start_alone, redis, to_mysql):
    node, workers = start_alone()
    hold = to_mysql.hold_selects(times=1)
    early = node.send("GET", "/shop/1")
    hold.wait()
    node.rename(1, "new")
    hold.release()
    assert early.result().name != "new"
    assert not redis.exists("cache:shop:1")
    assert [worker.get("/shop/1").name for worker in workers] == ["new", "new"]


def test_a_reader_after_a_put_does_not_join_an_earlier_load(start_alone, to_mysql):
    node, _ = start_alone(workers=1)
    hold = to_mysql.hold_selects(times=1)
    early = node.send("GET", "/shop/1")
    hold.wait()
    node.rename(1, "new")
    assert node.shop(1).name == "new"
    hold.release()
    early.result()
    assert node.shop(1).name == "new"


def test_a_rebuild_held_across_a_put_leaves_no_old_row(start_alone, redis, to_mysql):
    node, workers = start_alone()
    set_expired(redis, 1)
    hold = to_mysql.hold_selects(times=1)
    assert node.shop(1).name == "old"
    hold.wait()
    selects = to_mysql.selects
    node.rename(1, "new")
    assert [worker.get("/shop/1").name for worker in workers] == ["new", "new"]
    hold.release()
    wait_until(lambda: node.metric('rebuilds_total{result="refused"}') >= 1)
    # The entry stays invalidated, unless a read has come too late for the write's copy and has loaded the row.
    assert hot_name(redis, 1) == ("new" if to_mysql.selects > selects else None)
    assert [worker.get("/shop/1").name for worker in workers] == ["new", "new"]


@pytest.mark.parametrize("mysql", [{}, dict(feed="none")], ids=["feed", "no feed"])
def test_a_hot_entry_whose_rebuild_a_put_has_overtaken_is_rebuilt_without_a_reader(start_node, redis, to_mysql, mysql):
    """The keeper's rebuild meets the SELECT that is still running, and has to come back."""
    node = start_node(mysql=mysql, shop=dict(audit_every="off", hot_rate="off"))
    set_expired(redis, 1)
    hold = to_mysql.hold_selects(times=1)
    assert node.shop(1).name == "old"
    hold.wait()
    node.rename(1, "new")
    node.sync(200, 409)
    hold.release()
    assert wait_until(lambda: hot_name(redis, 1)) == "new"


@pytest.mark.parametrize("key, value", [
    ("cache:shop:1", '{"id":1,"name":"old"}'),
    ("cache:shop:hot:1", '{"expireTime":9999999999999,"data":{"id":1,"name":"old"}}')])
def test_a_redis_reply_held_across_a_put_leaves_no_old_row(start_alone, redis, to_redis, key, value):
    node, workers = start_alone(connections=7)  # One loader thread each, so that the write opens no new link.
    redis.set(key, value)
    hold = to_redis.hold("MGET.*cache:shop:1\r", times=1)
    early = node.send("GET", "/shop/1")
    hold.wait()
    node.rename(1, "new")
    hold.release()
    assert early.result().name in ("old", "new")
    assert [worker.get("/shop/1").name for worker in workers] == ["new", "new"]


def test_after_a_put_every_worker_gives_the_new_row(start_alone):
    node, workers = start_alone(workers=3)
    node.run("warm", "shop", 2)
    for version in range(10):
        for id in (1, 2):
            node.rename(id, f"v{version}")
            assert {worker.get(f"/shop/{id}").name for worker in workers} == {f"v{version}"}


def test_a_node_drops_its_copy_when_another_process_has_warmed_the_id(start_node, redis):
    """MySQL has no change, so the feed cannot end the copy."""
    node = start_node(local=LASTING, shop=dict(hot_rate="off", audit_every="off"))
    redis.set("cache:shop:1", '{"id":1,"name":"wrong"}')
    assert [node.shop(1).name, node.shop(1).source] == ["wrong", "local"]
    node.run("warm", "shop", 1)
    node.sync()
    assert node.shop(1).name != "wrong"


def test_a_warm_up_that_a_put_interrupts_tries_again(start_alone, redis, to_mysql):
    node, _ = start_alone()
    hold = to_mysql.hold_selects(times=1)
    with ThreadPoolExecutor() as pool:
        warming = pool.submit(node.run, "warm", "shop", 1)
        hold.wait()
        node.rename(1, "new")
        hold.release()
        warming.result()
    assert hot_name(redis, 1) == "new"
