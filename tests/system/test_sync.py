"""POST /admin/api/sync, on which most other tests rely."""

import select
from concurrent.futures import ThreadPoolExecutor

import pytest

from servers import wait_until

LASTING = dict(max_age="1h")


def begin_sync(node):
    """Returns once a worker has the request. The node has to have one worker."""
    pending = node.send("POST", "/admin/api/sync")
    for _ in range(2):
        node.get("/healthz")
    return pending


def has_responded(pending):
    return bool(select.select([pending.connection.sock], [], [], 0)[0])


@pytest.mark.each_feed
def test_no_read_after_a_sync_is_older_than_it(start_node, sql):
    node = start_node(local=LASTING, shop=dict(hot_rate="off"))

    def change_sync_and_read(id):
        with sql.connect() as connection:
            for sold in range(10):
                node.shop(id)
                connection.cursor().execute("UPDATE tb_shop SET sold = %s WHERE id = %s", (sold, id))
                assert node.sync().json == {"success": True}
                assert node.shop(id).data["sold"] == sold

    with ThreadPoolExecutor() as pool:
        list(pool.map(change_sync_and_read, range(1, 5)))
    assert node.shop(1).source == "local"


@pytest.mark.each_feed
def test_after_a_sync_every_worker_knows_of_an_alter_and_the_flush_is_over(start_node, sql, redis):
    node = start_node(local=LASTING)
    workers = node.connect_to_each_worker()
    for number in range(4):
        node.shop(2)
        sql(f"ALTER TABLE tb_shop ADD extra{number} INT DEFAULT 7")
        node.sync()
        assert not redis.exists("cache:shop:2")
        assert [worker.get("/shop/1").data.get(f"extra{number}") for worker in workers] == [7, 7]
        assert "bypassed" not in node.get("/readyz").data


@pytest.mark.each_feed
def test_a_sync_does_not_wait_for_an_open_transaction(node, sql):
    name = node.shop(1).name
    with sql.connect() as writer:
        writer.cursor().execute("BEGIN; UPDATE tb_shop SET name = 'committed later' WHERE id = 1")
        node.sync()
        assert node.shop(1).name == name
        writer.commit()
    node.sync()
    assert node.shop(1).name == "committed later"


def test_a_sync_waits_for_the_keeper_and_outlasts_its_death(start_node, sql):
    node = start_node(server=dict(workers=1), local=LASTING)
    node.shop(1)
    node.pause("keeper")
    sql.rename(1, "new")
    pending = begin_sync(node)
    assert not has_responded(pending)
    node.kill("keeper")
    assert pending.result().status == 200 and node.shop(1).name == "new"


def test_during_a_reload_a_sync_waits_for_the_old_workers_keeper_too(start_node, sql):
    node = start_node(server=dict(workers=1), local=LASTING)
    old_worker = node.connect()
    old_worker.get("/shop/1")
    old_keeper = node.pause("keeper")
    node.reload()
    sql.rename(1, "new")
    new_worker = node.connect().send("POST", "/admin/api/sync", HTTP_AUTHORIZATION="Bearer test-token")
    # The wait has to outlast a few passes of the new keeper.
    assert not select.select([new_worker.socket], [], [], 0.3)[0]
    old_keeper.resume()
    assert new_worker.result().status == 200 and old_worker.get("/shop/1").name == "new"


def test_a_sync_succeeds_without_redis(start_node, sql, to_redis):
    node = start_node(local=LASTING)
    node.allow_log("Redis is down")
    node.shop(1)
    to_redis.refuse()
    sql.rename(1, "new")
    node.sync()
    assert node.shop(1).name == "new"


@pytest.mark.triggers
def test_an_entity_that_bypasses_redis_loses_its_local_copies(start_node, sql):
    node = start_node(local=LASTING)
    node.allow_log("is read from MySQL")
    sql("DROP TRIGGER shopcache_shop_update")
    node.sync()
    assert "trigger is missing" in node.get("/readyz").data["bypassed"]["shop"]
    node.shop(1)
    sql.rename(1, "not recorded")
    node.sync()
    assert node.shop(1).name == "not recorded"


@pytest.mark.binlog
def test_a_bypass_does_not_end_with_rows_from_before_a_sync(start_node, sql, to_mysql):
    """Taking a privilege away, unlike DDL, leaves the schema version and so the entries as they were."""
    user = sql.add_user(f"SELECT ON {sql.name}.tb_shop", f"SELECT ON {sql.name}.tb_shop_type",
                        "REPLICATION SLAVE, REPLICATION CLIENT ON *.*")
    node = start_node(mysql=dict(user, max_lag="1h"), local=LASTING)
    node.allow_log("denied", "is read from MySQL")
    node.shop(1)
    assert to_mysql.forget_links_that_sent(b"BINLOG DUMP")
    sql.rename(1, "new")
    sql(f"REVOKE SELECT ON tb_shop FROM {sql.name}@localhost")
    node.sync()
    sql(f"GRANT SELECT ON tb_shop TO {sql.name}@localhost")
    wait_until(lambda: "cannot be read" not in node.bypass_reason("shop"))
    assert node.shop(1).name == "new"


@pytest.mark.triggers
def test_a_sync_says_which_entity_has_no_triggers(new_node):
    node = new_node()
    node.run("migrate", "--no-triggers")
    assert "shop has no triggers" in node.start().sync(409).refusal(409)


@pytest.mark.each_feed
def test_an_entity_that_is_flushed_again_and_again_does_not_hold_up_a_sync(start_node, sql):
    if sql.feed == "binlog" and sql.logs_cascades():
        pytest.skip("this server logs the rows of a cascade, so a cascade costs no flush")
    sql("CREATE TABLE box (id INT PRIMARY KEY); "
        "CREATE TABLE item (id INT PRIMARY KEY, box INT, FOREIGN KEY (box) REFERENCES box (id) ON DELETE CASCADE)")
    node = start_node(local=LASTING, item=dict(table="item", columns="*"))
    node.shop(1)
    sql(cascade := "INSERT INTO box VALUES (1); DELETE FROM box; DO SLEEP(0.01)")
    sql.rename(1, "new")
    pending = node.send("POST", "/admin/api/sync")
    while not has_responded(pending):
        sql(cascade)
    assert pending.result().status == 200 and node.shop(1).name == "new" and node.metric("sweeps_total") > 2


@pytest.mark.slow
@pytest.mark.binlog
def test_a_sync_names_the_entity_that_the_feed_has_not_caught_up_with(start_node, sql, to_mysql):
    node = start_node(mysql=dict(max_lag="1h", timeout="1m"))
    node.sync()
    assert to_mysql.forget_links_that_sent(b"BINLOG DUMP")
    sql.rename(1, "new")
    assert "has not caught up with shop;" in node.sync(503).refusal(503)


def give_up(node, clock):
    """The message of a sync whose time runs out."""
    pending = begin_sync(node)
    wait_until(lambda: clock.advance(1) or has_responded(pending))
    return pending.result().refusal(503)


def test_a_sync_that_cannot_finish_names_the_cause(start_node, to_mysql, clock):
    node = start_node(server=dict(workers=1), mysql=dict(max_lag="1h"))
    node.allow_log("MySQL is down")
    node.sync()
    keeper = node.pause("keeper")
    assert "the keeper hangs" in give_up(node, clock)
    keeper.resume()
    to_mysql.refuse()
    node.wait_for_health(mysql="away")
    assert give_up(node, clock) == "not synced: MySQL is down"
    to_mysql.restore()
    node.sync()


def test_a_stop_does_not_wait_for_a_sync(start_node, to_mysql):
    node = start_node(server=dict(workers=1))
    node.allow_log("MySQL is down")
    to_mysql.refuse()
    pending = begin_sync(node)
    assert node.stop() == 0 and "stopping" in pending.result().refusal(503)


def test_a_sync_needs_post_and_the_owners_token(start_node):
    node = start_node(server=dict(read_token="reader"))
    for headers in ({}, {"Authorization": "Bearer reader"}):
        assert node.request("POST", "/admin/api/sync", headers=headers).refusal(401)
    response = node.get("/admin/api/sync")
    assert response.refusal(405) and response.headers["Allow"] == "POST"
    assert node.sync().headers["Cache-Control"] == "no-store"
