"""A Redis that comes back with entries that had been invalidated."""

import contextlib
import signal
import time

import pytest

from entries import expire_heartbeats, hot_name
from proxy import RestartHidingProxy
from servers import Redis, wait_until
from topologies import has_synced


@pytest.fixture
def node(start_node):
    """Shop 1 is cached, shop 2 is hot, and shop 61 has a negative entry. No audit or refresh fixes an old row."""
    node = start_node(local=dict(size=0), shop=dict(hot_ttl="1h", hot_rate="off", audit_every="off"))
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


def values_until_cached(node, id, field="name"):
    """What a field is in each response, up to the first from Redis. It leaves the keeper to recover by itself."""
    values = set()
    wait_until(lambda: values.add((response := node.shop(id)).data.get(field)) or response.source == "redis")
    return values


def lose_checkpoint(redis):
    assert redis.delete(*redis.keys("shopcache:checkpoint:*")) == 1


def empty_unseen(sql):
    """Deletes every shop, and leaves no trace for the feed."""
    sql("SET sql_log_bin = 0; BEGIN; DELETE FROM tb_shop")
    if sql.feed == "triggers":
        sql("DELETE FROM shopcache_changes WHERE position IS NULL AND body LIKE ' -%' AND body NOT LIKE '% +%'")
    sql("COMMIT")


@pytest.mark.each_feed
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
    assert values_until_cached(node, 1) == {"new"}
    assert_all_new(node)
    if sql.feed == "binlog" or not node_restarts_too:  # Triggers would not have seen a TRUNCATE meanwhile.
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
    assert values_until_cached(node, 3) == {"changed on the replica's watch"} and node.log.count("flushing") == 1
    node.stop()


def test_a_backup_or_a_new_replica_costs_nothing(node, redis, replica):
    replica.start()
    wait_until(lambda: has_synced(replica))
    node.sync()
    assert {node.shop(id).source for id in (1, 2, 61)} == {"redis"} and node.metric("loads_total") == 2


@pytest.mark.triggers
@pytest.mark.parametrize("gone", ["body LIKE '%=2 %'", "TRUE"])
def test_a_snapshot_from_before_records_that_are_gone_is_flushed(node, sql, redis_server, redis, gone):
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


@pytest.mark.triggers
def test_a_snapshot_from_before_ttl_was_shortened_brings_no_old_row_back(node, sql, redis_server, redis, clock):
    redis.save()
    node.configure(shop=dict(ttl="1s", null_ttl="1s"), mysql=dict(max_lag="1h"))
    node.reload()
    wait_until(lambda: len(node.pids("keeper")) == 1 and len(node.pids("worker")) == 2)
    change_all(node, sql)
    # Until the records are pruned. The clock moves by minutes at most, far less than the old ttl.
    wait_until(lambda: clock.advance(1) or not sql("SELECT 1 FROM shopcache_changes"))
    redis_server.restart()
    assert_all_new(node)
    node.wait_for_health()
    assert_all_new(node)


@pytest.mark.each_feed
@pytest.mark.parametrize("purge", [["purge", "shop", "1-2", 61], ["purge", "shop", "--all"], None])
def test_a_snapshot_from_before_a_purge_does_not_undo_it(node, sql, redis_server, redis, purge, feed):
    """The change table remembers a purge. With the binlog, the running nodes do."""
    redis.mset({"cache:shop:1": '{"id":1,"name":"wrong"}', "cache:shop:61": '{"id":61,"name":"wrong"}'})
    redis.save()
    if purge:
        node.run(*purge)
    else:
        assert [node.request("POST", f"/admin/api/shop/{id}/purge").status for id in (1, 61)] == [200] * 2
    assert node.shop(1).name != "wrong"
    node.sync()
    if feed == "triggers":
        node.stop()
        redis_server.restart()
        node.start()
    else:
        keeper = node.pause("keeper")
        redis_server.restart()
        assert node.shop(61).status == 404
        keeper.resume()
    node.wait_for_health()
    assert node.shop(1).name != "wrong" and node.shop(61).status == 404
    wait_until(lambda: hot_name(redis, 2))


@pytest.mark.triggers
def test_a_purge_that_cannot_be_logged_works_and_warns(node, redis, to_mysql):
    node.allow_log("MySQL is down")
    node.configure(mysql=dict(feed="triggers"))
    to_mysql.refuse()
    assert node.run("purge", "shop", "1-300").count("the purge is not in the change table") == 1
    assert not redis.exists("cache:shop:1")
    redis.set("cache:shop:3", '{"id":3}')
    assert "not in the change table" in node.run("purge", "shop", "--all") and not redis.exists("cache:shop:3")


@pytest.mark.each_feed
def test_purge_all_ends_every_nodes_copies_and_spares_other_entities(start_node, sql, redis):
    nodes = [start_node(local=dict(max_age="1h"), type=dict(table="tb_shop_type", columns="*")) for _ in range(2)]
    assert {node.get(path).status for node in nodes for path in ("/shop/1", "/type/1")} == {200}
    empty_unseen(sql)
    sql.sync()
    assert [node.shop(1).status for node in nodes] == [200] * 2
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
    assert node.shop(1).data["area"]
    expire_heartbeats(redis)  # The snapshot has one.
    assert None not in values_until_cached(node, 1, "area")


@pytest.mark.triggers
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


@pytest.mark.binlog
def test_the_journal_catches_a_snapshot_up_without_mysql(node, sql, redis_server, redis, to_mysql):
    node.allow_log("MySQL is down")
    name = node.shop(3).name
    redis.save()
    change_all(node, sql)
    to_mysql.refuse()
    redis_server.restart()
    wait_until(lambda: node.shop(3).status == 200)
    assert node.shop(3).name == name and [node.shop(id).status for id in (1, 2, 61)] == [503] * 3


def test_a_restart_that_lost_nothing_needs_no_mysql(node, redis_server, redis, to_mysql):
    node.allow_log("MySQL is down")
    to_mysql.refuse()
    redis.save()
    redis_server.restart()
    wait_until(lambda: [node.shop(id).source for id in (1, 2, 61)] == ["redis"] * 3)


@pytest.mark.parametrize("fault", ["the keeper dies", "Redis goes back"])
def test_a_scan_that_is_cut_short_is_begun_again(node, redis_server, redis, to_redis, fault):
    redis.set("cache:shop:3", '{"id":3,"name":"wrong"}')
    scan, end = to_redis.hold("SCAN", times=1), to_redis.hold(r"EVALSHA(?s:.*)\n\d+ 0 \d+ \d+ \d+ \d+\r", times=0)
    lose_checkpoint(redis)
    scan.wait()
    redis.save()
    if fault == "the keeper dies":
        node.kill("keeper")
    else:
        end.times = 1  # The commit that would note the end of the scan.
        scan.release()
        end.wait()
        redis_server.restart()
    scan.release()
    end.release()
    wait_until(lambda: not redis.exists("cache:shop:3"))
    assert "wrong" not in values_until_cached(node, 3)


def test_a_load_from_before_a_flush_is_not_stored_after_it(node, sql, redis, to_mysql):
    hold = to_mysql.hold_selects(times=1)
    early = node.send("GET", "/shop/3")
    hold.wait()
    empty_unseen(sql)
    lose_checkpoint(redis)
    node.sync()
    assert node.metric("sweeps_total") == 2
    hold.release()
    assert early.result().status == 200 and not redis.exists("cache:shop:3") and node.shop(3).status == 404


def test_entities_that_are_due_together_share_their_scan(start_node, redis, to_redis):
    node = start_node(**{name: dict(table="tb_shop_type", columns="*", dialect="hm-dianping") for name in "abc"})
    before = to_redis.count("SCAN")
    lose_checkpoint(redis)
    node.sync()
    assert to_redis.count("SCAN") == before + 1 and node.metric("sweeps_total") == 8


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


@pytest.mark.each_feed
def test_a_node_that_restarts_beside_a_healthy_redis_needs_no_mysql(node, redis, to_mysql, feed):
    node.allow_log("MySQL is down")
    node.stop(signal.SIGINT)
    to_mysql.refuse()
    node.start().wait_for_health(mysql="away")
    assert [node.shop(id).source for id in (1, 2)] == ["redis", "redis"]
    assert "fwd=stale" in node.shop(1).headers["Cache-Status"]
    to_mysql.restore()
    node.wait_for_health()
    if feed == "triggers":  # They would not have seen a TRUNCATE meanwhile.
        assert node.shop(1).source == "loaded"
    assert node.shop(1).headers["Cache-Status"].startswith("shopcache; hit; detail=" + "redis" * (feed == "binlog"))
    assert node.log.count("flushing") == (2 if feed == "triggers" else 1)


@pytest.mark.each_feed
def test_a_step_of_the_nodes_clock_or_of_mysqls_changes_nothing(start_node, sql, redis, clock, feed):
    node = start_node(local=dict(size=0), mysql=dict(max_lag="1h"), shop=dict(audit_every="off"))
    node.shop(1)
    sql.rename(2, "before")
    sql.sync()
    for hours in (24, 24, -72):
        clock.step(hours * 3600)
        sql("SET timestamp = %s", 2 * time.time() - clock.now_ms() / 1000)  # as far off, the other way
        node.shop(2)
        sql.rename(2, name := str(clock.now_ms()))
        sql.sync()
        assert node.shop(2).name == name
        # The keeper's slower tasks have had a turn when it has saved the table's description again.
        redis.delete("shopcache:{shop}:table")
        wait_until(lambda: clock.advance(0.5) or redis.exists("shopcache:{shop}:table"))
    node.sync()
    assert node.shop(1).source == "redis" and node.metric("sweeps_total") == 1
    if feed == "triggers":
        assert sql.value("SELECT COUNT(*) FROM shopcache_changes WHERE body IS NOT NULL") == 4


def test_entries_without_a_newly_published_column_are_not_served(start_node):
    node = start_node(shop=dict(columns="name"), local=dict(size=0))
    assert node.shop(1).data.keys() == {"id", "name"}
    node.stop()
    node.configure(shop=dict(columns="name, area"))
    assert "area" in node.start().shop(1).data
    node.wait_for_health()
    assert "area" in node.shop(1).data


@pytest.mark.each_feed
def test_nodes_that_use_different_redis_servers_do_not_steal_each_others_changes(node, start_node, sql):
    nodes = [node, start_node(redis=dict(database=1), local=dict(size=0))]
    nodes[1].shop(1)
    for version in map(str, range(5)):
        assert [each.shop(1).source for each in nodes] == ["redis"] * 2
        sql.rename(1, version)
        sql.sync()
        assert [each.shop(1).name for each in nodes] == [version] * 2
    assert [each.metric("sweeps_total") for each in nodes] == [1, 1]
