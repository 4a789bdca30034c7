"""Triggers harm nothing and miss nothing."""

import contextlib
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from change_table import GRANTS, client, dump, triggers
from servers import MYSQL8, Database, program, wait_until

pytestmark = pytest.mark.triggers

UNCOPIED = dict(size=0)
TYPE = dict(table="tb_shop_type", columns="*")


@pytest.fixture
def start(start_node):
    """The audit is off, since it would find what the feed has missed."""
    def quiet(name, section):
        return dict(section, audit_every="off") if section and not re.match("mysql|local|list ", name) else section
    return lambda **sections: start_node(**{name: quiet(name, section) for name, section in
                                            (dict(shop=dict(columns="*"), local=UNCOPIED) | sections).items()})


def cache(node, *paths):
    node.sync()
    for path in paths:
        node.get(path)
    assert cached(node, *paths) == {*paths}, node.log


def cached(node, *paths):
    """Those that Redis still has, after a sync."""
    node.sync()
    return {path for path in paths if node.get(path).source == "redis"}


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


# Cascades

REVIEWS = {"shop": None, "review": dict(table="review", columns="*"),
           "list reviews": dict(entity="review", by="product_id")}


def make_reviews(sql, rules):
    sql(f"""CREATE TABLE brand (code VARCHAR(9) PRIMARY KEY);
            CREATE TABLE product (id INT PRIMARY KEY, name TEXT, brand VARCHAR(9),
                                  FOREIGN KEY (brand) REFERENCES brand (code) ON DELETE CASCADE ON UPDATE CASCADE);
            CREATE TABLE review (id INT PRIMARY KEY, product_id INT,
                                 CONSTRAINT of_product FOREIGN KEY (product_id) REFERENCES product (id) {rules});
            INSERT INTO brand VALUES ('a'), ('b'); INSERT INTO product VALUES (1, '', 'a'), (2, '', 'b');
            INSERT INTO review VALUES (1, 1), (2, 2)""")


@pytest.mark.parametrize("rules, change, after", [
    ("ON DELETE CASCADE", "DELETE FROM product WHERE id = 1", "gone"),
    ("ON DELETE SET NULL", "DELETE FROM product WHERE id = 1", None),
    ("ON UPDATE CASCADE", "UPDATE product SET id = 3 WHERE id = 1", 3),
    ("ON UPDATE SET NULL", "UPDATE product SET id = 3 WHERE id = 1", None)])
def test_a_cascade_shows_and_spares_the_other_parents_lists(start, sql, rules, change, after):
    make_reviews(sql, rules)
    node = start(**REVIEWS)
    cache(node, *(paths := ("/review/1", "/reviews/1", "/reviews/2", "/reviews/3")))
    sql("UPDATE product SET name = 'new'; UPDATE brand SET code = 'c' WHERE code = 'b'")
    assert cached(node, *paths) == {*paths}
    sql(change)
    assert cached(node, *paths) == {"/reviews/2", *["/reviews/3"] * (after != 3)}
    assert node.get("/review/1").json.get("data", dict(productId="gone")).get("productId") == after
    assert [len(node.get(f"/reviews/{id}").data) for id in (1, 3)] == [0, after == 3]


def test_a_cascade_from_a_grandparent_and_one_that_only_changes_case_show(start, sql):
    make_reviews(sql, "ON DELETE CASCADE")
    node = start(**REVIEWS, product=dict(table="product", columns="*"))
    cache(node, "/review/1", "/reviews/1", "/product/2")
    sql("UPDATE brand SET code = 'B' WHERE code = 'b'")
    node.sync()
    assert node.get("/product/2").data["brand"] == sql.value("SELECT brand FROM product WHERE id = 2")
    sql("DELETE FROM brand WHERE code = 'a'")
    node.sync()
    assert node.get("/review/1").status == 404 and node.get("/reviews/1").data == []


def test_a_cascade_through_a_table_itself_takes_the_grandchildren(start, sql):
    sql("CREATE TABLE tree (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE); "
        "INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2)")
    node = start(shop=None, tree=dict(table="tree", columns="*"), **{"list below": dict(entity="tree", by="up")})
    cache(node, "/tree/3", "/below/2")
    sql("DELETE FROM tree WHERE id = 1")
    node.sync()
    assert node.get("/tree/3").status == 404 and node.get("/below/2").data == []


@pytest.mark.parametrize("sees_triggers", [True, False])
def test_a_new_cascade_from_far_away_is_bypassed_until_it_has_its_trigger(new_node, sql, sees_triggers):
    make_reviews(sql, "ON DELETE CASCADE")
    sql("CREATE TABLE maker (code VARCHAR(9) PRIMARY KEY); INSERT INTO maker VALUES ('a'), ('b')")
    admin = new_node(**REVIEWS).migrate()
    user = {} if sees_triggers else sql.add_user(f"SELECT ON {sql.name}.*", *GRANTS)
    node = new_node(**REVIEWS, mysql=user, local=UNCOPIED).start()
    node.allow_log("is read from MySQL")
    cache(node, "/review/1")
    wait_until(lambda: sql.value("SELECT MAX(create_time) < SYSDATE() FROM information_schema.tables "
                                 "WHERE table_schema = DATABASE()"))
    sql("ALTER TABLE brand ADD CONSTRAINT far FOREIGN KEY (code) REFERENCES maker (code) ON DELETE CASCADE; "
        "DELETE FROM maker WHERE code = 'a'")
    wait_until(lambda: "lacks its trigger" in node.bypass_reason("review"))
    assert node.get("/review/1").status == 404 and "from maker, which lacks its trigger" in node.run("check")
    admin.migrate()
    cache(node, "/review/1", "/review/2")
    sql("DELETE FROM maker")
    node.sync()
    assert node.get("/review/2").status == 404 and len(triggers(sql)) == 6
    sql("ALTER TABLE brand DROP FOREIGN KEY far")
    assert len(triggers(admin.migrate() and sql)) == 5
    admin.run("migrate", "--remove")
    assert not triggers(sql)


def test_a_table_with_a_hidden_parent_is_bypassed(new_node, sql):
    make_reviews(sql, "ON DELETE CASCADE")
    new_node(**REVIEWS).migrate()
    node = new_node(**REVIEWS, mysql=sql.add_user("SELECT ON review", "SELECT ON brand", *GRANTS), local=UNCOPIED)
    node.allow_log("is read from MySQL")
    assert "this user cannot see" in node.start().bypass_reason("review")
    assert f"Grant SELECT on `{sql.name}`.`product`" in node.run("check")
    sql(f"GRANT SELECT ON product TO {sql.name}@localhost")
    cache(node, "/review/1")


def test_a_user_with_column_privileges_goes_by_what_migrate_saw(new_node, sql):
    new_node(shop=dict(columns="name")).migrate()
    node = new_node(shop=dict(columns="name"), mysql=sql.add_user("SELECT (id, name) ON tb_shop", *GRANTS),
                    local=UNCOPIED).start()
    cache(node, "/shop/1")
    sql.rename(1, "new")
    assert not cached(node, "/shop/1")


def test_a_table_with_a_parent_in_another_database_gets_no_triggers(new_node, sql):
    other = Database(sql.server)
    sql(f"CREATE TABLE child (id INT PRIMARY KEY, shop BIGINT UNSIGNED, "
        f"FOREIGN KEY (shop) REFERENCES {other.name}.tb_shop (id) ON DELETE CASCADE)")
    node = new_node(child=dict(table="child", columns="*"))
    node.allow_log("child is read from MySQL")
    assert re.search("child gets no triggers.*another database. Set feed = binlog", node.run("migrate", status=1))
    assert node.start().bypassed().keys() == {"child"} and "Set feed = binlog" in node.run("check")


# TRUNCATE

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

    def is_evicted():
        with sql.connect() as connection, connection.cursor() as cursor:
            cursor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")
            sql(change + "; DO SLEEP(1.2)")
            with contextlib.suppress(pymysql.OperationalError):
                return not cursor.execute(f"SELECT * FROM {name} WHERE id = 6")

    keeper = node.pause("keeper")
    wait_until(is_evicted)
    keeper.resume()
    assert paths - cached(node, *paths) == {f"/{name}/6"} and node.get(f"/{name}/6").status == 404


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


def test_a_cascade_added_by_a_parents_second_alter_in_one_second_is_noticed(start_node, sql):
    sql("""CREATE TABLE brand (id INT PRIMARY KEY); CREATE TABLE product (id INT PRIMARY KEY, brand INT, KEY (brand));
           CREATE TABLE review (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES product (id) ON DELETE CASCADE);
           INSERT INTO brand VALUES (1); INSERT INTO product VALUES (1, 1); INSERT INTO review VALUES (1, 1)""")
    node = start_node(shop=None, review=dict(table="review", columns="*", audit_every="off"))
    node.allow_log("is read from MySQL")
    assert node.get("/review/1").status == 200
    sql("DO SLEEP(1.05 - MICROSECOND(NOW(6)) / 1e6); ALTER TABLE product ADD extra INT")
    node.sync()
    sql("ALTER TABLE product ADD FOREIGN KEY (brand) REFERENCES brand (id) ON DELETE CASCADE")
    wait_until(lambda: "review" in node.bypassed())
    sql("DELETE FROM brand")
    wait_until(lambda: node.get("/review/1").status == 404)
