"""Tables and triggers that change under the cache, with no record of what that did to the rows."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from change_table import GRANTS, HEAD, SET_HEAD
from entries import expire_heartbeats, read_hot
from proxy import Proxy
from servers import Database, wait_until

SWAP = """CREATE TABLE tb_new LIKE tb_shop; INSERT INTO tb_new SELECT * FROM tb_shop;
          UPDATE tb_new SET name = 'unrecorded' WHERE id = 1; RENAME TABLE tb_shop TO tb_old, tb_new TO tb_shop"""
UNRECORDED = "UPDATE tb_shop SET name = 'unrecorded' WHERE id = 1"
DROP_ALL = "".join(f"DROP TRIGGER shopcache_shop_{event}; " for event in ("insert", "update", "delete"))
LOSSES = {"a swap": SWAP, "a swap and a drop": SWAP + "; DROP TABLE tb_old",
          "one trigger": "DROP TRIGGER shopcache_shop_update; " + UNRECORDED, "all triggers": DROP_ALL + UNRECORDED}
TYPE = dict(table="tb_shop_type", columns="*")


def in_redis(node, path):
    """Reads twice. The second response has to come from Redis, and to agree with the first."""
    first, second = node.get(path), node.get(path)
    assert second.source == "redis" and second.body == first.body, (first, second)
    return second


def wait_for_bypass(node, reason):
    """Until the keeper has noticed by itself."""
    wait_until(lambda: reason in node.bypass_reason("shop"))


def wait_for_logged_bypass(node, clock, reason):
    """The master logs a bypass only once it has seen it last for some seconds."""
    wait_for_bypass(node, reason)
    node.allow_log(line := "shop is read from MySQL: " + reason)
    wait_until(lambda: clock.advance(8) or line in node.log)


def outlast_creation_second(sql):
    """A user who cannot see triggers goes by when the table was made, which is in whole seconds."""
    wait_until(lambda: sql.value("SELECT MAX(create_time) < SYSDATE() - INTERVAL 1 SECOND "
                                 "FROM information_schema.tables WHERE table_schema = DATABASE()"))


@pytest.mark.triggers
@pytest.mark.parametrize("loss", [
    "a swap", "one trigger", "all triggers", pytest.param("a swap and a drop", marks=pytest.mark.slow)])
@pytest.mark.parametrize("sees_triggers", [True, False])
def test_a_table_that_has_lost_its_triggers_is_read_from_mysql_until_it_is_fixed(new_node, sql, loss, sees_triggers):
    admin = new_node(type=TYPE).migrate()
    user = {} if sees_triggers else sql.add_user("SELECT ON tb_shop", "SELECT ON tb_shop_type", *GRANTS)
    node = new_node(type=TYPE, mysql=user, local=dict(size=0)).start()
    node.allow_log("shop is read from MySQL: .*trigger")
    for path in ("/shop/1", "/type/1"):
        in_redis(node, path)
    if "swap" in loss and not sees_triggers:
        outlast_creation_second(sql)
    sql(LOSSES[loss])
    is_synced = loss in ("a swap and a drop", "all triggers")  # The keeper has to notice the others by itself.
    node.sync() if is_synced else wait_for_bypass(node, "trigger")
    assert re.search("trigger.*shopcache migrate", node.bypass_reason("shop"))
    assert node.shop(1).name == "unrecorded" and node.bypassed().keys() == {"shop"}
    sql.rename(1, "again")
    assert node.shop(1).name == "again" and node.get("/type/1").source == "redis"

    admin.migrate()
    node.sync() if is_synced else node.wait_for_health()
    assert in_redis(node, "/shop/1").name == "again"
    sql.rename(1, "recorded")
    node.sync()
    assert node.shop(1).name == "recorded"
    assert node.log.count("flushing type") == 1


@pytest.mark.triggers
@pytest.mark.parametrize("sees_triggers", [True, False])
@pytest.mark.parametrize("mishap", ["Redis missed it", "Redis lost it"])
def test_a_write_that_a_lost_trigger_did_not_record_is_not_undone_by_redis(
        new_node, sql, to_mysql, to_redis, redis_server, sees_triggers, mishap):
    new_node().migrate()
    user = {} if sees_triggers else sql.add_user("SELECT, UPDATE ON tb_shop", *GRANTS)
    node = new_node(server=dict(workers=1), mysql=dict(user, max_lag="1h"), local=dict(size=0)).start()
    node.allow_log("is down", "is read from MySQL: .*trigger")
    for n in range(20):  # A thread's first link to Redis would have the keeper look early.
        node.rename(3, str(n))
    sql.sync()
    for path in ("/shop/1", "/shop/2"):
        in_redis(node, path)
    redis_server.client.save()
    to_mysql.wait_for("event_object_table IN")  # The next regular look at the triggers is a second away.
    sql.sync()
    sql("DROP TRIGGER shopcache_shop_update")
    if mishap == "Redis missed it":
        to_redis.refuse()
    node.rename(1, "new")
    to_mysql.wait_for("position IS NULL", 4)
    to_mysql.hold("position IS NULL").wait()
    to_redis.restore()
    redis_server.restart()
    wait_until(lambda: node.shop(2).source == "redis" or "trigger" in node.bypass_reason("shop"))
    assert node.shop(1).name == "new"


@pytest.mark.triggers
def test_after_a_missed_invalidation_the_written_tables_triggers_are_checked_at_once(new_node, sql, to_mysql, to_redis):
    entities = {f"e{n}": dict(table="tb_shop_type", columns="*") for n in range(20)}
    new_node(**entities).migrate()
    node = new_node(**entities, mysql=sql.add_user(f"SELECT, INSERT, UPDATE, DELETE, EXECUTE ON {sql.name}.*")).start()
    node.allow_log("is down", "is read from MySQL: .*trigger")
    node.wait_for_health()
    polls = to_mysql.hold("position IS NULL")
    polls.wait()
    sql("DROP TRIGGER shopcache_shop_update")  # It is hidden, so a regular look comes only every 10 s.
    to_redis.refuse()
    node.rename(1, "new")
    polls.release()
    to_mysql.wait_for("position IS NULL", 2)
    assert "trigger" in node.bypass_reason("shop")


@pytest.mark.triggers
def test_triggers_that_were_lost_while_no_node_ran_are_missed_until_that_is_declared_meant(new_node, sql):
    node = new_node(local=dict(size=0)).migrate()
    sql(DROP_ALL)
    node.start().wait_for_log("shop is read from MySQL: a trigger is missing.*shopcache migrate")
    node.run("migrate", "--no-triggers")
    node.sync(409)
    in_redis(node, "/shop/1")


@pytest.mark.triggers
@pytest.mark.parametrize("node_runs", [True, False])
@pytest.mark.parametrize("before", [[], ["--no-triggers"]], ids=["no table", "no triggers"])
def test_what_changed_while_there_were_no_triggers_goes_with_migrate(new_node, sql, before, node_runs):
    node = new_node(local=dict(max_age="1h"))
    node.allow_log("shopcache migrate")
    if before:
        node.run("migrate", *before)
    node.start().shop(1)
    sql(UNRECORDED)
    if not node_runs:
        node.stop()
    node.migrate()
    node.sync() if node_runs else node.start()
    assert node.shop(1).name == "unrecorded"


@pytest.mark.triggers
def test_a_narrower_decimal_is_noticed_and_touches_no_other_entity(start_node, sql, redis):
    sql("CREATE TABLE prices (id INT PRIMARY KEY, price DECIMAL(10,2)); INSERT INTO prices VALUES (1, 9.75)")
    node = start_node(price=dict(table="prices", columns="*"), local=dict(max_age="1h"))
    assert node.get("/price/1").data["price"] == 9.75 and node.shop(1).status == 200
    sql("SET sql_mode = ''; ALTER TABLE prices MODIFY price DECIMAL(10,0)")
    node.wait_for_log("flushing price", count=2)
    assert node.get("/price/1").data["price"] == 10
    node.sync()
    assert redis.exists("cache:shop:1") and node.log.count("flushing shop") == 1


@pytest.mark.triggers
@pytest.mark.parametrize("node_runs", [True, False])
def test_a_restored_dump_brings_its_rows_back(start_node, sql, node_runs):
    node = start_node(local=dict(max_age="1h"))
    node.allow_log("shopcache migrate", "doesn't exist", "is read from MySQL")
    old, dump = node.shop(1).name, sql.dump()
    sql.rename(1, "newer than the dump")
    sql.sync()
    assert node.shop(1).name == "newer than the dump"
    if not node_runs:
        node.stop()
    sql(dump)
    node.sync() if node_runs else node.start()
    assert node.shop(1).name == old
    node.wait_for_health()
    sql.rename(1, "after the restore")
    node.sync()
    assert node.shop(1).name == "after the restore"


@pytest.mark.triggers
@pytest.mark.parametrize("node_runs", [True, False])
@pytest.mark.parametrize("later_changes", [0, 1, 2])
def test_a_log_that_has_gone_back_is_noticed_by_its_nonces_alone(start_node, sql, later_changes, node_runs):
    """As after a restore of the files, which leaves the tables looking as they did."""
    node = start_node(local=dict(max_age="1h"))
    old, head = node.shop(1).name, sql(HEAD)[0]
    sql.rename(1, "undone")
    sql.sync()
    assert node.shop(1).name == "undone"
    if not node_runs:
        node.stop()
    sql("BEGIN; UPDATE tb_shop SET name = %s WHERE id = 1; DELETE FROM shopcache_changes WHERE position > %s; "
        + SET_HEAD, old, head[0], *head)
    for n in range(later_changes):
        sql.rename(2, str(n))
    sql("COMMIT")
    node.sync() if node_runs else node.start()
    assert node.shop(1).name == old


@pytest.mark.triggers
def test_a_keeper_does_not_take_the_row_that_a_dump_is_about_to_insert(node, sql):
    node.allow_log("has no log for it")
    rows = sql("SELECT * FROM shopcache_heads")
    sql("DELETE FROM shopcache_heads")
    wait_for_bypass(node, "has no log for it")
    node.sync()  # One more pass, in which the keeper could take the row.
    sql("INSERT INTO shopcache_heads VALUES %s, %s", *rows)
    node.wait_for_health()


def test_two_databases_may_not_share_keys(node, new_node, mysql_server):
    other = Database(mysql_server)
    other.rename(1, "other")
    second = new_node(mysql=dict(database=other.name)).prepare()
    with ThreadPoolExecutor() as pool:  # Each waits up to a second, to see the heartbeat renewed.
        runs = [pool.submit(second.run, *command.split(), status=status) for command, status in (
            ("serve", 2), ("check", 1), ("warm shop 1", 2), ("purge shop --all", 2))]
    for run in runs:
        assert f"database {node.sections['mysql']['database']}; give each database a [redis] prefix" in run.result()
    second.configure(redis=dict(prefix="other:"))
    assert [second.start().shop(1).name == "other", node.shop(1).name == "other"] == [True, False]


def test_a_running_node_that_meets_another_databases_lease_reads_mysql(new_node, mysql_server, redis_server, clock):
    node, other = new_node(mysql=dict(max_lag="1h")).prepare().start(), Database(mysql_server)
    other.rename(1, "other")
    name = node.shop(1).name
    with contextlib.closing(Proxy(redis_server.port)) as late:
        late.refuse()
        second = new_node(mysql=dict(database=other.name, max_lag="1h"), local=dict(size=0), shop=dict(pin=2),
                          redis=dict(address=f"127.0.0.1:{late.port}")).prepare()
        second.allow_log("Redis is down")
        second.start()
        late.restore()
        wait_for_logged_bypass(second, clock, "another database uses its keys")
        assert "give each database a [redis] prefix" in second.log
        assert [(response.name, response.source) for response in map(second.shop, (1, 1))] == [("other", "loaded")] * 2
        second.stop()
    assert node.shop(1).name == name and node.metric("sweeps_total") == 1 and not redis_server.client.keys("*:hot:*")


def test_nodes_that_publish_different_columns_do_not_serve_each_others_entries(start_node, redis, clock):
    old = start_node(shop=dict(columns="name"), local=dict(size=0), mysql=dict(max_lag="1h"))
    old.shop(1)
    new = start_node(shop=dict(columns="name, area"), local=dict(size=0), mysql=dict(max_lag="1h"))
    wait_for_logged_bypass(old, clock, "another node uses its keys")
    new.sync()
    for id in (1, 2, 1):
        assert old.shop(id).data.keys() == {"id", "name"} and "area" in in_redis(new, f"/shop/{id}").data
    assert new.metric("sweeps_total") == 1
    new.stop()
    expire_heartbeats(redis)
    old.wait_for_health()
    assert in_redis(old, "/shop/1").data.keys() == {"id", "name"}


def test_a_pin_made_under_other_columns_is_loaded_under_those_that_hold(start_node, new_node, redis):
    start_node(shop=dict(columns="name, area"))
    new_node(shop=dict(columns="name")).run("warm", "shop", 1)
    assert "area" in wait_until(lambda: read_hot(redis, 1))["data"]


@pytest.mark.triggers
def test_a_database_of_the_same_name_on_another_server_cannot_warm_its_rows_in(
        node, new_node, sql, redis, shared_mysql):
    name, staging = node.shop(1).name, Database(shared_mysql("binlog"), sql.name)
    staging(sql.dump("tb_shop") + "; DROP TRIGGER shopcache_shop_update; UPDATE tb_shop SET name = 'staging'")
    other = new_node(mysql=staging.settings)
    assert "of another MySQL server" in other.run("warm", "shop", 1, status=2)
    assert node.shop(1).name == name
    node.stop()
    expire_heartbeats(redis)
    other.run("warm", "shop", 1)
    assert node.start().shop(1).name == name


@pytest.mark.triggers
def test_a_node_that_loses_its_privilege_on_the_change_table_reads_mysql_and_leaves_the_others_be(node, new_node, sql):
    user = sql.add_user("SELECT ON tb_shop", *GRANTS)
    loser = new_node(mysql=user, local=dict(size=0)).start()
    loser.allow_log("writes are off", "closed to this user")
    in_redis(loser, "/shop/1")
    sql(f"REVOKE SELECT ON shopcache_changes FROM {sql.name}@localhost")
    wait_for_bypass(loser, "the change table is missing, or closed to this user")
    sql.sync()
    flushes = node.metric("sweeps_total")  # If the probe met the closed table before the poll, it asked for one.
    sql.rename(1, "new")
    assert loser.shop(1).name == "new"
    sql.sync()
    assert not node.bypassed()
    assert node.metric("sweeps_total") == flushes <= 2 and loser.metric("sweeps_total") == 0


@pytest.mark.triggers
def test_triggers_that_were_made_anew_by_hand_while_no_node_ran_are_noticed(node, sql):
    node.shop(1)
    node.stop()
    trigger = sql("SHOW CREATE TRIGGER shopcache_shop_update")[0][2]
    sql(f"DROP TRIGGER shopcache_shop_update; {UNRECORDED}; {trigger}")
    assert node.start().shop(1).name == "unrecorded"


@pytest.mark.triggers
@pytest.mark.parametrize("alters", [
    [f"DROP a, ADD a CHAR(1) DEFAULT '{letter}'" for letter in "xy"],
    [f"MODIFY a CHAR(1) COLLATE utf8mb4_{name}" for name in ("bin", "general_ci")],
    ["MODIFY a CHAR(1) FIRST", "MODIFY a CHAR(1) AFTER id"]], ids=["default", "collation", "order"])
def test_each_of_several_alters_in_one_second_costs_a_flush(start_node, sql, alters):
    sql("CREATE TABLE item (id INT PRIMARY KEY, a CHAR(1)) CHARSET utf8mb4; INSERT INTO item VALUES (1, 'a')")
    node = start_node(shop=None, item=dict(table="item", columns="a"), local=dict(size=0))
    for alter in alters * 3:
        assert in_redis(node, "/item/1").data["a"] == sql.value("SELECT a FROM item")
        sql("ALTER TABLE item " + alter)
        node.sync()
        assert node.get("/item/1").source == "loaded"
