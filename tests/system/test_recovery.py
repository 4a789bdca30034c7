"""A Redis that comes back with entries that had been revoked."""

import signal

import pytest

from entries import hot_name
from servers import Redis, wait_until


@pytest.fixture
def node(start_node):
    """Shop 1 is cached, shop 2 is hot, and shop 61 has a null marker."""
    node = start_node(local=dict(size=0), shop=dict(hot_ttl="1h"))
    node.allow_log("Redis is away")
    node.run("warm", "shop", 2)
    assert [node.shop(id).status for id in (1, 2, 61)] == [200, 200, 404]
    return node


def change_all(node, sql):
    node.rename(1, "new")
    sql.rename(2, "new")
    sql.add_shops(61)
    sql.wait_for_feed()


def assert_all_new(node):
    assert [node.shop(id).name for id in (1, 2, 61)] == ["new", "new", "Shop 61"]


@pytest.mark.parametrize("node_restarts_too", [False, True])
def test_an_older_snapshot_brings_no_old_row_back(node, sql, redis_server, redis, node_restarts_too):
    node.shop(3)
    redis.save()
    change_all(node, sql)
    if node_restarts_too:
        node.stop()
    redis_server.restart()
    if node_restarts_too:
        assert redis.get("cache:shop:61") == ""
        node.start()
    assert_all_new(node)
    node.wait_for_health()
    assert_all_new(node)
    assert node.shop(3).source == "redis" and hot_name(redis, 2) == "new"


def test_a_worker_notices_the_restart_before_the_keeper_does(node, sql, redis_server, redis):
    redis.save()
    change_all(node, sql)
    keeper = node.pause("keeper")
    redis_server.restart()
    assert_all_new(node)
    assert redis.get("cache:shop:61") == ""
    keeper.resume()
    node.wait_for_health()
    assert_all_new(node)


def test_a_lagging_replica_that_takes_over_brings_no_old_row_back(
        node, sql, redis_server, redis, to_redis, scratch):
    redis.config_set("repl-diskless-sync-delay", 0)
    replica = Redis(scratch("redis"), "--replicaof", "127.0.0.1", redis_server.port).start()
    try:
        wait_until(lambda: replica.client.info()["master_link_status"] == "up")
        replica.client.execute_command("REPLICAOF NO ONE")
        node.wait_for_health()
        change_all(node, sql)
        to_redis.target_port = replica.port
        redis_server.stop()
        assert_all_new(node)
        wait_until(lambda: hot_name(replica.client, 2) == "new")
        node.wait_for_health()
        assert_all_new(node)
    finally:
        node.stop()
        replica.stop()


def test_a_hot_entry_older_than_the_kept_rows_is_revoked_too(node, sql, redis_server, redis):
    redis.set("cache:shop:hot:types", "someone else's")
    redis.save()
    change_all(node, sql)
    sql("UPDATE shopcache_changes SET done_at = '2020-01-01' WHERE new_id = 2")
    wait_until(lambda: not sql("SELECT 1 FROM shopcache_changes WHERE new_id = 2"))
    redis_server.restart()
    wait_until(lambda: hot_name(redis, 2) == "new")
    node.wait_for_health()
    assert_all_new(node)
    assert redis.get("cache:shop:hot:types") == "someone else's"


def test_a_replay_that_mysql_interrupts_gives_503_not_old_rows(
        node, sql, redis_server, redis, to_mysql):
    node.allow_log("MySQL is away")
    redis.save()
    change_all(node, sql)
    to_mysql.refuse()
    redis_server.restart()
    wait_until(lambda: "recovering" in node.get("/readyz").json.get("errorMsg", ""))
    assert [node.shop(id).status for id in (1, 2, 61)] == [503] * 3
    to_mysql.restore()
    node.wait_for_health()
    assert_all_new(node)


def test_a_keeper_killed_in_the_middle_of_a_replay_is_followed_by_one_that_finishes_it(
        node, sql, redis_server, redis, to_mysql):
    redis.save()
    change_all(node, sql)
    hold = to_mysql.hold("seq > ", times=1)
    redis_server.restart()
    hold.wait()
    node.kill("keeper")
    assert_all_new(node)
    node.wait_for_health()
    assert_all_new(node)


def test_a_node_that_restarts_beside_a_healthy_redis_needs_no_mysql(node, redis, to_mysql):
    node.allow_log("MySQL is away")
    assert redis.exists("shopcache:{shop}:replayed")
    node.stop(signal.SIGINT)
    to_mysql.refuse()
    node.start().wait_for_health(mysql="away")
    assert [node.shop(id).source for id in (1, 2)] == ["redis", "redis"]
    assert node.log.count("replaying") == 1


def test_entries_without_a_newly_published_column_are_not_served(start_node):
    node = start_node(shop=dict(columns="name"), local=dict(size=0))
    assert node.shop(1).data.keys() == {"id", "name"}
    node.stop()
    node.configure(shop=dict(columns="name, area"))
    assert "area" in node.start().shop(1).data
    node.wait_for_health()
    assert "area" in node.shop(1).data


def test_nodes_that_use_different_redis_servers_do_not_steal_each_others_changes(node, start_node, sql):
    nodes = [node, start_node(redis=dict(database=1), local=dict(size=0))]
    for version in map(str, range(10)):
        for each in nodes:
            wait_until(lambda: each.shop(1).source == "redis")
        sql.rename(1, version)
        for each in nodes:
            wait_until(lambda: each.shop(1).name == version)
