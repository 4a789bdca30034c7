"""Changes made by plain SQL reach the cache through the change table. A few cases run under the binlog too."""

import os

import pytest

from entries import hot_name, read_hot
from node import BULK
from servers import wait_until, wait_until_none_left

pytestmark = pytest.mark.triggers

LASTING = dict(max_age="1h")
FEED_ROWS = int(os.environ.get("FEED_ROWS", 2500))


@pytest.fixture
def nodes(start_node):
    """Only an invalidation can end their local copies."""
    return [start_node(local=LASTING), start_node(local=LASTING)]


def names(nodes, id):
    """The shop's name on each node, or None where it is not found."""
    return [None if response.status == 404 else response.name for response in (node.shop(id) for node in nodes)]


def read_all(nodes, *ids):
    return [node.shop(id).status for node in nodes for id in ids]


@pytest.mark.each_feed
def test_an_insert_an_update_and_a_delete_show_on_every_node(nodes, sql, redis):
    nodes[0].run("warm", "shop", 2)
    assert read_all(nodes, 1, 2, 3, 61) == [200, 200, 200, 404] * 2
    sql("UPDATE tb_shop SET name = 'changed' WHERE id IN (1, 2); DELETE FROM tb_shop WHERE id = 3")
    sql.add_shops(61)
    sql.sync()
    assert wait_until(lambda: hot_name(redis, 2)) == "changed"
    for id, name in ((1, "changed"), (2, "changed"), (3, None), (61, "Shop 61")):
        assert names(nodes, id) == [name] * 2


@pytest.mark.each_feed
def test_the_keeper_follows_a_change_without_a_sync(start_node, sql):
    node = start_node(local=LASTING, shop=dict(audit_every="off"))
    node.shop(1)
    sql.rename(1, "new")
    wait_until(lambda: node.get("/admin/api/shop/1").data["local"]["state"] == "revoked")
    assert node.shop(1).name == "new"


@pytest.mark.each_feed
def test_a_changed_primary_key_invalidates_both_ids(nodes, sql):
    assert read_all(nodes, 5, 500) == [200, 404] * 2
    sql("UPDATE tb_shop SET id = 500, name = 'moved' WHERE id = 5")
    sql.sync()
    assert names(nodes, 5) == [None] * 2 and names(nodes, 500) == ["moved"] * 2


def test_transactions_that_commit_out_of_order_are_both_seen(nodes, sql):
    read_all(nodes, 1, 2)
    with sql.connect() as slow, slow.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("UPDATE tb_shop SET name = 'first' WHERE id = 1")
        sql.rename(2, "second")
        sql.sync()
        assert names(nodes, 2) == ["second"] * 2 and "first" not in names(nodes, 1)
        slow.commit()
    sql.sync()
    assert names(nodes, 1) == ["first"] * 2


def test_a_rolled_back_change_invalidates_nothing(start_node, sql, redis):
    node = start_node(local=LASTING)
    node.shop(1)
    sql("BEGIN; UPDATE tb_shop SET name = 'never' WHERE id = 1")
    node.sync()  # The keeper's poll reads uncommitted rows too.
    sql("ROLLBACK")
    sql.rename(2, "later")
    node.sync()
    assert redis.exists("cache:shop:1") and node.shop(1).source == "local"


def test_a_key_that_cannot_be_an_id_does_not_break_the_applications_write(start_node, sql):
    node = start_node(local=LASTING)
    assert node.shop(1).status == 200
    sql("UPDATE tb_shop SET id = %s WHERE id = 1", 2 ** 64 - 1)
    node.sync()
    assert node.shop(1).status == 404


def test_an_update_of_many_rows(sql, start_node):
    sql.add_shops(FEED_ROWS)
    node = start_node(local=LASTING, mysql=BULK)
    sample = [*range(1, FEED_ROWS, FEED_ROWS // 25), FEED_ROWS]
    assert read_all([node], *sample) == [200] * len(sample)
    before = node.metric("changes_total")
    sql("UPDATE tb_shop SET name = 'all'")
    sql.wait_for_backlog("shop")  # A large FEED_ROWS can outlast a sync.
    sql.sync()
    assert {node.shop(id).name for id in sample} == {"all"}
    assert node.metric("changes_total") - before == FEED_ROWS


def test_a_keeper_that_waits_for_redis_holds_no_lock_that_a_writer_could_wait_for(node, sql, to_redis):
    hold = to_redis.hold("EVALSHA.*lock:shop:7\r")
    sql.rename(7, "changed")
    hold.wait()
    sql("SET innodb_lock_wait_timeout = 1; UPDATE tb_shop SET name = 'again' WHERE id = 7")
    assert len(sql("SELECT * FROM shopcache_changes WHERE body IS NOT NULL FOR UPDATE NOWAIT")) == 2
    assert len(sql("SELECT * FROM shopcache_heads FOR UPDATE NOWAIT")) == 2
    hold.release()
    sql.sync()


def test_racing_keepers_give_each_change_one_position(nodes, sql):
    for n in range(200):
        sql.rename(1 + n % 60, str(n))
    sql.sync()
    positions = [position for position, in sql("SELECT position FROM shopcache_changes ORDER BY 1")]
    assert positions == [*range(positions[0], positions[0] + 201)]  # The first is the flush of the first start.
    assert sum(node.metric("changes_total") for node in nodes) == 201
    assert sum(node.metric("sweeps_total") for node in nodes) == 1


def test_a_write_through_the_api_makes_one_record(node, sql):
    node.rename(1, "new")
    assert sql("SELECT entity FROM shopcache_changes WHERE body IS NOT NULL") == ((b"shop",),)


def test_changes_behind_pages_of_uncommitted_rows_are_seen(sql, start_node):
    sql.add_shops(2000)
    node = start_node(local=LASTING)
    read_all([node], 1, 2000)
    with sql.connect() as slow, slow.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("UPDATE tb_shop SET name = 'first' WHERE id BETWEEN 2 AND 2000")
        sql.rename(1, "second")
        node.sync()
        assert [node.shop(id).name for id in (1, 2000)] == ["second", "Shop 2000"]
        slow.commit()
    node.sync()
    assert node.shop(2000).name == "first" and node.metric("sweeps_total") == 1


@pytest.mark.slow
def test_a_large_backlog_collapses_into_flushes_of_its_own_entity(sql, start_node, redis):
    sql.add_shops(52_000)
    node = start_node(local=LASTING, mysql=BULK, type=dict(table="tb_shop_type", columns="*"))
    node.allow_log("a backlog of its changes")
    node.run("warm", "shop", 2)
    assert read_all([node], 1, 52_000) == [200] * 2 and node.get("/type/1").status == 200
    start = len(node.log)
    sql("BEGIN; UPDATE tb_shop SET name = 'all'")
    # A poll from before the last row was written would find part of a page, which is stamped.
    node.catch_up()
    sql("COMMIT")
    sql.wait_for_backlog("shop")
    node.catch_up()
    assert {node.shop(id).name for id in (1, 2, 52_000)} == {"all"}
    assert "bypassed" not in node.get("/readyz").data
    assert wait_until(lambda: hot_name(redis, 2)) == "all"
    assert "flushing type" not in node.log[start:] and node.get("/type/1").source != "loaded"
    wait_until_none_left(lambda: sql.value("SELECT COUNT(*) FROM shopcache_changes WHERE position < 0"))
    assert sql.value("SELECT COUNT(*) FROM shopcache_changes") < 1000


def test_a_change_shows_beside_an_open_transaction_and_another_files_backlog(sql, start_node):
    sql.add_shops(3000)
    node = start_node(local=LASTING, type=dict(table="tb_shop_type", columns="*"))
    assert node.get("/type/1").status == 200
    with sql.connect() as slow, slow.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("UPDATE tb_shop SET name = 'first'")
        sql("INSERT INTO shopcache_changes (entity) SELECT 'other' FROM tb_shop_type a, tb_shop_type b, "
            "tb_shop_type c, tb_shop_type d LIMIT 1200; UPDATE tb_shop_type SET name = 'new'")
        node.sync()
        assert node.get("/type/1").name == "new" and node.shop(3000).name == "Shop 3000"
        sql.wait_for_backlog("other")
        slow.commit()
    sql.wait_for_backlog("shop")
    node.sync()
    assert node.shop(3000).name == "first" and node.metric("sweeps_total") == 2


def test_a_table_is_confirmed_while_anothers_backlog_cannot_be_stamped(sql, start_node, clock):
    sql.add_shops(1500)
    node = start_node(local=dict(size=0), type=dict(table="tb_shop_type", columns="*"), shop=dict(audit_every="off"))
    node.allow_log("refused", "shop is read from MySQL")
    last = sql.value("SELECT MAX(seq) FROM shopcache_changes")
    sql(f"""CREATE TRIGGER refusal BEFORE UPDATE ON shopcache_changes FOR EACH ROW
            IF NEW.entity = 'shop' AND NEW.seq > {last + 500} THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'refused';
            END IF; UPDATE tb_shop SET name = 'all'""")
    node.wait_for_log("refused")
    sql("UPDATE tb_shop_type SET name = 'new'")
    clock.advance(5.1)
    wait_until(lambda: node.bypassed().keys() == {"shop"})
    assert [node.get("/type/1").name, node.get("/type/1").source, node.shop(1500).name] == ["new", "redis", "all"]


def test_an_entity_that_lags_is_read_from_mysql_and_everything_says_so(start_node, sql, to_mysql, clock):
    node = start_node(local=LASTING, shop=dict(audit_every="off"))
    read_all([node], 1, 1)
    hold = to_mysql.hold("position IS NULL")
    hold.wait()
    sql.rename(1, "new")
    clock.advance(5.1)
    assert node.shop(1).name == "new"
    node.wait_for_log("shop is read from MySQL: the feed is more than max_lag behind")
    health = node.get("/readyz").data
    assert health["feed"] == "behind" and "max_lag" in health["bypassed"]["shop"]
    assert "shop is read from MySQL: the feed is more than max_lag" in node.run("status")
    assert node.metric("feed_lag_seconds") >= node.metric('entity_bypassed{entity="shop"}') == 1
    sql.rename(1, "newer")
    clock.advance(1.1)
    assert node.shop(1).name == "newer"
    hold.release()
    node.wait_for_log("shop is read from Redis again")


@pytest.mark.each_feed
def test_changes_made_while_no_node_ran_are_invalidated_before_redis_is_read(node, sql):
    node.shop(1)
    node.stop()
    sql.rename(1, "meanwhile")
    assert node.start().shop(1).name == "meanwhile"


def test_records_are_pruned_once_they_are_older_than_any_ordinary_entry(start_node, sql, clock):
    node = start_node(server=dict(workers=1), mysql=dict(max_lag="1d"), shop=dict(ttl="1s", null_ttl="1s"),
                      type=dict(table="tb_shop_type", columns="*", ttl="1h", null_ttl="1s"))
    sql("UPDATE tb_shop SET sold = 0; INSERT INTO shopcache_changes (entity) VALUES ('other')")
    records = "SELECT COUNT(*) FROM shopcache_changes"
    for _ in range(4):
        node.sync()
        clock.advance(600)
    assert sql.value(records) >= 61
    # The keeper notes the head in one period, and prunes up to there in the next.
    wait_until(lambda: (node.sync(), clock.advance(3600)) and not sql.value(records))
    sql.rename(1, "new")
    node.sync()
    assert node.shop(1).name == "new" and node.metric("sweeps_total") == 2


def test_a_hot_row_that_is_deleted_is_not_found_and_stays_hot(nodes, sql, redis):
    nodes[0].run("warm", "shop", 1)
    read_all(nodes, 1)
    sql("DELETE FROM tb_shop WHERE id = 1")
    sql.sync()
    assert names(nodes, 1) == [None] * 2
    wait_until(lambda: read_hot(redis, 1).keys() == {"expireTime"})


def test_without_the_table_nothing_is_cached_until_migrate_has_run(new_node, sql):
    node = new_node(mysql=dict(feed="triggers"), local=dict(size=0)).start()
    node.allow_log("the change table is missing")
    assert "the change table is missing" in node.bypass_reason("shop")
    node.rename(1, "by the API")
    assert [(response.name, response.source) for response in map(node.shop, (1, 1))] == [("by the API", "loaded")] * 2
    assert "there is no change table, so every read goes to MySQL" in node.run("check")
    node.migrate().sync()
    assert [node.shop(1).source for _ in range(2)] == ["loaded", "redis"]


def test_without_triggers_writes_through_the_service_are_still_recorded(new_node, sql, redis):
    node = new_node()
    node.run("migrate", "--no-triggers")
    node.start().rename(1, "new")
    sql.rename(2, "unseen")
    assert sql("SELECT entity, body FROM shopcache_changes") == ((b"shop", b" #1"),)
    assert "triggers are missing" in node.run("check") and "shop has no triggers" in node.log
    assert "shop has no triggers" in node.sync(409).refusal(409)
    assert node.shop(3).status == 200 and redis.exists("cache:shop:3")
