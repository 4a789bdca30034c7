"""The change table and the triggers, on someone's production table."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from change_table import GRANTS, client, triggers
from node import shopcache
from servers import MYSQL8, Database, wait_until
from test_neighbours import send_all

pytestmark = pytest.mark.triggers


def has_table(sql):
    return bool(sql("SHOW TABLES LIKE 'shopcache%'") or sql("SHOW PROCEDURE STATUS WHERE db = DATABASE()"))


def test_migrate_is_safe_to_repeat_and_to_undo(new_node, sql, to_mysql):
    node = new_node(shop=dict(columns="name", lock_ttl="1m"))  # Or `check` warns of the tests' long timeouts.
    sql("CREATE TRIGGER theirs AFTER UPDATE ON tb_shop FOR EACH ROW SET @seen = 1")
    assert node.run("migrate").count("created") == (made := 5 if MYSQL8 else 6)
    assert node.run("migrate") == "the database is up to date\n"
    assert to_mysql.count("^CREATE") == made and to_mysql.count("^DROP") == 0
    assert "warning" not in node.run("check")
    for _ in range(2):
        node.run("migrate", "--remove")
    assert triggers(sql) == ["theirs"] and not has_table(sql)
    drops = [request for request in to_mysql.requests if request.startswith(b"DROP")]
    assert [drop.split()[1] for drop in drops[:4]] == [b"TRIGGER"] * 3 + [b"TABLE"]


@pytest.mark.parametrize("options", [[], ["--no-triggers"]])
def test_remove_spares_what_another_file_uses(new_node, sql, options):
    other = new_node(shop=None, type=dict(table="tb_shop_type", columns="*", writable="on"))
    other.run("migrate", *options)
    theirs = triggers(sql)
    other.start()
    assert "also used by: type\n" in new_node().migrate().run("migrate", "--remove")
    assert triggers(sql) == theirs and other.get("/type/1").status == 200
    assert other.request("PUT", "/type", dict(id=1, name="new")).status == 200 and other.get("/type/1").name == "new"
    other.stop()
    other.run("migrate", "--remove")
    assert triggers(sql) == [] and not has_table(sql)


def test_remove_spares_the_triggers_of_a_namesake_on_another_table(new_node, sql):
    new_node(shop=dict(table="tb_shop_type")).migrate()
    assert "also used by: shopcache_shop_" in new_node().run("migrate", "--remove")
    assert len(triggers(sql)) == 3 and has_table(sql)


def test_remove_keeps_the_table_for_triggers_that_it_cannot_see(new_node, sql):
    new_node(type=dict(table="tb_shop_type", columns="*")).migrate()
    node = new_node(mysql=sql.add_user("ALL ON tb_shop", "ALL ON shopcache_changes", "ALL ON shopcache_heads"))
    assert "also used by: type" in node.run("migrate", "--remove")
    assert "TRIGGER" in node.run("migrate", "--remove", "--all", status=1)
    sql("UPDATE tb_shop_type SET sort = 0")


def test_remove_all_also_drops_the_triggers_of_other_entities(new_node, sql):
    new_node(type=dict(table="tb_shop_type", columns="*")).migrate()
    node = new_node()
    sql(node.run("migrate", "--remove", "--print"))
    assert len(triggers(sql)) == 3
    assert "--all goes with --remove" in node.run("migrate", "--all", status=2)
    node.run("migrate", "--remove", "--all")
    assert triggers(sql) == [] and not has_table(sql)


def test_the_printed_sql_does_the_same(new_node, sql):
    node = new_node()
    script = node.run("migrate", "--print")
    assert not has_table(sql)
    client(sql, input=script)
    assert node.run("migrate") == "the database is up to date\n"


def test_migrate_waits_a_second_at_a_time_for_an_open_transaction(new_node, sql):
    with sql.connect() as other, other.cursor() as cursor, ThreadPoolExecutor() as pool:
        cursor.execute("BEGIN")
        cursor.execute("SELECT * FROM tb_shop")
        migration = pool.submit(new_node().run, "migrate")
        wait_until(lambda: sql("SELECT 1 FROM information_schema.processlist "
                               "WHERE db = DATABASE() AND state LIKE '%metadata lock' AND info LIKE 'CREATE%'"))
        # This queues behind the CREATE TRIGGER, and gets through when that backs off.
        try:
            sql("SET lock_wait_timeout = 4")
            assert sql.value("SELECT COUNT(*) FROM tb_shop") == 60
        finally:
            other.commit()
        assert "trying again" in migration.result()
    assert len(triggers(sql)) == 3


def test_a_missing_privilege_is_explained_and_leaves_the_table_writable(new_node, sql):
    node = new_node(mysql=sql.add_user())
    for privileges in ("SELECT", "SELECT, CREATE, INSERT", "SELECT, CREATE, TRIGGER"):
        sql(f"GRANT {privileges} ON {sql.name}.* TO {sql.name}@localhost")
        assert "migrate needs CREATE and INSERT" in node.run("migrate", status=1), privileges
        assert triggers(sql) == [], privileges
        sql(f"REVOKE ALL ON {sql.name}.* FROM {sql.name}@localhost; "
            "DROP TABLE IF EXISTS shopcache_changes, shopcache_heads")


def test_remove_keeps_the_table_if_it_may_not_drop_the_triggers(new_node, sql):
    new_node().run("migrate")
    node = new_node(mysql=sql.add_user(f"SELECT, DROP ON {sql.name}.*"))
    assert "TRIGGER" in node.run("migrate", "--remove", status=1)
    assert has_table(sql)


@pytest.mark.slow
def test_what_the_binary_log_makes_of_triggers_is_explained(new_node, new_mysql):
    sql = Database(new_mysql("--log-bin", "--binlog-format=STATEMENT"))
    node = new_node(mysql=sql.settings | sql.add_user(f"ALL ON {sql.name}.*"))
    assert "log_bin_trust_function_creators = 1; give" in node.run("migrate", status=1)
    node = new_node(mysql=sql.settings).migrate()
    sql.rename(1, "new")
    assert "Unsafe statement" in sql("SHOW WARNINGS")[0][2]
    assert "warning with binlog_format = STATEMENT" in node.run("check")
    sql("SET GLOBAL binlog_format = MIXED")
    assert "binlog_format" not in node.run("check")


@pytest.mark.parametrize("engine", ["MyISAM", "MEMORY", *([] if MYSQL8 else ["Aria"])])
def test_a_table_without_transactions_gets_no_triggers(new_node, sql, engine):
    sql(f"CREATE TABLE plain (id INT PRIMARY KEY, v INT) ENGINE {engine}; INSERT INTO plain VALUES (1, 1)")
    node = new_node(plain=dict(table="plain", columns="v"))
    assert "plain" not in shopcache("migrate", "-c", node.config, "--print").stdout
    refusal = node.run("migrate", status=1)
    assert f"plain gets no triggers, because {engine} has no transactions" in refusal
    assert "ALTER TABLE `plain` ENGINE = InnoDB" in refusal and "--no-triggers" in refusal
    assert len(triggers(sql)) == 3 and f"warning plain: {engine} has no transactions" in node.run("check")
    node.allow_log("plain is read from MySQL")
    assert node.start().get("/plain/1").data["v"] == 1
    sql("ALTER TABLE `plain` ENGINE = InnoDB")
    node.migrate()
    assert len(triggers(sql)) == 6


@pytest.mark.slow
def test_the_application_can_write_to_myisam_under_gtid_consistency(new_node, new_mysql):
    options = ["--gtid-mode=ON", "--enforce-gtid-consistency"] if MYSQL8 else ["--gtid-strict-mode"]
    sql = Database(new_mysql("--log-bin", *options))
    sql("ALTER TABLE tb_shop_type ENGINE MyISAM")
    node = new_node(mysql=dict(sql.settings, feed="triggers"), type=dict(table="tb_shop_type", columns="*"))
    node.run("migrate", status=1)
    sql("UPDATE tb_shop_type SET sort = 0")
    assert not sql("SHOW WARNINGS") and len(triggers(sql)) == 3


def test_triggers_on_a_table_that_has_lost_its_transactions_are_not_trusted(start_node, sql):
    node = start_node(type=dict(table="tb_shop_type", columns="*"), local=dict(size=0))
    node.allow_log("type is read from MySQL")
    sql("ALTER TABLE tb_shop_type ENGINE MyISAM")
    wait_until(lambda: "no transactions" in node.get("/readyz").data.get("bypassed", {}).get("type", ""))
    assert "FAILED  type: MyISAM has no transactions" in node.run("check", status=1)
    assert [node.get("/type/1").source for _ in range(2)] == ["loaded"] * 2
    assert "dropped the triggers of type" in node.run("migrate", "--no-triggers")
    assert sorted(triggers(sql)) == [f"shopcache_shop_{event}" for event in ("delete", "insert", "update")]
    node.run("check")
    node.sync(409)
    assert [node.get("/type/1").source for _ in range(2)] == ["loaded", "redis"]


def test_check_finds_a_lost_definer_and_migrate_fixes_it(new_node, sql):
    new_node(mysql=sql.add_user(f"ALL ON {sql.name}.*")).run("migrate")
    sql(f"DROP USER {sql.name}@localhost")
    node = new_node()
    assert "definer is gone" in node.run("check", status=1)
    assert node.run("migrate").count("replaced") == 3
    sql.rename(1, "works again")
    node.run("check")


def test_check_finds_a_backlog_and_a_missing_table(new_node, sql):
    node = new_node()
    node.run("migrate")
    sql("UPDATE tb_shop SET sold = 1")
    assert "a backlog of 60 changes" in node.run("check")
    sql("DROP TABLE shopcache_heads")
    assert "shopcache_heads' doesn't exist" in node.run("check", status=1)
    node.migrate().run("check")


def test_a_table_of_a_later_format_is_left_alone(new_node, sql):
    node = new_node().migrate()
    sql.rename(1, "new")
    for format in ("4", "1.1", "3 (sweep)"):
        sql(f"ALTER TABLE shopcache_changes COMMENT 'shopcache format {format}'")
        assert "later version" in node.run("migrate", status=1) and "later version" in node.run("check", status=1)
        output = node.run("serve", status=1)
        assert "cannot start: the change table is from a later version" in output and "ready on" not in output
        assert sql("SELECT position FROM shopcache_changes") == ((None,),) and not node.socket.exists()


@pytest.mark.parametrize("when", ["while it runs", "while MySQL is down at its start"])
def test_a_node_that_meets_a_later_format_leaves_it_alone_and_reads_mysql(new_node, sql, to_mysql, when):
    node = new_node(local=dict(size=0)).migrate().start()
    node.allow_log("MySQL is down", "is read from MySQL: the change table")
    node.shop(1)
    if when != "while it runs":
        node.stop()
        to_mysql.refuse()
        node.start()
    (comment,), = sql("SELECT table_comment FROM information_schema.tables "
                      "WHERE table_schema = DATABASE() AND table_name = 'shopcache_changes'")
    sql("ALTER TABLE shopcache_changes COMMENT 'shopcache format 999'")
    to_mysql.restore()
    wait_until(lambda: "later version" in node.bypass_reason("shop"))
    node.wait_for_health(redis="recovering")
    sql.rename(1, "new")
    assert node.shop(1).name == "new" and node.get("/readyz").data["feed"] == "off"
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is refused.*later version")
    assert sql("SELECT position FROM shopcache_changes WHERE body IS NOT NULL") == ((None,),)

    sql("ALTER TABLE shopcache_changes COMMENT %s", comment)
    node.wait_for_health()
    node.rename(2, "new")
    assert [node.shop(id).name for id in (1, 2)] == ["new", "new"]


@pytest.mark.parametrize("missing", GRANTS)
def test_a_node_that_lacks_a_privilege_reads_mysql_until_it_is_granted(new_node, sql, missing):
    new_node().migrate()
    user = sql.add_user("SELECT, UPDATE, TRIGGER ON tb_shop", *(grant for grant in GRANTS if grant != missing),
                        *[missing.replace("UPDATE, ", "")] * ("UPDATE" in missing))
    node = new_node(mysql=user, local=dict(size=0)).start()
    node.allow_log("closed to this user")
    assert re.search("Grant .* shopcache_heads|grant EXECUTE", node.run("check", status=int("UPDATE" in missing)))
    node.sync()
    assert "closed to this user" in node.bypass_reason("shop")
    node.rename(1, "new")
    assert [(response.name, response.source) for response in map(node.shop, (1, 1))] == [("new", "loaded")] * 2
    sql(f"GRANT {missing} TO {sql.name}@localhost")
    node.sync()
    assert [node.shop(1).source for _ in range(2)] == ["loaded", "redis"]


def test_a_first_migration_needs_no_update_privilege(new_node, sql):
    node = new_node(mysql=sql.add_user(f"CREATE, CREATE ROUTINE, INSERT, SELECT, TRIGGER ON {sql.name}.*"))
    assert "warning" not in node.run("migrate") + node.run("migrate")


def test_check_explains_lock_tables_where_it_holds_up_other_tables(new_node, sql):
    node = new_node(type=dict(table="tb_shop_type", columns="*")).migrate()
    with sql.connect() as other, other.cursor() as cursor:
        cursor.execute("LOCK TABLES tb_shop WRITE")
        try:
            sql("SET lock_wait_timeout = 1; UPDATE tb_shop_type SET sort = 0")
            is_held_up = False
        except pymysql.OperationalError:
            is_held_up = True
    assert ("holds up writes" in node.run("check")) == is_held_up


@pytest.mark.parametrize("setting", ["auto", "binlog", "none"])
def test_migrate_makes_nothing_that_the_feed_does_not_need(new_node, shared_mysql, setting):
    sql = Database(shared_mysql("binlog"))
    node = new_node(mysql=dict(sql.settings, feed=setting))
    output = node.run("migrate")
    assert "nothing to create" in output and ("feed = triggers" in output) == (setting == "auto")
    assert node.run("migrate", "--print").startswith("-- ") and not has_table(sql)
    if setting == "auto":
        new_node(mysql=dict(sql.settings, feed="triggers")).migrate()
        sql("DROP TRIGGER shopcache_shop_update")
        assert "created trigger shopcache_shop_update" in node.run("migrate")


def test_check_names_the_triggers_of_an_entity_that_is_gone(new_node):
    new_node(type=dict(table="tb_shop_type", columns="*")).migrate()
    assert new_node().run("check").count("DROP TRIGGER IF EXISTS `shopcache_type_") == 3


def test_a_server_with_too_few_connections_is_not_taken_for_down(new_node, sql, to_mysql):
    user = sql.add_user(f"ALL ON {sql.name}.*")
    limit = f"ALTER USER {sql.name}@localhost WITH MAX_USER_CONNECTIONS "
    sql(limit + "100")  # Only the connections that are made under a limit count towards a later one.
    new_node().migrate()
    node = new_node(server=dict(workers=1), mysql=user, shop=dict(audit_every="off")).start()
    node.allow_log("max_user_connections")
    node.sync()
    hold = to_mysql.hold_selects(times=1)
    pending = send_all(node, ["/shop/1"])
    hold.wait()
    sql(limit + "1")
    # Two more threads each fail one read, and then leave the work to the one that has a connection.
    assert [node.shop(id).status for id in (2, 3)] == [503, 503]
    pending += send_all(node, [f"/shop/{id}" for id in range(2, 20)])
    hold.release()
    assert {each.result().status for each in pending} == {200} and "is down" not in node.log
