"""Any table: column types, keys, names and ALTER."""

import json
import re
from urllib.parse import quote

import pytest

from entries import NEW_SHOP
from servers import wait_until

# A column's type, a value in SQL, and its exact JSON in the hm-dianping dialect. test_values.py has the standard one.
TYPES = [
    ("BIGINT UNSIGNED", "18446744073709551615", "18446744073709551615"),
    ("BIGINT", "-9223372036854775808", "-9223372036854775808"),
    ("INT(8) ZEROFILL", "42", "42"),
    ("TINYINT(1)", "2", "2"),
    ("YEAR", "2024", "2024"),
    ("YEAR", "0", "0"),
    ("DECIMAL(40,20)", "-12345678901234567890.00000000000000000010", "-12345678901234567890.00000000000000000010"),
    ("FLOAT", "16777215", "16777215"),
    ("FLOAT", "19.99", "19.99"),
    ("DOUBLE", "0.1e0 + 0.2e0", "0.30000000000000004"),
    ("DOUBLE(10,2)", "-0.07", "-0.07"),
    ("DOUBLE(10,2)", "-0.001", "0"),
    ("DOUBLE(20,4)", "-123456789.0123", "-123456789.0123"),
    ("FLOAT(9,2)", "1234567.88", "1234567.88"),
    ("BIT(1)", "1", "1"),
    ("BIT(64)", "~0", "18446744073709551615"),
    ("ENUM('a','茶')", "'茶'", '"茶"'),
    ("SET('a','b','c')", "'a,c'", '"a,c"'),
    ("DATE", "'2024-02-29'", '"2024-02-29"'),
    ("DATE", "'0000-00-00'", '"0000-00-00"'),
    ("DATETIME", "'0000-00-00 00:00:00'", '"0000-00-00T00:00:00"'),
    ("DATETIME(6)", "'2024-02-29 01:02:03.000450'", '"2024-02-29T01:02:03.000450"'),
    ("TIMESTAMP(3) NULL", "'2024-02-29 01:02:03.5'", '"2024-02-29T01:02:03.500"'),
    ("TIME(2)", "'-838:59:58.25'", '"-838:59:58.25"'),
    ("JSON", """'{"a": [12345678901234567890, null]}'""", '{"a": [12345678901234567890, null]}'),
    ("TEXT", "CONCAT('a', CHAR(0), REPEAT('b', 300))", '"a\\u0000' + "b" * 300 + '"'),
    ("VARCHAR(4) CHARACTER SET latin1", "'é'", '"é"'),
    ("BINARY(3)", "x'00ff'", '"AP8A"'),
    ("BLOB", "''", '""'),
]


def test_every_type_is_read_cached_and_written_without_loss(sql, set_global, start_node):
    set_global(sql_mode="")
    sql("SET sql_mode = ''; CREATE TABLE kinds (id INT PRIMARY KEY, "
        + ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(TYPES)) + ");"
        + "INSERT INTO kinds VALUES (1, " + ", ".join(value for _, value, _ in TYPES) + ")")
    node = start_node(kind=dict(table="kinds", columns="*", writable="on", dialect="hm-dianping"),
                      local=dict(size=0))
    node.sync()
    fields = ",".join(f'"c{n}":{text}' for n, (_, _, text) in enumerate(TYPES))
    assert node.request("POST", "/kind", '{"id":2,%s}' % fields).data == 2
    for id in (1, 1, 2):
        assert node.get(f"/kind/{id}").body.decode() == '{"success":true,"data":{"id":%d,%s}}' % (id, fields)
    first, second = sql("SELECT * FROM kinds ORDER BY id")
    assert first[1:] == second[1:]


def test_odd_names_another_key_and_generated_columns(sql, start_node):
    sql("""CREATE TABLE `订单 a` (uuid CHAR(4) PRIMARY KEY DEFAULT 'new', `order` INT UNIQUE, `名 称` TEXT,
           `a,b` INT, unit_price INT, twice INT AS (unit_price * 2));
           INSERT INTO `订单 a` VALUES ('abcd', 7, '茶', 1, 5, DEFAULT)""")
    node = start_node(order=dict(table="订单 a", key="order", names="column", writable="on", pin=7,
                                 columns="名 称, `a,b`, unit_price, twice"))
    node.sync()
    assert node.get("/order/8").refusal(404)
    assert node.get("/order/7").data == {"order": 7, "名 称": "茶", "a,b": 1, "unit_price": 5, "twice": 10}
    assert node.request("PUT", "/order", {"order": 7, "unit_price": 6, "twice": 0}).status == 200
    assert node.get("/order/7").data["twice"] == 12
    node.sync()
    node.get("/order/7")
    sql("UPDATE `订单 a` SET `order` = 8")
    node.sync()
    assert (node.get("/order/7").status, node.get("/order/8").status) == (404, 200)
    assert node.shop(7).data["id"] == 7


def test_a_table_that_cannot_be_served_is_explained(new_node, sql):
    node = new_node()
    for columns, key, cause in [
            ("a DOUBLE PRIMARY KEY", None, "no exact text form"), ("a INT, b INT", None, "set key"),
            ("a INT PRIMARY KEY, b INT, c INT, KEY (b, c)", "b, c", "needs a unique index"),
            ("a INT, b INT, PRIMARY KEY (a, b)", "a", "needs a unique index"),
            ("a INT PRIMARY KEY", "b", 'no column "b"'),
            ("a INT PRIMARY KEY, a_b INT, aB INT", None, "set names = column")]:
        sql(f"DROP TABLE IF EXISTS odd; CREATE TABLE odd ({columns})")
        node.configure(odd=dict(table="odd", columns="*", key=key))
        assert cause in node.run("check", status=1), columns


def test_an_unpublished_column_never_leaves_mysql_nor_an_older_entry(start_node, redis, to_mysql):
    node = start_node(shop=dict(columns="name"))
    node.sync()
    redis.set("cache:shop:1", '{"id":1,"name":"a","address":"secret"}')
    assert node.shop(1).data == {"id": 1, "name": "a"} and node.shop(2).data.keys() == {"id", "name"}
    assert to_mysql.count("address") == 0


@pytest.mark.each_feed
def test_columns_come_and_go_while_it_runs(start_node, sql):
    node = start_node(local=dict(size=0))
    node.sync()
    node.shop(1)
    flushes = node.metric("sweeps_total")
    sql("ALTER TABLE tb_shop DROP area, ADD motto VARCHAR(9) DEFAULT 'hello'")
    assert node.shop(2).data["motto"] == node.get("/shop/of/name").data[0]["motto"] == "hello"
    wait_until(lambda: node.metric("sweeps_total") > flushes)  # The keeper notices with no sync.
    node.sync()
    assert node.shop(1).data["motto"] == "hello"
    assert "area" not in node.shop(1).data and node.put(id=1, area="gone", motto="bye").status == 200
    assert node.shop(1).data["motto"] == "bye"


def test_a_write_is_the_first_to_meet_a_dropped_column(node, sql):
    keeper = node.pause("keeper")
    sql("ALTER TABLE tb_shop DROP area")
    response = node.put(id=1, area="gone", name="new")
    keeper.resume()
    assert response.status == 200 and sql.value("SELECT name FROM tb_shop WHERE id = 1") == "new"


@pytest.mark.each_feed
def test_an_alter_that_is_undone_before_the_keeper_sees_it_leaves_no_trace(start_node, sql):
    sql("CREATE TABLE tea (id INT PRIMARY KEY, area TEXT); INSERT INTO tea VALUES (1, 'hill'), (2, 'vale')")
    node = start_node(server=dict(workers=1), local=dict(max_age="1h"), tea=dict(table="tea", columns="*"))
    node.sync()
    node.get("/tea/1")
    keeper = node.pause("keeper")
    sql("ALTER TABLE tea RENAME COLUMN area TO place")
    assert node.get("/tea/2").data == {"id": 2, "place": "vale"}
    sql("ALTER TABLE tea RENAME COLUMN place TO area")
    keeper.resume()
    node.sync()
    assert b'"place"' not in node.get("/openapi.json").body
    assert node.get("/tea/2").data == {"id": 2, "area": "vale"} and node.get("/tea/2").source in ("local", "redis")


def test_a_star_leaves_invisible_columns_out_and_a_list_may_name_them(start_node, sql):
    sql("ALTER TABLE tb_shop ADD margin INT DEFAULT 7 INVISIBLE")
    node = start_node(listed=dict(table="tb_shop", columns="margin"))
    assert "margin" not in node.shop(1).data and "margin" not in node.get("/shop/of/name").data[0]
    assert node.get("/listed/1").data == {"id": 1, "margin": 7}
    assert "not among the columns" in node.put(id=1, margin=0).refusal(400)
    assert re.findall(r"warning (\w+): columns = \*", node.run("check")) == ["shop"]


def test_escaped_characters_of_every_plane_are_written_whole(node, sql):
    """Their low 16 bits look like half a surrogate pair, but for the last two."""
    text = "".join(chr(plane << 16 | low) for plane in range(1, 17) for low in (0xD800, 0xDC00, 0xDFFF, 0, 0xFFFF))
    text += r"\ud876\udc00"
    assert node.request("PUT", "/shop", json.dumps(dict(id=1, name=text))).status == 200
    assert sql.value("SELECT name FROM tb_shop WHERE id = 1") == node.shop(1).name == text


def test_text_that_a_column_cannot_hold_is_refused_and_matches_nothing(node, sql):
    sql("DELETE FROM tb_shop WHERE id > 2")
    for charset, held, foreign in [("latin1", "Café", "茶"), ("utf8mb3", "茶", "😀"), ("gbk", "茶", "😀"),
                                   ("ascii", "Tea", "é"), ("ucs2", "茶", "😀")]:
        sql(f"""UPDATE tb_shop SET name = '?', open_hours = ''; ALTER TABLE tb_shop
                MODIFY name VARCHAR(99) CHARSET {charset}, MODIFY open_hours TEXT CHARSET {charset}""")
        node.sync()
        node.rename(1, held)
        assert node.put(id=1, area=foreign, name=foreign).refusal(400).startswith("name "), charset
        assert node.put(id=1, name=held, openHours=foreign).refusal(400).startswith("openHours "), charset
        assert node.request("POST", "/shop", dict(NEW_SHOP, name=foreign)).refusal(400).startswith("name "), charset
        for text, ids in [(held, [1]), (foreign, []), ("?", [2]), (held + foreign, []), (held.upper(), [1])]:
            assert [shop["id"] for shop in node.get("/shop/of/name?name=" + quote(text)).data] == ids, (charset, text)
