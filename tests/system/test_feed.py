"""Changes made by plain SQL reach the cache through the change table."""

import os

import pytest

from entries import hot_name, read_hot
from servers import wait_until

LASTING = dict(max_age="1h")
FEED_ROWS = int(os.environ.get("FEED_ROWS", 5000))


@pytest.fixture
def nodes(start_node):
    """Only an invalidation can end their local copies."""
    return [start_node(local=LASTING), start_node(local=LASTING)]


def wait_for(nodes, id, name):
    for node in nodes:
        wait_until(lambda: node.shop(id).json.get("data", {}).get("name") == name)


def read_all(nodes, *ids):
    return [node.shop(id).status for node in nodes for id in ids]


def test_an_insert_an_update_and_a_delete_show_on_every_node(nodes, sql, redis):
    nodes[0].run("warm", "shop", 2)
    assert read_all(nodes, 1, 2, 3, 61) == [200, 200, 200, 404] * 2
    sql("UPDATE tb_shop SET name = 'changed' WHERE id IN (1, 2); DELETE FROM tb_shop WHERE id = 3")
    sql.add_shops(61)
    wait_until(lambda: hot_name(redis, 2) == "changed")
    for id, name in ((1, "changed"), (2, "changed"), (3, None), (61, "Shop 61")):
        wait_for(nodes, id, name)


def test_a_changed_primary_key_invalidates_both_ids(nodes, sql):
    assert read_all(nodes, 5, 500) == [200, 404] * 2
    sql("UPDATE tb_shop SET id = 500, name = 'moved' WHERE id = 5")
    wait_for(nodes, 5, None)
    wait_for(nodes, 500, "moved")


def test_transactions_that_commit_out_of_order_are_both_seen(nodes, sql):
    read_all(nodes, 1, 2)
    with sql.connect() as slow, slow.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("UPDATE tb_shop SET name = 'first' WHERE id = 1")
        sql.rename(2, "second")
        sql.sync()
        wait_for(nodes, 2, "second")
        assert nodes[0].shop(1).name != "first"
        slow.commit()
    wait_for(nodes, 1, "first")


def test_a_rolled_back_change_invalidates_nothing(nodes, sql, redis):
    read_all(nodes, 1)
    sql("BEGIN; UPDATE tb_shop SET name = 'never' WHERE id = 1; ROLLBACK")
    sql.rename(2, "later")
    sql.sync()
    assert redis.exists("cache:shop:1") and nodes[0].shop(1).source == "local"


def test_a_key_that_cannot_be_an_id_does_not_break_the_applications_write(nodes, sql):
    assert read_all(nodes, 1) == [200] * 2
    sql("UPDATE tb_shop SET id = %s WHERE id = 1", 2 ** 64 - 1)
    wait_for(nodes, 1, None)


def test_an_update_of_many_rows(sql, start_node, redis):
    sql.add_shops(FEED_ROWS)
    node = start_node(local=LASTING)
    sample = range(1, FEED_ROWS + 1, FEED_ROWS // 100)
    assert read_all([node], *sample) == [200] * len(sample)
    sql("UPDATE tb_shop SET name = 'all'")
    sql.sync()
    assert {node.shop(id).name for id in sample} == {"all"}
    wait_until(lambda: node.metric("changes_total") == FEED_ROWS)


def test_a_keeper_that_waits_for_redis_holds_no_lock_that_a_writer_could_wait_for(node, sql, to_redis):
    hold = to_redis.hold("EVALSHA.*lock:shop:7\r")
    sql.rename(7, "changed")
    hold.wait()
    sql("SET innodb_lock_wait_timeout = 1; UPDATE tb_shop SET name = 'again' WHERE id = 7")
    assert len(sql("SELECT * FROM shopcache_changes FOR UPDATE NOWAIT")) == 3
    hold.release()
    sql.sync()


def test_racing_keepers_give_each_change_one_position(nodes, sql):
    for n in range(200):
        sql.rename(1 + n % 60, str(n))
    sql.sync()
    positions = [position for position, in sql("SELECT position FROM shopcache_changes WHERE seq > 0 ORDER BY 1")]
    assert positions == [*range(positions[0], positions[0] + 200)]
    assert sum(node.metric("changes_total") for node in nodes) == 200
    assert sum(node.metric("sweeps_total") for node in nodes) == 1


def test_a_write_through_the_api_makes_one_record(node, sql):
    node.rename(1, "new")
    assert sql("SELECT old_id, new_id FROM shopcache_changes WHERE seq > 0") == ((1, 1),)


def test_changes_behind_pages_of_uncommitted_rows_are_seen(sql, start_node):
    sql.add_shops(2000)
    node = start_node(local=LASTING)
    read_all([node], 1, 2000)
    with sql.connect() as slow, slow.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("UPDATE tb_shop SET name = 'first' WHERE id BETWEEN 2 AND 2000")
        sql.rename(1, "second")
        wait_for([node], 1, "second")
        node.sync()
        assert node.shop(2000).name == "Shop 2000"
        slow.commit()
    wait_for([node], 2000, "first")
    assert node.metric("sweeps_total") == 1


@pytest.mark.slow
def test_a_large_backlog_collapses_into_one_flush_of_its_own_entity(sql, start_node, redis):
    sql.add_shops(52_000)
    node = start_node(local=LASTING, type=dict(table="tb_shop_type", columns="*"))
    node.allow_log("a large backlog")
    node.run("warm", "shop", 2)
    assert read_all([node], 1, 52_000) == [200] * 2 and node.get("/type/1").status == 200
    sql("BEGIN; UPDATE tb_shop SET name = 'all'")
    # A poll from before the last row was written would find part of a page, which is stamped.
    node.sync()
    sql("COMMIT")
    sql.sync()
    assert {node.shop(id).name for id in (1, 2, 52_000)} == {"all"}
    node.wait_for_health()
    wait_until(lambda: hot_name(redis, 2) == "all")
    assert sql.value("SELECT COUNT(*) FROM shopcache_changes WHERE seq > 0") == 0
    assert node.metric("sweeps_total") == 3 and redis.exists("cache:type:1")


@pytest.mark.slow
def test_an_entity_that_lags_is_read_from_mysql_and_everything_says_so(start_node, sql, to_mysql):
    node = start_node(local=LASTING, mysql=dict(max_lag="1s"))
    read_all([node], 1, 1)
    hold = to_mysql.hold("position IS NULL")
    hold.wait()
    sql.rename(1, "new")
    wait_for([node], 1, "new")
    node.wait_for_log("shop is read from MySQL: the feed is more than max_lag behind")
    health = node.get("/readyz").data
    assert health["feed"] == "behind" and "max_lag" in health["bypassed"]["shop"]
    assert "shop is read from MySQL: the feed is more than max_lag" in node.run("status")
    assert node.metric("feed_lag_seconds") >= node.metric('entity_bypassed{entity="shop"}') == 1
    sql.rename(1, "newer")
    wait_for([node], 1, "newer")
    hold.release()
    node.wait_for_log("shop is read from Redis again")


def test_changes_made_while_no_node_ran_are_invalidated_before_redis_is_read(node, sql):
    node.shop(1)
    node.stop()
    sql.rename(1, "meanwhile")
    assert node.start().shop(1).name == "meanwhile"


@pytest.mark.slow
def test_records_are_pruned_once_they_are_older_than_any_ordinary_entry(start_node, sql):
    start_node(shop=dict(ttl="1s", null_ttl="1s"), type=dict(table="tb_shop_type", columns="*"))
    sql("UPDATE tb_shop SET sold = 0; UPDATE tb_shop_type SET sort = 0 WHERE id = 1")
    sql("INSERT INTO shopcache_changes (entity, new_id, changed_at) VALUES ('other', 3, '2020-01-01')")
    kept = "SELECT entity FROM shopcache_changes WHERE seq > 0 ORDER BY seq"
    wait_until(lambda: sql(kept) == ((b"type",), (b"other",)), 40)


def test_a_hot_row_that_is_deleted_is_not_found_and_stays_hot(nodes, sql, redis):
    nodes[0].run("warm", "shop", 1)
    read_all(nodes, 1)
    sql("DELETE FROM tb_shop WHERE id = 1")
    wait_for(nodes, 1, None)
    wait_until(lambda: read_hot(redis, 1).keys() == {"expireTime"})


def test_without_the_table_reads_work_and_writes_name_migrate(new_node, sql):
    node = new_node().start()
    node.wait_for_log("shopcache migrate")
    name = node.shop(1).name
    assert "shopcache migrate" in node.put(id=1, name="new").refusal(503)
    assert sql.value("SELECT name FROM tb_shop WHERE id = 1") == name
    assert node.get("/readyz").data["feed"] == "off"
    assert "Writes are refused" in node.run("check")
    node.run("migrate")
    node.rename(1, "new")
    wait_until(lambda: node.get("/readyz").data["feed"] == "on")
    assert node.log.count("shopcache migrate") == 1


def test_without_triggers_writes_through_the_service_are_still_recorded(new_node, sql, redis):
    node = new_node()
    node.run("migrate", "--no-triggers")
    node.start().rename(1, "new")
    sql.rename(2, "unseen")
    assert sql("SELECT entity, new_id FROM shopcache_changes WHERE seq > 0") == ((b"shop", 1),)
    assert "triggers are missing" in node.run("check") and "shop has no triggers" in node.log
    wait_until(lambda: node.shop(3) and redis.exists("cache:shop:3"))
