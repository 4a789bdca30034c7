"""How long a local copy lasts by default, and the copy that a write to a hot row leaves."""

import contextlib

import pytest

from entries import hot_name
from module_hits import hit
from servers import wait_until

QUIET = dict(audit_every="off")


def source_after(node, seconds, status=200):
    node.clock.advance(seconds)
    node.sync(status)
    return node.shop(1).source


def test_by_default_a_copy_lasts_as_long_as_its_entry(start_node, clock):
    node = start_node(shop=QUIET)
    node.sync()
    assert node.shop(1).source == "loaded"
    assert source_after(node, 29 * 60) == "local"
    assert source_after(node, 60) == "redis"  # which keeps the real time


@pytest.mark.parametrize("max_age, source", [(None, "redis"), ("1h", "local")])
def test_without_a_feed_a_copy_lasts_a_second_by_default(start_node, clock, max_age, source):
    node = start_node(mysql=dict(feed="none"), local=dict(max_age=max_age), shop=QUIET)
    wait_until(lambda: node.shop(1).source == "local")
    assert source_after(node, 1, status=409) == source


def test_renew_on_read_renews_an_entry_that_is_read_only_through_copies(start_node, redis, clock):
    node = start_node(shop=dict(QUIET, renew_on_read="on", jitter="0%"))
    node.sync()
    assert node.shop(1).source == "loaded" and source_after(node, 14 * 60) == "local"
    redis.expire("cache:shop:1", 14 * 60)  # Redis keeps the real time.
    assert source_after(node, 2 * 60) == "redis"
    wait_until(lambda: redis.ttl("cache:shop:1") > 29 * 60)


@pytest.mark.module
def test_with_mysql_down_and_redis_emptied_the_copy_in_the_file_is_served_as_stale(start_node, redis, to_mysql, clock):
    node = start_node(local=dict(max_age=None), shop=QUIET)
    node.allow_log("MySQL is down")
    node.sync()
    name = hit(node, "/shop/1").name
    to_mysql.refuse()
    node.wait_for_health(mysql="away")
    redis.flushall()
    clock.advance(3600)
    for response in (node.shop(1), *(worker.get("/shop/1") for worker in node.connect_to_each_worker())):
        assert (response.name, response.source) == (name, "stale") and "fwd=stale" in response.headers["Cache-Status"]
    assert node.shop(2).refusal(503)


@pytest.fixture
def start_with_hot_shop(start_node):
    """Shop 1 is hot, and has a local copy. Only a change has it loaded again."""
    def start(mysql=(), **shop):
        node = start_node(mysql=dict(mysql, max_lag="1m"), shop=dict(QUIET, hot_ttl="1h", **shop))
        node.run("warm", "shop", 1)
        node.sync(200, 409)
        wait_until(lambda: node.shop(1).source == "local")
        return node
    return start


@contextlib.contextmanager
def before_the_feed(node):
    keeper = node.pause("keeper")
    yield
    keeper.resume()


@pytest.mark.parametrize("mysql", [{}, dict(feed="none")], ids=["feed", "no feed"])
def test_a_write_to_a_hot_row_shows_at_once_and_costs_one_load(start_with_hot_shop, redis, to_mysql, mysql):
    """The write's copy lasts a second, so a machine that stalls adds a load to a try. Without it, every try has two."""
    node = start_with_hot_shop(mysql)
    workers = node.connect_to_each_worker()

    def loads_for(name, keeps_reading):
        def read():
            assert [worker.get("/shop/1").name for worker in workers] + [node.shop(1).name] == [name] * 3

        before = to_mysql.selects
        with before_the_feed(node):
            node.rename(1, name)
            read()
        early = to_mysql.selects - before
        wait_until(lambda: (keeps_reading and read()) or hot_name(redis, 1) == name)
        node.sync(200, 409)
        wait_until(lambda: hot_name(redis, 1) == name)
        read()
        return early, to_mysql.selects - before

    for keeps_reading in (False, True):  # The entry is rebuilt whether or not a reader asks for it.
        assert any(loads_for(f"{keeps_reading} {n}", keeps_reading) == (0, 1) for n in range(5))
    assert redis.ttl("cache:shop:hot:1") == -1 and not redis.exists("cache:shop:1")


def test_a_writes_copy_does_not_hide_a_change_by_sql_that_follows_it(start_with_hot_shop, sql):
    node = start_with_hot_shop()
    with before_the_feed(node):
        node.rename(1, "by the API")
        sql.rename(1, "by SQL")
    node.sync()
    assert node.shop(1).name == "by SQL"


def test_a_writes_copy_does_not_hide_a_change_by_sql_that_overtakes_it(start_with_hot_shop, sql, to_mysql):
    node = start_with_hot_shop()
    with before_the_feed(node):  # The keeper commits too.
        hold = to_mysql.hold("^COMMIT", times=1)
        write = node.send("PUT", "/shop", dict(id=1, name="by the API"))
        hold.wait()
    sql.rename(1, "by SQL")
    node.sync()
    with before_the_feed(node):
        hold.release()
        assert write.result().status == 200 and node.shop(1).name == "by SQL"


def test_a_write_takes_a_hot_row_out_of_where_and_back_at_once(start_with_hot_shop):
    node = start_with_hot_shop(where="score > 0")
    with before_the_feed(node):
        node.rename(1, "new")
        assert node.shop(1).name == "new"
        assert node.put(id=1, score=0).status == 200 and node.shop(1).refusal(404)
        assert node.put(id=1, score=7).status == 200 and node.shop(1).data["score"] == 7
