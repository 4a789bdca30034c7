"""A Redis that comes back with entries that had been invalidated."""

import contextlib
import signal
import time

import pytest

from entries import hot_entry, hot_name
from proxy import RestartHidingProxy
from servers import Redis, wait_until
from topologies import has_synced


@pytest.fixture
def node(start_node):
    """Shop 1 is cached, shop 2 is hot, and shop 61 has a negative entry."""
    node = start_node(local=dict(size=0), shop=dict(hot_ttl="1h"))
    node.allow_log("Redis is down")
    node.run("warm", "shop", 2)
    assert [node.shop(id).status for id in (1, 2, 61)] == [200, 200, 404]
    return node


def change_all(node, sql):
    node.rename(1, "new")
    sql.rename(2, "new")
    sql.add_shops(61)
    sql.sync()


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
    assert node.shop(3).source == "redis" and node.log.count("flushing") == 1
    wait_until(lambda: hot_name(redis, 2) == "new")


def test_a_worker_notices_the_restart_before_the_keeper_does(node, sql, redis_server, redis):
    redis.save()
    change_all(node, sql)
    keeper = node.pause("keeper")
    redis_server.restart()
    assert redis.get("cache:shop:61") == ""
    assert_all_new(node)
    keeper.resume()
    node.wait_for_health()
    assert_all_new(node)


@pytest.fixture
def replica(scratch, redis_server, redis):
    redis.config_set("repl-diskless-sync-delay", 0)
    replica = Redis(scratch("redis"), "--replicaof", "127.0.0.1", redis_server.port)
    yield replica
    replica.stop()


def test_a_failover_to_a_lagging_replica_and_back_brings_no_old_row(node, sql, redis_server, to_redis, replica):
    node.shop(3)
    replica.start()
    wait_until(lambda: has_synced(replica))
    replica.client.execute_command("REPLICAOF NO ONE")
    change_all(node, sql)
    to_redis.switch(replica.port)
    assert_all_new(node)
    wait_until(lambda: hot_name(replica.client, 2) == "new")

    sql.rename(3, "changed on the replica's watch")
    sql.sync()
    to_redis.switch(redis_server.port)
    assert node.shop(3).name == "changed on the replica's watch"
    wait_until(lambda: node.shop(3).source == "redis")
    assert node.shop(3).name == "changed on the replica's watch" and node.log.count("flushing") == 1
    node.stop()


def test_a_backup_or_a_new_replica_costs_nothing(node, redis, replica):
    replica.start()
    wait_until(lambda: has_synced(replica))
    node.sync()
    assert {node.shop(id).source for id in (1, 2, 61)} == {"redis"} and node.metric("loads_total") == 2


@pytest.mark.parametrize("gone", ["new_id = 2", "seq > 0", "TRUE"])
def test_a_snapshot_from_before_records_that_are_gone_is_flushed(node, sql, redis_server, redis, gone):
    node.allow_log("has no log for it")
    redis.mset({"cache:shop:hot:types": "someone else's", "cache:shop:types": "too", "cache:shopping:1": "and this"})
    redis.save()
    change_all(node, sql)
    sql(f"DELETE FROM shopcache_changes WHERE {gone}")
    redis_server.restart()
    assert_all_new(node)
    wait_until(lambda: hot_name(redis, 2) == "new")
    node.wait_for_health()
    assert_all_new(node)
    assert redis.exists("cache:shop:hot:types", "cache:shop:types", "cache:shopping:1") == 3


@pytest.mark.slow
def test_a_snapshot_from_before_ttl_was_shortened_brings_no_old_row_back(node, sql, redis_server, redis):
    redis.save()
    node.configure(shop=dict(ttl="1s", null_ttl="1s"))
    node.reload()
    change_all(node, sql)
    wait_until(lambda: not sql("SELECT 1 FROM shopcache_changes WHERE seq > 0"), 40)
    redis_server.restart()
    assert_all_new(node)
    node.wait_for_health()
    assert_all_new(node)


@pytest.mark.parametrize("purge", [["purge", "shop", "1-2", 61], ["purge", "shop", "--all"], None])
def test_a_snapshot_from_before_a_purge_does_not_undo_it(node, sql, redis_server, redis, purge):
    redis.mset({"cache:shop:1": '{"id":1,"name":"wrong"}', "cache:shop:61": '{"id":61,"name":"wrong"}'})
    redis.save()
    if purge:
        node.run(*purge)
    else:
        assert [node.request("POST", f"/admin/api/shop/{id}/purge").status for id in (1, 61)] == [200] * 2
    assert node.shop(1).name != "wrong"
    node.stop()
    redis_server.restart()
    node.start().wait_for_health()
    assert node.shop(1).name != "wrong" and node.shop(61).status == 404
    wait_until(lambda: hot_name(redis, 2))


def test_a_purge_that_cannot_be_logged_works_and_warns(node, redis, to_mysql):
    node.allow_log("MySQL is down")
    to_mysql.refuse()
    assert node.run("purge", "shop", "1-300").count("an older snapshot of Redis could undo it") == 1
    assert not redis.exists("cache:shop:1")
    redis.set("cache:shop:3", '{"id":3}')
    assert "could undo it" in node.run("purge", "shop", "--all") and not redis.exists("cache:shop:3")


def test_purge_all_ends_every_nodes_copies_and_spares_other_entities(start_node, sql, redis):
    nodes = [start_node(local=dict(max_age="1h"), type=dict(table="tb_shop_type", columns="*")) for _ in range(2)]
    assert {node.get(path).status for node in nodes for path in ("/shop/1", "/type/1")} == {200}
    sql("TRUNCATE tb_shop")
    assert nodes[0].run("purge", "shop", "--all") == "purged every shop id\n" and not redis.keys("cache:shop:*")
    sql.sync()
    assert [node.shop(1).status for node in nodes] == [404] * 2 and redis.exists("cache:type:1")
    assert "takes no ids" in nodes[0].run("purge", "shop", 1, "--all", status=2)


def test_a_snapshot_from_before_a_column_was_published_does_not_lack_it(start_node, redis_server, redis):
    node = start_node(shop=dict(columns="name"), local=dict(size=0))
    node.allow_log("Redis is down")
    node.shop(1)
    redis.save()
    node.configure(shop=dict(columns="name, area"))
    node.reload()
    wait_until(lambda: len(node.pids("keeper")) == 1)
    redis_server.restart()
    wait_until(lambda: (response := node.shop(1)).data["area"] and response.source == "redis")


def test_a_snapshot_that_mysql_cannot_catch_up_gives_503_not_old_rows(node, sql, redis_server, redis, to_mysql):
    node.allow_log("MySQL is down")
    redis.save()
    change_all(node, sql)
    to_mysql.refuse()
    redis_server.restart()
    wait_until(lambda: "recovering" in node.get("/readyz").json.get("errorMsg", ""))
    assert [node.shop(id).status for id in (1, 2, 61)] == [503] * 3
    to_mysql.restore()
    node.wait_for_health()
    assert_all_new(node)


def test_a_restart_that_lost_nothing_needs_no_mysql(node, redis_server, redis, to_mysql):
    node.allow_log("MySQL is down")
    to_mysql.refuse()
    redis.save()
    redis_server.restart()
    wait_until(lambda: [node.shop(id).source for id in (1, 2, 61)] == ["redis"] * 3)


@pytest.mark.parametrize("fault", ["the keeper dies", "Redis goes back"])
def test_a_flush_that_is_cut_short_is_begun_again(node, redis_server, redis, to_redis, fault):
    redis.set("cache:shop:1", '{"id":1,"name":"wrong"}')
    locks, hot = to_redis.hold(r"SCAN.*lock:shop:\*", times=1), to_redis.hold(r"SCAN.*shop:\*hot:\*", times=1)
    redis.delete("shopcache:{shop}:checkpoint")
    locks.wait()
    redis.save()
    if fault == "the keeper dies":
        node.kill("keeper")
    else:
        locks.release()
        hot.wait()
        redis_server.restart()
    hot.release()
    wait_until(lambda: (response := node.shop(1)).name != "wrong" and response.source == "redis")


def test_a_load_from_before_a_flush_is_not_stored_after_it(node, sql, redis, to_mysql):
    hold = to_mysql.hold_selects(times=1)
    early = node.send("GET", "/shop/3")
    hold.wait()
    sql("TRUNCATE tb_shop; UPDATE shopcache_changes SET position = position + 1 WHERE seq < 0")
    wait_until(lambda: node.metric("sweeps_total") == 2)
    hold.release()
    assert early.result().status == 200 and node.shop(3).status == 404


def test_a_plain_entry_that_is_promoted_during_a_flush_is_flushed(node, redis, to_redis):
    hold = to_redis.hold(r"SCAN.*cache:shop:\*", times=1)
    redis.delete("shopcache:{shop}:checkpoint")
    hold.wait()
    redis.delete("cache:shop:1")
    redis.set("cache:shop:hot:1", hot_entry(1, "wrong", 600_000))
    hold.release()
    wait_until(lambda: node.metric("sweeps_total") == 2)
    assert node.shop(1).name != "wrong"


def test_a_flush_goes_on_through_a_pass_that_runs_out_of_time(node, sql, redis, to_redis):
    sql.add_shops(1200)
    sql.sync()
    slow = to_redis.slow(r"SCAN|EVALSHA.*lock:shop:", 0.15)
    hold = to_redis.hold(r"SCAN.*lock:shop:\*", times=1)
    redis.delete("shopcache:{shop}:checkpoint")
    hold.wait()
    sql("UPDATE tb_shop SET sold = 0")
    hold.release()
    wait_until(lambda: node.metric("sweeps_total") == 2)
    assert to_redis.count(r"SCAN.*lock:shop:\*") == 2 and slow.matched > 3


def test_entities_that_are_due_together_share_their_scans(start_node, to_redis):
    start_node(**{name: dict(table="tb_shop_type", columns="*") for name in "abc"}).wait_for_health()
    assert to_redis.count(r"SCAN.*lock:") == 1


def test_a_restart_behind_a_proxy_that_hides_it_and_run_id_brings_no_old_row_back(start_node, sql, redis_server, redis):
    with contextlib.closing(RestartHidingProxy(redis_server.port)) as proxy:
        node = start_node(local=dict(size=0), redis=dict(address=f"127.0.0.1:{proxy.port}"))
        assert [node.shop(id).status for id in (1, 2, 61)] == [200, 200, 404]
        redis.save()
        change_all(node, sql)
        keeper = node.pause("keeper")
        with proxy.hiding():
            redis_server.restart()
            wait_until(lambda: not redis.info()["loading"])
        assert redis.get("cache:shop:61") == ""
        assert_all_new(node)
        keeper.resume()
        node.sync()
        assert_all_new(node)
        node.stop()


def test_a_node_that_restarts_beside_a_healthy_redis_needs_no_mysql(node, redis, to_mysql):
    node.allow_log("MySQL is down")
    node.stop(signal.SIGINT)
    to_mysql.refuse()
    node.start().wait_for_health(mysql="away")
    assert [node.shop(id).source for id in (1, 2)] == ["redis", "redis"]
    assert "fwd=stale" in node.shop(1).headers["Cache-Status"]
    to_mysql.restore()
    wait_until(lambda: node.shop(1).headers.get("Cache-Status") == "shopcache; hit; detail=redis")
    assert node.log.count("flushing") == 1


@pytest.mark.parametrize("hours", [-24, 24])
def test_a_step_of_the_nodes_clock_or_of_mysqls_changes_nothing(new_node, sql, redis, hours):
    node = new_node(local=dict(size=0)).migrate()
    node.start(env={**node.preload("stepped_clock"), "CLOCK_STEP": node.folder / "step"}).shop(1)
    sql.rename(2, "before")
    sql.sync()
    (node.folder / "step").symlink_to(str(hours * 3600))
    sql("SET timestamp = %s", time.time() - hours * 3600)
    for name in ("after", "later"):
        node.shop(2)
        sql.rename(2, name)
        sql.sync()
        assert node.shop(2).name == name
    assert node.shop(1).source == "redis" and node.metric("sweeps_total") == 1
    assert sql.value("SELECT COUNT(*) FROM shopcache_changes WHERE seq > 0") == 3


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
