"""The keeper notices what fires no trigger: a TRUNCATE, an ALTER, a trigger that was lost."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from servers import MYSQL8, wait_until
from unaudited import TYPE, UNCOPIED, cache, cached, start_unaudited

pytestmark = pytest.mark.triggers
start = pytest.fixture(start_unaudited, name="start")

REFILL = "CREATE TEMPORARY TABLE kept AS SELECT * FROM tb_shop; UPDATE kept SET name = 'refilled'; TRUNCATE tb_shop; "


def test_the_keeper_notices_a_truncate_by_itself_even_if_the_table_is_filled_again(start, sql):
    node = start(type=TYPE)
    cache(node, "/shop/1", "/type/1")
    sql(REFILL + "INSERT INTO tb_shop SELECT * FROM kept WHERE id > 1")
    node.wait_for_log("flushing shop", count=2)
    assert cached(node, "/shop/1", "/type/1") == {"/type/1"} and node.shop(1).status == 404


def test_a_truncate_among_many_tables_flushes_only_its_own(start, sql):
    names = [f"t{n}" for n in range(70)]
    sql("".join(f"CREATE TABLE {name} (id INT PRIMARY KEY) SELECT 1 id; " for name in names))
    node = start(shop=None, **{name: dict(table=name, columns="*") for name in names})
    cache(node, *(paths := {f"/{name}/1" for name in names}))
    sql("TRUNCATE t0; TRUNCATE t37; TRUNCATE t69")
    assert paths - cached(node, *paths) == {"/t0/1", "/t37/1", "/t69/1"}


@pytest.mark.parametrize("change", ["TRUNCATE PARTITION high", "DROP PARTITION high"])
def test_a_partition_that_loses_its_rows_is_noticed(start, sql, change):
    sql("CREATE TABLE item (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (5), "
        "PARTITION high VALUES LESS THAN (9)); INSERT INTO item VALUES (1), (6)")
    node = start(shop=None, item=dict(table="item", columns="*"))
    cache(node, "/item/6")
    sql("ALTER TABLE item " + change)
    node.sync()
    assert node.get("/item/6").status == 404
    cache(node, "/item/1")


def test_a_truncate_is_noticed_whatever_the_key(start, sql):
    keys = dict(number=("k BIGINT UNSIGNED PRIMARY KEY", "1"), text=("k VARCHAR(9) CHARSET latin1 PRIMARY KEY", "'a'"),
                padded=("k CHAR(3) PRIMARY KEY", "'a'"), fixed=("k BINARY(16) PRIMARY KEY", "'a'"),
                bytes=("k VARBINARY(9) PRIMARY KEY", "'a'"), day=("k DATE PRIMARY KEY", "'2020-02-02'"),
                label=("k ENUM('a') PRIMARY KEY", "'a'"), pair=("k INT, j CHAR(1), PRIMARY KEY (j, k)", "1, 'a'"))
    sql("".join(f"CREATE TABLE `{name}` ({key}); INSERT INTO `{name}` VALUES ({row}); "
                for name, (key, row) in keys.items()))
    node = start(shop=None, **{name: dict(table=name, columns="*") for name in keys})
    wait_until(lambda: sql.value("SELECT MAX(create_time) < SYSDATE() - INTERVAL 2 SECOND "
                                 "FROM information_schema.tables WHERE table_schema = DATABASE()"))
    node.sync()
    before = len(node.log)
    sql("".join(f"TRUNCATE `{name}`; INSERT INTO `{name}` VALUES ({row}); " for name, (_, row) in keys.items()))
    node.sync()
    assert {*re.findall(r"flushing (\w+)", node.log[before:])} == {*keys}


def change_and_evict(node, sql, change, select):
    """Repeats the change, with the keeper paused, until an older snapshot finds no row and gets no error."""
    def is_evicted():
        with sql.connect() as connection, connection.cursor() as cursor:
            cursor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")
            sql(change + "; DO SLEEP(1.2)")
            with contextlib.suppress(pymysql.OperationalError):
                return not cursor.execute(select)

    keeper = node.pause("keeper")
    wait_until(is_evicted)
    keeper.resume()


@pytest.mark.slow
@pytest.mark.skipif(bool(MYSQL8), reason="MySQL stores the age of a table's storage")
@pytest.mark.parametrize("change", ["TRUNCATE plain", "ALTER TABLE parted TRUNCATE PARTITION high"])
def test_a_truncate_is_noticed_after_the_server_has_evicted_the_table(start, sql, change):
    sql("""CREATE TABLE plain (id INT PRIMARY KEY);
           CREATE TABLE parted (id INT PRIMARY KEY)
               PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (5), PARTITION high VALUES LESS THAN (9));
           CREATE TABLE crowd (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 450;
           INSERT INTO plain VALUES (6); INSERT INTO parted VALUES (1), (6); SELECT * FROM crowd""")
    node = start(shop=None, **{name: dict(table=name, columns="*") for name in ("plain", "parted")})
    node.allow_log("max_lag")
    cache(node, *(paths := {"/plain/6", "/parted/6"}))
    name = "plain" if "plain" in change else "parted"
    change_and_evict(node, sql, change, f"SELECT * FROM {name} WHERE id = 6")
    assert paths - cached(node, *paths) == {f"/{name}/6"} and node.get(f"/{name}/6").status == 404


@pytest.mark.slow
@pytest.mark.skipif(bool(MYSQL8), reason="MySQL stores the age of a table's storage")
def test_a_truncate_of_the_change_table_is_noticed_after_the_server_has_evicted_it(start, sql):
    sql("CREATE TABLE crowd (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 450; SELECT * FROM crowd")
    node = start()
    node.allow_log("max_lag")
    cache(node, "/shop/1")
    change_and_evict(node, sql, "UPDATE tb_shop SET name = 'new'; TRUNCATE shopcache_changes",
                     "SELECT * FROM shopcache_changes")
    node.sync()
    assert node.shop(1).name == "new"


def test_a_sync_waits_for_a_probe_that_could_read_the_change_table(start, sql, to_mysql):
    node = start(server=dict(workers=1))
    node.allow_log("max_lag", "MySQL: ")
    cache(node, "/shop/1")
    (poll := to_mysql.hold("position IS NULL")).wait()
    sql("UPDATE tb_shop SET name = 'new'; TRUNCATE shopcache_changes")
    sync, snapshot = node.send("POST", "/admin/api/sync"), to_mysql.hold("START TRANSACTION WITH")
    node.get("/healthz")
    poll.release()
    snapshot.wait()
    sql("LOCK TABLES shopcache_changes WRITE")
    polls = to_mysql.count("position IS NULL")
    snapshot.release()
    wait_until(lambda: to_mysql.count("position IS NULL") > polls)
    sql("UNLOCK TABLES")
    assert sync.result().status == 200 and node.shop(1).name == "new"


def test_the_probe_does_not_walk_the_deleted_rows_that_a_backup_keeps(start, sql):
    def pages_of_a_sync():
        before = int(sql("SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_read_requests'")[0][1])
        node.sync()
        return int(sql("SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_read_requests'")[0][1]) - before

    sql.add_shops(2000)
    sql("CREATE TABLE item (id INT PRIMARY KEY, v CHAR(255) CHARSET latin1 DEFAULT '');"
        "INSERT INTO item (id) SELECT a.id * 20 + b.id FROM tb_shop a, tb_shop b WHERE b.id <= 20")
    with sql.connect() as backup:
        backup.cursor().execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        sql("DELETE FROM item")
        node = start(shop=None, item=dict(table="item", columns="*"))
        wait_until(lambda: pages_of_a_sync() < 600)  # The deleted rows fill 700 pages.


def test_a_restored_redis_replays_the_flush_of_a_truncate(start, sql, redis_server):
    node = start()
    node.allow_log("Redis is down")
    cache(node, "/shop/1")
    redis_server.client.save()
    sql("TRUNCATE tb_shop")
    node.sync()
    redis_server.restart()
    node.wait_for_health()
    assert node.shop(1).status == 404


@pytest.mark.parametrize("gap", ["no node runs", "the connections are killed"])
def test_a_truncate_shows_that_no_probe_could_see(start, sql, gap):
    node = start()
    node.allow_log("MySQL is down")
    cache(node, "/shop/1")
    if gap == "no node runs":
        node.stop()
        sql("TRUNCATE tb_shop")
        node.start()
    else:
        keeper = node.pause("keeper")
        for id, in sql("SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()"):
            with contextlib.suppress(pymysql.MySQLError):
                sql(f"KILL {id}")
        sql("TRUNCATE tb_shop")
        keeper.resume()
        node.wait_for_health()
    assert node.shop(1).status == 404


def test_a_reload_and_a_rolling_restart_cost_no_flush(start, sql):
    first = start()
    cache(first, "/shop/1")
    first.reload()
    second = start()
    for node in (first, second):
        node.stop()
        node.start()
    assert cached(second, "/shop/1") and sql.value("SELECT COUNT(*) FROM shopcache_changes") == 1


@pytest.mark.parametrize("peer", ["answers", pytest.param("is frozen", marks=pytest.mark.slow), "has other tables"])
def test_a_truncate_just_before_a_second_node_starts_is_not_lost(start, new_node, sql, peer):
    first = start()
    first.allow_log("max_lag")
    second = new_node(local=UNCOPIED, shop=dict(audit_every="off"))
    cache(first, "/shop/1")
    if peer == "has other tables":
        start(shop=None, type=TYPE)
        first.stop()
    elif peer == "is frozen":
        first.pause("keeper")
    sql("TRUNCATE tb_shop")
    assert second.start().shop(1).status == 404


def test_a_trigger_that_is_lost_between_a_handover_and_the_first_inspection_is_noticed(start, new_node, sql, to_mysql):
    first = start()
    second = new_node(local=UNCOPIED, shop=dict(columns="*", audit_every="off"))
    cache(first, "/shop/1")
    handover = to_mysql.hold("GET_LOCK", 1)

    def lose_trigger():
        handover.wait()
        first.stop()
        name, = (row[0] for row in sql("SHOW TRIGGERS") if row[1:3] == ("UPDATE", "tb_shop"))
        definition = sql(f"SHOW CREATE TRIGGER {name}")[0][2]
        sql(f"DROP TRIGGER {name}; UPDATE tb_shop SET name = 'new' WHERE id = 1")
        sql(definition)
        handover.release()

    with ThreadPoolExecutor() as pool:
        losing = pool.submit(lose_trigger)
        second.start()
        losing.result()
    second.sync()
    assert second.shop(1).name == "new"


def test_an_idle_keeper_writes_nothing(start, to_mysql):
    start().sync()
    before = to_mysql.count("^(INSERT|UPDATE|DELETE)")
    to_mysql.wait_for("START TRANSACTION WITH", 2)
    assert to_mysql.count("^(INSERT|UPDATE|DELETE)") == before


def test_a_second_alter_in_one_second_that_leaves_the_definitions_is_noticed(start, sql):
    sql("CREATE TABLE item (id INT PRIMARY KEY, a INT); INSERT INTO item VALUES (1, NULL)")
    node = start(shop=None, item=dict(table="item", columns="a"))
    for n in range(8):
        sql("UPDATE item SET a = %s", n)
        cache(node, "/item/1")
        sql("ALTER TABLE item DROP a, ADD a INT")
        node.sync()
        assert node.get("/item/1").data.get("a") is None
