"""feed = binlog: a change invalidates what it can reach, and nothing else."""

import os
import random

import pytest

import items
from items import assert_right, settle, undecoded
from servers import MYSQL8, Database

pytestmark = pytest.mark.binlog

LISTS = [f"/items/{kind}" for kind in items.KINDS]
PATHS = [*LISTS, *(f"/item/{id}" for id in items.IDS), *(f"/coded/c{id}" for id in items.IDS)]


@pytest.fixture
def follow(sql, new_node):
    def start():
        if not sql("SHOW TABLES LIKE 'items'"):
            items.create(sql)
        node = new_node(**items.SECTIONS, shop=None).start()
        assert_right(sql, node)
        return node
    return start


def reloaded(sql, node, statement, paths=PATHS):
    """Returns the paths whose cached responses the statement has ended, and caches all again."""
    sql(statement)
    settle(node)
    ended = [path for path in paths if node.get(path).source == "loaded"]
    assert_right(sql, node)
    return ended


@pytest.mark.parametrize("image", ["FULL", "NOBLOB", "MINIMAL"])
def test_an_update_of_columns_that_nothing_uses_invalidates_nothing(follow, sql, image):
    items.create(sql, ", views INT DEFAULT 0, doc JSON")
    sql("UPDATE items SET doc = JSON_OBJECT('a', 1, 'b', REPEAT('b', 99))")
    node = follow()
    sql(f"SET binlog_row_image = {image}" + ", binlog_row_value_options = PARTIAL_JSON" * bool(MYSQL8))
    assert not reloaded(sql, node, "UPDATE items SET views = views + 1; UPDATE items SET note = 'new', "
                                   "doc = JSON_SET(doc, '$.a', 2)")
    assert not undecoded(node)
    assert {"/item/1", "/items/2", "/coded/c1"} <= set(reloaded(sql, node, "UPDATE items SET v = 1 WHERE id = 1"))
    assert "/item/2" in reloaded(sql, node, "UPDATE items SET code = 'C2' WHERE id = 2; UPDATE items SET code = 'c2' "
                                            "WHERE id = 2")


@pytest.mark.parametrize("image", ["FULL", "MINIMAL"])
@pytest.mark.parametrize("kind", ["VIRTUAL", "STORED"])
def test_a_published_column_that_is_computed_from_another_is_seen_to_change(follow, sql, kind, image):
    items.create(sql, ", views INT DEFAULT 0")
    sql(f"ALTER TABLE items DROP v; ALTER TABLE items ADD v INT AS (views * 2) {kind}")
    node = follow()
    sql(f"SET binlog_row_image = {image}")
    assert "/item/1" in reloaded(sql, node, "UPDATE items SET views = 4 WHERE id = 1")


@pytest.mark.parametrize("rule", ["CASCADE", "SET NULL"])
def test_a_cascade_spares_the_lists_of_other_parents(follow, sql, rule):
    sql("CREATE TABLE kinds (name TEXT, id INT PRIMARY KEY); INSERT INTO kinds (id) VALUES (1), (2), (3), (9)")
    items.create(sql, f", FOREIGN KEY (kind) REFERENCES kinds (id) ON DELETE {rule} ON UPDATE {rule}")
    node = follow()
    assert reloaded(sql, node, "DELETE FROM kinds WHERE id = 9", LISTS) == []
    assert reloaded(sql, node, "DELETE FROM kinds WHERE id = 1", LISTS) == ["/items/1"]
    assert reloaded(sql, node, "UPDATE kinds SET id = 4 WHERE id = 2", LISTS) == \
        ["/items/2", "/items/4"][:1 + (rule == "CASCADE")]


@pytest.mark.parametrize("kind, first, second, spelled", [
    ("BINARY(3)", "X'610000'", "X'62'", "X'610000'"), ("VARCHAR(3)", "'a'", "'b'", "'A'")])
def test_a_cascade_finds_the_list_by_the_childs_own_spelling(new_node, sql, kind, first, second, spelled):
    sql(f"""CREATE TABLE kinds (id {kind} PRIMARY KEY); INSERT INTO kinds VALUES ({first}), ({second});
            CREATE TABLE items (id INT PRIMARY KEY, kind {kind}, FOREIGN KEY (kind) REFERENCES kinds (id)
                                ON DELETE CASCADE);
            INSERT INTO items VALUES (1, {spelled})""")
    sections = {"item": dict(table="items", columns="*"), "list items": dict(entity="item", by="kind")}
    node = new_node(**sections, shop=None, local=dict(max_age="1h")).start()
    path = "/items/610000" if "BINARY" in kind else "/items/A"
    settle(node)
    assert len(node.get(path).data) == 1 and node.get(path).source != "loaded"
    sql(f"DELETE FROM kinds WHERE id = {first}")
    settle(node)
    assert node.get(path).data == []


def test_a_cascade_that_goes_on_within_the_table_reaches_every_list(follow, sql):
    sql("CREATE TABLE kinds (id INT PRIMARY KEY); INSERT INTO kinds VALUES (1), (2), (3)")
    items.create(sql, """, parent INT, FOREIGN KEY (parent) REFERENCES items (id) ON DELETE CASCADE,
                         FOREIGN KEY (kind) REFERENCES kinds (id) ON DELETE CASCADE""")
    sql("UPDATE items SET parent = 3 WHERE id = 1")
    node = follow()
    assert {"/items/1", "/items/2"} <= set(reloaded(sql, node, "DELETE FROM kinds WHERE id = 1"))


def test_ddl_that_only_mentions_a_table_flushes_nothing(follow, sql):
    node, other = follow(), Database(sql.server)
    items.create(other)
    assert not reloaded(sql, node, f"""
        TRUNCATE {other.name}.items; ALTER TABLE {other.name}.items ADD w INT; DROP TABLE {other.name}.items;
        CREATE TABLE backup LIKE items; ALTER TABLE backup ADD items INT, ADD FOREIGN KEY (items) REFERENCES items (id);
        CREATE VIEW seen AS SELECT items.id FROM backup, items; DROP VIEW seen;
        CREATE PROCEDURE p() DELETE FROM items; CREATE TRIGGER t AFTER INSERT ON items FOR EACH ROW DO 0""")
    assert not undecoded(node)


def test_the_heartbeat_of_amazon_rds_flushes_nothing_but_a_function_in_it_does(follow, sql, set_global):
    set_global(log_bin_trust_function_creators=1)
    node, table = follow(), f"mysql.rds_heartbeat_{sql.name}"
    prefix = "" if MYSQL8 else "SET STATEMENT max_statement_time = 60 FOR"
    assert not reloaded(sql, node, f"""
        CREATE TABLE {table} (id INT PRIMARY KEY, value BIGINT); SET binlog_format = STATEMENT;
        {prefix} INSERT INTO {table}(id, value) values (1,1595003600000) ON DUPLICATE KEY UPDATE value = 1595003600000;
        CREATE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN UPDATE items SET v = 5; RETURN 1; END""")
    assert reloaded(sql, node, f"UPDATE {table} SET value = f(); DROP TABLE {table}") == PATHS


def test_ddl_is_seen_however_it_is_spelled(new_node, sql):
    """It asks the decoder's counter, since a new fingerprint would hide a miss. DDL_SEED varies the statements."""
    chance = random.Random(int(os.environ.get("DDL_SEED", 1)))
    gaps = [" ", " ", "\n", "/**/", " /* items' */ ", " -- `\n", " # \"\n", " /*!99999 other. */ ", " /*!50000 */ ",
            " /* 茶\\ */ "]

    def spell(text):
        names = ["items", "`items`", '"items"', f"{sql.name}.items", f"`{sql.name}` . `items`", "/*!50000 items*/"]
        return "".join((chance.choice(names) if word == "@" else chance.choice([word, word.lower()]))
                       + chance.choice(gaps) for word in text.split())

    sql("""SET sql_mode = 'ANSI_QUOTES'; CREATE TABLE items (id INT PRIMARY KEY); CREATE TABLE spare LIKE items;
           CREATE TABLE parts (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 1""")
    node = new_node(shop=dict(table="items")).start()
    node.allow_log("is read from MySQL")  # It may look while the table is locked.
    for _ in range(int(os.environ.get("DDL_STATEMENTS", 12))):
        settle(node)
        before = node.metric('binlog_undecoded_total{cause="schema"}')
        statement = spell(chance.choice([
            "TRUNCATE @", "TRUNCATE TABLE @", "RENAME TABLE spare TO a , @ TO b , a TO spare , b TO @",
            "ALTER TABLE parts EXCHANGE PARTITION p0 WITH TABLE @", "OPTIMIZE TABLE spare , @",
            "ALTER TABLE @ COMMENT 'it\\'s'"]))
        sql(statement)
        settle(node)
        assert node.metric('binlog_undecoded_total{cause="schema"}') == before + 1, statement
