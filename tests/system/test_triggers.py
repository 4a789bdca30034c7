"""Triggers fail no write, and invalidate no more than they must."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from change_table import client, dump
from servers import MYSQL8, Database, program, wait_until
from unaudited import TYPE, UNCOPIED, cache, cached, start_unaudited

pytestmark = pytest.mark.triggers
start = pytest.fixture(start_unaudited, name="start")


# Columns that no entry uses

def test_an_update_of_an_unpublished_column_invalidates_nothing(start, sql):
    node = start(shop=dict(columns="name"), **{"list of-type": dict(entity="shop", by="type_id", order="score")})
    cache(node, *(paths := ("/shop/1", "/of-type/1")))
    sql("UPDATE tb_shop SET sold = sold + 1")
    assert cached(node, *paths) == {*paths}
    sql("UPDATE tb_shop SET score = score + 1")
    assert cached(node, *paths) == {"/shop/1"}
    sql("UPDATE tb_shop SET name = CONCAT(name, ' ')")
    assert not cached(node, *paths)


def test_a_column_that_is_published_without_migrate_is_watched_at_once(start, sql):
    node = start(shop=dict(columns="name"))
    node.configure(shop=dict(columns="name, sold"))
    node.reload()
    node.wait_for_health()
    cache(node, "/shop/1", "/shop/2")
    sql("UPDATE tb_shop SET sold = 77 WHERE id = 1")
    assert cached(node, "/shop/1", "/shop/2") == {"/shop/2"} and node.shop(1).data["sold"] == 77
    assert "made for other columns" in node.run("check")


def test_values_that_sql_finds_equal_still_count_as_changes(start, sql):
    pairs = [("VARCHAR(9)", "'iphone'", "'iPhone'"), ("VARCHAR(9) CHARSET latin1", "'a'", "'a '"),
             ("TEXT", "NULL", "''"), ("FLOAT", "1.0000001", "1.0000002"), ("JSON", "'[1]'", "'[1.0]'"),
             ("BLOB", "x'00'", "x'0000'"), ("ENUM('a', 'b')", "'a'", "'b'"), ("BIT(3)", "1", "NULL"),
             ("BIGINT", "9007199254740992", "9007199254740993"), ("POINT", "POINT(1, 1)", "POINT(1, 2)"),
             ("TIMESTAMP(6) NULL", "'2021-01-01 00:00:00.000001'", "'2021-01-01 00:00:00.000002'"),
             *([("DOUBLE", "0", "-0e0")] if MYSQL8 else [("UUID", "NULL", "UUID()"), ("INET6", "'::1'", "'::2'")])]
    names = [f"c{n}" for n in range(len(pairs))]
    sql(f"""CREATE TABLE item (id INT PRIMARY KEY, views INT, source INT, doubled INT AS (2 * source),
                               {", ".join(f"{name} {pair[0]}" for name, pair in zip(names, pairs))});
            INSERT INTO item (id, views, source, {", ".join(names)})
            VALUES (1, 0, 0, {", ".join(before for _, before, _ in pairs)})""")
    node = start(shop=None, item=dict(table="item", columns=", ".join([*names, "doubled"])))
    for change in ["source = 1", *(f"{name} = {pair[2]}" for name, pair in zip(names, pairs))]:
        cache(node, "/item/1")
        sql("UPDATE item SET views = views + 1")
        assert cached(node, "/item/1"), change
        sql("UPDATE item SET views = views + 1, " + change)
        assert not cached(node, "/item/1"), change
    assert node.metric("sweeps_total") == 1


# The application's writes

@pytest.mark.parametrize("autocommit", [0, 1])
def test_writes_under_lock_tables_succeed_and_show(start, sql, autocommit):
    node = start(type=TYPE, other=dict(table="tb_shop_type", columns="name"))
    for n in range(3):
        cache(node, "/shop/1", "/shop/2", "/type/1")
        sql(f"""SET autocommit = {autocommit}; LOCK TABLES tb_shop WRITE, tb_shop_type WRITE;
                UPDATE tb_shop SET name = '{n}' WHERE id = 1; DELETE FROM tb_shop WHERE id = {10 + n};
                INSERT INTO tb_shop_type (name) VALUES ('new'); UPDATE tb_shop_type SET name = '{n}';
                COMMIT; UNLOCK TABLES; SET autocommit = 1""")
        node.sync()
        assert [node.get(path).name for path in ("/shop/1", "/type/1", "/other/1")] == [str(n)] * 3
    assert sql.value("SELECT COUNT(*) FROM shopcache_heads") == 4


def test_the_keeper_does_not_deadlock_with_lock_tables(start, sql, to_mysql):
    """Without autocommit, InnoDB locks the change table and then the table of heads. The keeper needs both."""
    node = start(type=TYPE)
    poll = to_mysql.hold("position <=> NULL")
    sql.rename(1, "to be stamped")
    poll.wait()
    with sql.connect() as writer, sql.connect() as locker, ThreadPoolExecutor() as pool:
        writer.cursor().execute("BEGIN")
        writer.cursor().execute("UPDATE tb_shop_type SET sort = 0")
        locker.autocommit(False)
        lock = pool.submit(locker.cursor().execute, "LOCK TABLES tb_shop WRITE")

        def waiting(statement):
            return sql("SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE %s "
                       "AND id <> CONNECTION_ID()", statement)
        wait_until(lambda: waiting("LOCK%"))
        poll.release()
        wait_until(lambda: waiting("%STRAIGHT_JOIN%") or to_mysql.count("STRAIGHT_JOIN") > 2)
        writer.commit()
        lock.result()
    node.sync()
    assert node.shop(1).name == "to be stamped"


@pytest.mark.skipif(bool(MYSQL8), reason="MySQL locks the change table too")
def test_a_locked_table_is_not_confirmed_and_costs_the_others_nothing(start, sql, clock):
    node = start(type=TYPE)
    cache(node, "/shop/1", "/type/1")
    with sql.connect() as other, other.cursor() as cursor:
        cursor.execute("LOCK TABLES tb_shop WRITE")
        sql("SET lock_wait_timeout = 5, innodb_lock_wait_timeout = 5; UPDATE tb_shop_type SET name = 'new'")
        clock.advance(5.1)
        wait_until(lambda: node.bypassed().keys() == {"shop"})
        assert node.get("/type/1").name == "new"
        cursor.execute("TRUNCATE tb_shop")
    node.sync()
    assert node.shop(1).status == 404 and node.log.count("flushing type") == 1


def test_a_table_that_was_locked_for_a_moment_is_not_flushed(start, sql, to_mysql):
    node = start()
    cache(node, "/shop/1")
    if MYSQL8:  # LOCK TABLES would stop the keeper before its probe, so queue an ALTER instead.
        lock, unlock = "BEGIN; SELECT * FROM tb_shop", "COMMIT"
    else:
        lock, unlock = "LOCK TABLES tb_shop WRITE", "UNLOCK TABLES"
    sql(lock)
    with sql.connect() as other, other.cursor() as cursor, ThreadPoolExecutor() as pool:
        alter = pool.submit(cursor.execute, "LOCK TABLES tb_shop WRITE")
        to_mysql.wait_for("^ROLLBACK TO")
        sql(f"KILL QUERY {other.thread_id()}")
        assert alter.exception()
    sql(unlock)
    assert cached(node, "/shop/1")


def test_a_dump_of_the_rows_loads_into_the_live_table(start, sql):
    node = start()
    rows, name = dump(sql, "--no-create-info", "--skip-triggers", "tb_shop"), node.shop(1).name
    assert "LOCK TABLES" in rows
    sql("DELETE FROM tb_shop")
    cache(node, "/shop/1")
    client(sql, input=rows)
    node.sync()
    assert node.shop(1).name == name


def test_a_full_dump_loads_in_place_and_into_another_database(start, new_node, sql):
    node = start()
    node.allow_log("is read from MySQL", "doesn't exist")
    script, name = dump(sql), node.shop(1).name
    sql.rename(1, "newer than the dump")
    cache(node, "/shop/1")
    client(sql, input=script)
    node.wait_for_health()
    assert node.shop(1).name == name
    node.stop()

    copy = Database(sql.server)
    client(copy, input=script)
    second = new_node(mysql=dict(database=copy.name), redis=dict(prefix="copy:"), local=UNCOPIED).start()
    second.allow_log("procedure is missing")
    second.shop(1)
    copy("LOCK TABLES tb_shop WRITE; UPDATE tb_shop SET name = 'locked'; UNLOCK TABLES")
    second.sync()
    assert second.shop(1).name == "locked" and ("procedure" in second.bypass_reason("shop")) != bool(MYSQL8)
    cache(second.migrate(), "/shop/1")


@pytest.mark.parametrize("alter", ["RENAME COLUMN type_id TO kind", "DROP type_id", "CHANGE id id2 BIGINT",
                                   "RENAME COLUMN type_id TO kind, ADD type_id POINT", "MODIFY type_id VARCHAR(9)"])
def test_ddl_on_a_recorded_column_fails_no_write(start, sql, alter):
    node = start()
    node.allow_log("is read from MySQL", "no column", "trigger")
    x = sql.value("SELECT x FROM tb_shop WHERE id = 1")
    sql("ALTER TABLE tb_shop " + alter)
    node.sync()
    node.shop(1)
    sql("UPDATE tb_shop SET name = 'new'; DELETE FROM tb_shop WHERE x <> %s", x)
    node.sync()
    assert node.shop(1).name == "new"


def test_dropping_a_published_column_costs_later_writes_no_flush(start, sql):
    node = start(shop=dict(columns="name, area"))
    node.allow_log("no column")
    sql("ALTER TABLE tb_shop DROP area")
    cache(node, "/shop/1", "/shop/2")
    sql.rename(1, "new")
    assert cached(node, "/shop/1", "/shop/2") == {"/shop/2"}


@pytest.mark.parametrize("tables", ["shopcache_changes", "shopcache_changes, shopcache_heads"])
def test_a_dropped_change_table_fails_no_write(start, sql, tables):
    node = start(mysql=dict(feed="triggers"))
    node.allow_log("the change table is missing", "doesn't exist")
    cache(node, "/shop/1")
    sql(f"DROP TABLE {tables}; UPDATE tb_shop SET name = 'new'")
    node.sync()
    assert node.shop(1).name == "new" and "the change table is missing" in node.bypass_reason("shop")
    node.migrate().sync()
    assert node.shop(1).name == "new" and not node.bypassed()


@pytest.mark.parametrize("mishap", [
    "RENAME TABLE shopcache_changes TO away; {}; RENAME TABLE away TO shopcache_changes",
    "{}; TRUNCATE shopcache_changes"], ids=["renamed and back", "truncated"])
def test_a_write_shows_whose_record_was_lost_while_the_keeper_did_not_look(start, sql, to_mysql, mishap):
    node = start()
    cache(node, "/shop/1")
    (poll := to_mysql.hold("position IS NULL")).wait()
    sql(mishap.format("UPDATE tb_shop SET name = 'new'"))
    poll.release()
    node.sync()
    assert node.shop(1).name == "new"


def test_a_trigger_does_not_swallow_a_timeout(new_node, sql):
    new_node().migrate()
    with sql.connect() as other, other.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT * FROM shopcache_changes FOR UPDATE")
        with pytest.raises(pymysql.OperationalError, match="Lock wait timeout"):
            sql(f"SET innodb_lock_wait_timeout = {int(bool(MYSQL8))}; UPDATE tb_shop SET name = 'new'")


@pytest.mark.parametrize("statement", ["START TRANSACTION WITH", "EXISTS .SELECT 1 FROM `tb_shop`",
                                       "position IS NULL", "STRAIGHT_JOIN"])
def test_a_frozen_keeper_holds_up_no_write_and_no_ddl(start, sql, to_mysql, statement):
    node = start()
    node.allow_log("max_lag")
    hold = to_mysql.hold(statement)
    sql.rename(2, "to be stamped")
    hold.wait()
    sql("SET lock_wait_timeout = 2, innodb_lock_wait_timeout = 2; UPDATE tb_shop SET name = 'new'; "
        "ALTER TABLE tb_shop ADD extra INT; ALTER TABLE shopcache_changes FORCE; TRUNCATE tb_shop")
    hold.release()
    node.sync()
    assert node.shop(1).status == 404


@pytest.mark.slow
def test_pt_online_schema_change_runs_while_the_application_writes(start, sql):
    tool, is_over = program("pt-online-schema-change"), threading.Event()
    sql.add_shops(2000)
    node = start()
    node.allow_log("is read from MySQL")

    def write():
        with sql.connect() as writer:
            while not is_over.wait(0.005):
                writer.cursor().execute("UPDATE tb_shop SET sold = sold + 1 WHERE id = 1")

    with ThreadPoolExecutor() as pool:
        writes = pool.submit(write)
        try:
            result = subprocess.run([tool, "--no-version-check", "--recursion-method=none", "--preserve-triggers",
                                     "--alter=ADD extra INT", "--execute",
                                     f"h=127.0.0.1,P={sql.server.port},u=root,D={sql.name},t=tb_shop"],
                                    capture_output=True, text=True, timeout=120)
        finally:
            is_over.set()
    writes.result()
    assert result.returncode == 0, result.stdout + result.stderr
    node.wait_for_health()
    assert node.shop(1).data["sold"] == sql.value("SELECT sold FROM tb_shop WHERE id = 1")
    cache(node, "/shop/1", "/shop/2")
    sql.rename(1, "new")
    assert cached(node, "/shop/1", "/shop/2") == {"/shop/2"}
