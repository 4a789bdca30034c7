"""feed = binlog: each kind of change, the commands, and the change from one feed to the other."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import items
from items import assert_right, settle, undecoded
from node import BULK, shopcache
from servers import MYSQL8, Database, wait_until

PRIVILEGES = "REPLICATION SLAVE, REPLICATION CLIENT ON *.*"

pytestmark = pytest.mark.binlog


@pytest.fixture
def follow(sql, new_node):
    """Starts a node on the table of items.py, and fills its caches."""
    def start(**sections):
        if not sql("SHOW TABLES LIKE 'items'"):
            items.create(sql)
        node = new_node(**{**items.SECTIONS, **sections}).start()
        assert_right(sql, node)
        return node
    return start


def run_each(sql, node, *statements, causes=()):
    """With no `causes`, only the entries that changed may be invalidated."""
    flushes = node.metric("sweeps_total")
    for statement in statements:
        sql(statement)
        assert_right(sql, node)
    assert undecoded(node) == set(causes) and (causes or node.metric("sweeps_total") == flushes)


def test_a_reader_needs_only_select_and_the_replication_privileges(follow, sql):
    node = follow(mysql=sql.add_user(f"SELECT ON {sql.name}.*", PRIVILEGES))
    assert "nothing to create" in node.run("migrate") and "warning the" not in node.run("check")
    assert not sql("SHOW TRIGGERS") and not sql("SHOW TABLES LIKE 'shopcache%'")
    run_each(sql, node,
             "UPDATE items SET v = 1 WHERE id = 1", "UPDATE items SET kind = 4, code = NULL WHERE id = 2",
             "UPDATE items SET id = 7 WHERE id = 3", "DELETE FROM items WHERE id = 4",
             "INSERT INTO items VALUES (8, '', 1, 'c8', 0)", "REPLACE INTO items VALUES (4, '', 2, 'c8', 5)",
             "UPDATE items, tb_shop SET v = 6, sold = 6 WHERE items.id = tb_shop.id",
             """BEGIN; UPDATE items SET v = 7 WHERE id = 1; SAVEPOINT a; DELETE FROM items; ROLLBACK TO a;
                UPDATE items SET kind = NULL WHERE id = 5; COMMIT""")


def test_the_keeper_applies_a_change_with_no_sync(follow, sql, redis):
    node = follow()
    assert redis.exists("cache:item:1")
    sql("UPDATE items SET v = 1 WHERE id = 1")
    wait_until(lambda: not redis.exists("cache:item:1"))
    assert_right(sql, node)


def test_a_write_through_the_api_needs_no_change_table(follow, sql):
    nodes = follow(), follow()
    assert nodes[0].request("PATCH", "/item/1", {"kind": 4}).status == 200
    assert [row["id"] for row in nodes[0].get("/items/4").data] == [1]
    assert_right(sql, *nodes)


def test_other_tables_and_databases_invalidate_nothing(follow, sql):
    node, other = follow(), Database(sql.server)
    items.create(other)
    other("UPDATE items SET v = 9; ALTER TABLE items ADD w INT; TRUNCATE items")
    sql(f"""CREATE TABLE items_2 (id INT PRIMARY KEY); INSERT INTO items_2 VALUES (1); /* a */ TRUNCATE items_2;
            /*!40000 ALTER TABLE items_2 DISABLE KEYS */; ANALYZE TABLE items; DROP DATABASE {other.name};
            FLUSH BINARY LOGS""")
    sql.add_user(f"SELECT ON {sql.name}.items")
    settle(node)
    assert {node.get(f"/item/{id}").source for id in items.IDS} == {"local"} and not undecoded(node)


def test_ddl_invalidates_its_own_entity(follow, sql):
    node = follow()
    node.allow_log("items' doesn't exist", "its table cannot be read")  # It may look between DROP and CREATE.
    node.shop(1)
    run_each(sql, node,
             "ALTER TABLE items ADD first INT FIRST, MODIFY kind INT AFTER v; UPDATE items SET v = 1, kind = 4",
             "UPDATE items SET v = 2, kind = 3 WHERE id = 1",
             """CREATE TABLE fresh LIKE items;
                INSERT INTO fresh (id, kind, code, v) VALUES (1, 1, 'c2', 3), (2, 1, 'c1', 3);
                RENAME TABLE items TO old, fresh TO items""",
             "UPDATE items SET v = 4 WHERE id = 2",
             f"USE mysql; /*!50100 truncate */ `{sql.name}`.`items`; USE {sql.name}",
             "DROP TABLE items; CREATE TABLE items (PRIMARY KEY (id)) SELECT * FROM old", causes=["schema"])
    assert node.shop(1).source == "local"


def test_a_sync_waits_for_the_flush_of_a_table_that_has_come_back(follow, sql):
    node = follow()
    node.allow_log("items' doesn't exist", "its table cannot be read")
    for _ in range(3):
        sql("RENAME TABLE items TO away")
        wait_until(lambda: node.bypass_reason("item"))
        sql("UPDATE away SET v = v + 1; RENAME TABLE away TO items")
        settle(node)
        flushes = node.metric("sweeps_total")
        assert_right(sql, node)
        assert node.metric("sweeps_total") == flushes


def test_ddl_that_is_not_logged_is_noticed_too(follow, sql):
    node = follow()
    flushes = node.metric("sweeps_total")
    sql("SET sql_log_bin = 0; ALTER TABLE items ADD first INT FIRST; SET sql_log_bin = 1")
    sql("UPDATE items SET first = 8, v = 1 WHERE id = 1")
    wait_until(lambda: node.metric("sweeps_total") > flushes)  # A sync would make the keeper look at the table.
    assert_right(sql, node)
    sql("UPDATE items SET v = 2 WHERE id = 1")
    assert_right(sql, node)


def test_a_statement_event_invalidates_everything_since_a_trigger_may_lead_anywhere(follow, sql):
    sql("CREATE TABLE inbox (v INT)")
    items.create(sql)
    sql("CREATE TRIGGER relay AFTER INSERT ON inbox FOR EACH ROW UPDATE items SET v = NEW.v")
    node = follow()
    run_each(sql, node, "INSERT INTO inbox VALUES (1)")
    run_each(sql, node, "SET binlog_format = STATEMENT; INSERT INTO inbox VALUES (2)", causes=["statement"])


def test_a_minimal_image_invalidates_only_the_lists_whose_column_it_lacks(follow, sql):
    node = follow()
    run_each(sql, node, "SET binlog_row_image = NOBLOB; UPDATE items SET kind = 4 WHERE id = 1")
    sql("SET binlog_row_image = MINIMAL; UPDATE items SET id = 7, v = 1 WHERE id = 1; DELETE FROM items WHERE id = 3")
    settle(node)
    assert node.get("/item/2").source == "local"
    run_each(sql, node, "DO 0", "INSERT INTO items (id) VALUES (8)", causes=["row"])


def test_compressed_events_are_decoded(follow, sql, set_global):
    items.create(sql, ", doc JSON")
    node = follow()
    file, start, *_ = sql("SHOW BINARY LOGS")[-1]
    if MYSQL8:
        sql("SET binlog_transaction_compression = ON, binlog_row_value_options = PARTIAL_JSON")
    else:
        set_global(log_bin_compress=1, log_bin_compress_min_len=10)
    run_each(sql, node, "UPDATE items SET v = 1, doc = JSON_OBJECT('a', 1, 'b', REPEAT('b', 99)) WHERE id < 4",
             "UPDATE items SET kind = 4, doc = JSON_SET(doc, '$.a', 2) WHERE id < 3",
             """BEGIN; DELETE FROM items WHERE id = 5;
                INSERT INTO items VALUES (7, REPEAT('n', 9999), 1, 'c7', 0, NULL); COMMIT""")
    kinds = " ".join(row[2] for row in sql(f"SHOW BINLOG EVENTS IN '{file}' FROM {start}"))
    assert "Transaction_payload" in kinds and "partial" in kinds if MYSQL8 else "Update_rows_compressed" in kinds
    run_each(sql, node, "TRUNCATE TABLE items", causes=["schema"])


def test_an_xa_transaction_is_invalidated_when_it_commits(follow, sql):
    def prepare(xid, statement):
        with sql.connect() as connection:
            for each in (f"XA START {xid}", statement, f"XA END {xid}", f"XA PREPARE {xid}"):
                connection.cursor().execute(each)
            number = connection.thread_id()
        wait_until(lambda: number not in [row[0] for row in sql("SHOW PROCESSLIST")])

    items.create(sql)
    prepare("'before the node'", "UPDATE items SET v = 1 WHERE id = 1")
    node = follow()
    prepare("'a', 'b', 7", "UPDATE items SET v = 2 WHERE id = 2")
    prepare("'ab'", "UPDATE items SET v = 3 WHERE id = 3")
    run_each(sql, node, "DO 0", "XA ROLLBACK 'ab'", "XA COMMIT 'a', 'b', 7",
             "XA START 'c'; UPDATE items SET v = 4 WHERE id = 4; XA END 'c'; XA COMMIT 'c' ONE PHASE",
             "XA START 'c'; UPDATE items SET v = 5 WHERE id = 4; XA END 'c'; XA PREPARE 'c'; XA COMMIT 'c'")
    run_each(sql, node, "XA COMMIT 'before the node'", causes=["other"])


def test_a_cascade_is_followed_through_tables_that_are_not_served(follow, sql):
    other = Database(sql.server)
    other("CREATE TABLE realms (name TEXT, id INT PRIMARY KEY); INSERT INTO realms VALUES ('', 1), ('', 2)")
    sql(f"""CREATE TABLE kinds (name TEXT, realm INT, id INT PRIMARY KEY,
                FOREIGN KEY (realm) REFERENCES {other.name}.realms (id) ON DELETE CASCADE ON UPDATE CASCADE);
            INSERT INTO kinds VALUES ('', 1, 1), ('', 1, 2), ('', 2, 3)""")
    items.create(sql, ", FOREIGN KEY (kind) REFERENCES kinds (id) ON DELETE CASCADE ON UPDATE CASCADE")
    node = follow()
    has_rows = sql.logs_cascades()
    assert ("DELETE in `realms`" in node.run("check")) != has_rows
    run_each(sql, node, "UPDATE kinds SET name = 'new'", f"UPDATE {other.name}.realms SET id = 3 WHERE id = 2",
             "INSERT INTO kinds VALUES ('', 1, 9)")
    run_each(sql, node, "UPDATE kinds SET id = 4 WHERE id = 1", "REPLACE INTO kinds VALUES ('', 1, 2)",
             "DELETE FROM kinds WHERE id = 2", f"DELETE FROM {other.name}.realms WHERE id = 3",
             causes=[] if has_rows else ["cascade"])
    assert sql("SELECT DISTINCT kind FROM items") == ((4,),)


@pytest.mark.parametrize("change", ["SET sql_log_bin = 0; ALTER TABLE kinds ADD first INT FIRST; SET sql_log_bin = 1",
                                    *([] if MYSQL8 else ["ALTER TABLE kinds ADD SYSTEM VERSIONING"])])
def test_a_cascade_from_a_parent_whose_rows_are_not_what_they_seem(follow, sql, change):
    sql("CREATE TABLE kinds (id INT PRIMARY KEY); INSERT INTO kinds VALUES (1), (2), (3)")
    items.create(sql, ", FOREIGN KEY (kind) REFERENCES kinds (id) ON DELETE CASCADE ON UPDATE CASCADE")
    node = follow()
    for statement in (change, "UPDATE kinds SET id = 4 WHERE id = 1", "DELETE FROM kinds WHERE id = 2"):
        sql(statement)
        assert_right(sql, node)


def test_a_parents_hidden_column_does_not_make_each_update_a_cascade(follow, sql):
    index = "KEY (id, (hits + 1))" if MYSQL8 else "UNIQUE (url)"
    sql(f"""CREATE TABLE kinds (id INT PRIMARY KEY, hits INT, url TEXT, {index});
            INSERT INTO kinds (id) VALUES (1), (2), (3)""")
    items.create(sql, ", FOREIGN KEY (kind) REFERENCES kinds (id) ON UPDATE CASCADE")
    node = follow()
    run_each(sql, node, "UPDATE kinds SET hits = 1")
    sql("UPDATE kinds SET id = 4 WHERE id = 1")
    assert_right(sql, node)


def test_a_table_whose_rows_lie_in_others_is_read_from_mysql(new_node, sql):
    sql("""CREATE TABLE part (id INT PRIMARY KEY) ENGINE = MyISAM;
           CREATE TABLE whole (id INT PRIMARY KEY) ENGINE = MERGE UNION = (part)""")
    node = new_node(shop=dict(table="whole")).start()
    node.allow_log("is read from MySQL")
    node.sync()
    assert "the engine of" in node.run("check", status=1) and "cannot tell" in node.bypass_reason("shop")


@pytest.mark.parametrize("change", [
    "ENGINE = MyISAM", "ADD twice INT AS (v * 2) VIRTUAL FIRST", "ADD secret INT INVISIBLE FIRST",
    "ADD INDEX ((v + 1)); ALTER TABLE items ADD w INT, MODIFY kind INT AFTER w" if MYSQL8 else
    "ADD UNIQUE (note, id), ADD SYSTEM VERSIONING; SET system_versioning_alter_history = KEEP; "
    "ALTER TABLE items ADD w INT, MODIFY kind INT AFTER w",
    "DROP INDEX code PARTITION BY HASH (id) PARTITIONS 3"], ids=lambda change: change[:12])
def test_tables_with_hidden_parts(follow, sql, change):
    items.create(sql)
    sql(f"ALTER TABLE items {change}")
    run_each(sql, follow(), "UPDATE items SET kind = 4, v = 1 WHERE id = 1", "DELETE FROM items WHERE id = 2")


def test_text_in_any_character_set_invalidates_only_its_own_list(follow, sql):
    items.create(sql)
    sql("ALTER TABLE items MODIFY code VARCHAR(9) CHARACTER SET gbk")
    node = follow()
    run_each(sql, node, "UPDATE items SET code = 'c7' WHERE id = 1")
    assert node.get("/coded/%E8%8C%B6").status == 404
    run_each(sql, node, "UPDATE items SET code = '茶' WHERE id = 2")
    assert node.get("/coded/%E8%8C%B6").data["id"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("count, causes", [(12_000, []), (52_000, ["size"])])
def test_a_large_transaction(follow, sql, count, causes):
    sql.add_shops(count)
    node = follow(mysql=BULK)
    flushes = node.metric("sweeps_total")
    assert 77 not in [node.shop(id).data["sold"] for id in (1, count)]
    sql("UPDATE tb_shop SET sold = 77")
    settle(node)
    assert [node.shop(id).data["sold"] for id in (1, count)] == [77, 77] and undecoded(node) == set(causes)
    assert node.metric("sweeps_total") == flushes + len(causes) and node.get("/item/1").source != "loaded"


def test_a_purge_reaches_every_node(follow, sql):
    nodes = follow(), follow()
    for n, what in enumerate((["item", 1], ["item", "--all"]), 1):
        sql(f"SET sql_log_bin = 0; UPDATE items SET v = {n} WHERE id = 1")
        assert "warning" not in nodes[0].run("purge", *what)
        assert_right(sql, *nodes)


def test_check_and_the_node_name_each_missing_privilege_and_setting(new_node, sql, set_global):
    sql("CREATE TABLE kinds (id INT PRIMARY KEY); INSERT INTO kinds VALUES (1), (2), (3)")
    items.create(sql, ", FOREIGN KEY (kind) REFERENCES kinds (id) ON DELETE SET NULL")
    user = sql.add_user(f"SELECT (id, kind, code, v) ON {sql.name}.items")
    set_global(binlog_format="MIXED", binlog_row_image="MINIMAL")
    node = new_node(**items.SECTIONS, shop=None, mysql=user).start()
    node.allow_log("is read from MySQL", "has the fix", "cannot read the binlog")
    assert "binlog cannot be followed" in node.bypass_reason("item") and node.get("/item/1").status == 200

    fixes = []
    while (result := shopcache("check", "-c", node.config)).returncode:
        assert node.bypass_reason("item")
        found = [line.partition("Run ")[2].partition(";")[0] for line in result.stdout.splitlines() if "Run " in line]
        assert found and not set(found) & set(fixes), result.stdout
        fixes += found
        for fix in found:
            sql(fix.replace("PERSIST", "GLOBAL"))
    assert len(fixes) == 6, fixes
    wait_until(lambda: not node.bypass_reason("item"))
    assert_right(sql, node)
    sql("UPDATE items SET v = 1")
    assert_right(sql, node)


def test_auto_chooses_the_binlog_only_where_it_can_be_read(new_node, sql, set_global):
    node = new_node(mysql=dict(feed=None))

    def chooses(user="root"):
        node.configure(mysql=dict(user=user))
        return "there is no feed" not in shopcache("check", "-c", node.config).stdout

    user = sql.add_user(f"SELECT ON {sql.name}.*", "REPLICATION CLIENT ON *.*")
    assert chooses() and not chooses(**user)
    set_global(binlog_row_image="MINIMAL")
    assert chooses()
    set_global(binlog_format="MIXED")
    assert not chooses()


def test_a_reload_to_a_binlog_that_cannot_be_read_is_refused(new_node, sql):
    new_node(mysql=dict(feed="triggers")).migrate()
    node = new_node(mysql=dict(sql.add_user(f"ALL ON {sql.name}.*"), feed="triggers")).start()
    node.configure(mysql=dict(feed="binlog"))
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is refused.*feed = binlog")


def test_a_reload_to_triggers_that_are_not_there_is_refused(node):
    node.configure(mysql=dict(feed="triggers"))
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is refused.*migrate")


def change_feed(node, feed, **sections):
    node.configure(mysql=dict(feed=feed), **sections)
    node.migrate().reload()
    if node.clock:
        node.clock.advance(5)  # The old workers wait that long for nginx to close its connections.
    wait_until(lambda: len(node.pids("worker")) == 2)


@pytest.mark.slow
def test_two_nodes_change_feeds_in_turn_with_no_stale_row(new_node, sql):
    """Through each reload, a writer changes a row, syncs each node, and reads the row and its list once."""
    items.create(sql)
    nodes = [new_node(**items.SECTIONS, mysql=dict(feed="triggers")).migrate().start() for _ in range(2)]
    is_over, written = threading.Event(), []

    def write_and_check():
        synced = dict.fromkeys(nodes, 0)
        with sql.connect() as connection:
            while not is_over.is_set():
                v = len(written) + 1
                connection.cursor().execute("UPDATE items SET v = %s WHERE id = 1", [v])
                for node in nodes:
                    if (response := node.sync(200, 503)).status == 200:
                        synced[node] = v
                    else:  # An old worker refuses a sync, so only the last one that succeeded holds.
                        assert "stopping" in response.refusal(503)
                    assert node.get("/item/1").data["v"] >= synced[node]
                    assert node.get("/items/2").data[0]["v"] >= synced[node]
                written.append(v)

    def change(node, feed):
        change_feed(node, feed)
        goal = len(written) + 3
        wait_until(lambda: writer.done() or len(written) >= goal)
        assert not writer.done(), writer.result()
        for each in nodes:
            settle(each)
            assert each.get("/item/2").status == 200 and each.get("/item/2").source != "loaded"

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write_and_check)
        try:
            for node in nodes:
                node.allow_log("is read from MySQL", "writes are off")
                change(node, "binlog")
            assert "migrate --remove" in nodes[0].run("check")
            nodes[0].run("migrate", "--remove")
            assert not sql("SHOW TRIGGERS")
            for node in nodes:
                change(node, "triggers")
        finally:
            is_over.set()
        writer.result()
    assert_right(sql, *nodes)


def test_a_checkpoint_does_not_confirm_what_the_other_feed_stored_under_other_columns(new_node, sql, clock):
    """In the standard dialect, an entry's seal would hide the fault."""
    items.create(sql)
    node = new_node(**items.SECTIONS, mysql=dict(feed="triggers"))
    node.configure(item=dict(dialect="hm-dianping"))
    assert_right(sql, node.migrate().start())
    for feed, columns in (("binlog", "id, v"), ("triggers", "id, kind, code, v")):
        change_feed(node, feed, item=dict(columns=columns))
        settle(node)
        assert list(node.get("/item/1").data) == columns.split(", ")
