"""Values go in and come out as they are. VALUES_TABLES varies the length of the property test."""

import json
import os
import random
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest

from client import TOKEN
from servers import MYSQL8, SERVER_OPTIONS, Database, program

TABLES = int(os.environ.get("VALUES_TABLES", 4))

# 01:30 comes twice in New York on this day: at these two instants.
FIRST_0130, SECOND_0130 = 1730611800, 1730615400


def start_on(start_node, sql, columns, **settings):
    sql(f"CREATE TABLE t (id INT PRIMARY KEY, {columns}); INSERT INTO t (id) VALUES (1)")
    return start_node(t=dict(table="t", columns="*", writable="on", **settings))


@pytest.fixture
def new_york(new_mysql, new_node, feed):
    """A server whose SYSTEM zone has daylight saving, and a way to start a node on it."""
    sql = Database(new_mysql(*SERVER_OPTIONS[feed], zone="America/New_York"), feed=feed)

    def start(**sections):
        sql.nodes.append(node := new_node(mysql=dict(sql.settings, feed=feed), **sections).migrate().start())
        return node

    yield sql, start
    sql.connection.close()


# A type, values that MySQL would store as others, and values that it stores as they are.
FITS = [
    ("ENUM('2','4','6','8')", ["3", "1", "0", "", "4 ", " 4"], ["4", "2"]),
    ("ENUM('Red','it''s','a\\\\b','🍵')", ["red", "2", "?x"], ["Red", "it's", "a\\b", "🍵"]),
    ("SET('1','4','x')", ["3", "7", "X", "x,", "4,2"], ["1,4", "x", ""]),
    ("YEAR", [24, 69, 70, "5", 1900, 2156], [0, 1901, 2155]),
    ("FLOAT", [16777217, 0.123456789, 1e-50, 1e39], [16777216, 19.99, 1e-30]),
    ("DOUBLE", [2 ** 53 + 1, "0.12345678901234567890", "1e-400"], [0.1 + 0.2, 2.0 ** -44, 1.7976931348623157e308]),
    ("DOUBLE(10,2)", [1.005, 1e9], [-0.07, 1.5]),
    ("DOUBLE(30,20)", ["0.12345678901234567891"], [0.1, 116.4074]),
    ("BIT(64)", [-1, 2 ** 64], [str(2 ** 64 - 1)]),
    ("FLOAT(12,2)", [123456789.12], [1234.56]),
    ("DECIMAL(9,2)", [1.005, "1e-3", 1e8], [1.5, 100]),
    ("INT", [1.5, "1x", "", True], [7, -7]),
    ("CHAR(4)", ["a ", " ", "abcde"], [" a", "abcd"]),
    ("VARCHAR(4)", ["abcd "], ["abc "]),
    ("TINYTEXT", ["x" * 255 + " ", "茶" * 85 + "\n"], ["x" * 254 + " "]),
    ("VARCHAR(4) CHARACTER SET cp932", ["¥", "🍵"], ["茶"]),
    ("BINARY(3)", ["AQI=", "", "AQIDBA=="], ["AQID"]),
    ("DATE", ["2024-02-30", "2024-02-29T01:02:03"], ["2024-02-29"]),
    ("DATETIME", ["2024-02-29T01:02:03.5", "2024-02-29T01:02:03Z"], ["2024-02-29T01:02:03"]),
    ("TIME", ["01:02:03.5", "839:00:00", "1:2"], ["-838:59:59"]),
    ("TIMESTAMP NOT NULL DEFAULT '2020-01-01'",
     [None, "1970-01-01T00:00:00Z", "1969-01-01T00:00:00Z", "2200-01-01T00:00:00Z", "9999-01-01T00:00:00Z",
      "2024-06-01T04:00:00.5Z", "2024-02-30T00:00:00Z"], []),
    ("JSON", [{"n": 10 ** 25 + 1}] * bool(MYSQL8), [{"n": 2 ** 53}, "3"]),
]


def test_a_value_that_mysql_would_store_as_another_is_refused(start_node, sql):
    node = start_on(start_node, sql, ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(FITS)))
    for n, (kind, unfit, fit) in enumerate(FITS):
        before = sql("SELECT * FROM t")
        for value in unfit:
            for method, path, id in (("PATCH", "/t/1", 1), ("POST", "/t", 2)):
                response = node.request(method, path, {"id": id, f"c{n}": value})
                assert response.status == 400 and response.refusal(400).startswith(f"c{n} "), (kind, value, response)
        assert sql("SELECT * FROM t") == before
        for value in fit:
            assert node.request("PATCH", "/t/1", {f"c{n}": value}).status == 200, (kind, value)
            assert node.get("/t/1").data[f"c{n}"] == value, kind
    assert node.request("PATCH", "/t/1", {"c0": "3"}).refusal(400) == 'c0 must be one of: "2", "4", "6", "8"'


def test_a_number_that_javascript_would_change_is_a_string(start_node, sql):
    sql("CREATE TABLE t (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, up BIGINT, d DECIMAL(40,20), f DOUBLE);"
        "INSERT INTO t VALUES (1790000000000000123, -9007199254740993, 0.10000000000000001, 0.1e0 + 0.2e0),"
        "(9007199254740992, 1790000000000000123, 19.99, 1e300)")
    node = start_node(t=dict(table="t", columns="*", writable="on", relations="parent: t(up)"),
                      java=dict(table="t", columns="*", dialect="hm-dianping"))
    node.sync()
    big = {"id": "1790000000000000123", "up": "-9007199254740993", "d": "0.10000000000000001000", "f": 0.1 + 0.2}
    for _ in ("loaded", "cached"):
        assert node.get("/t/9007199254740992?include=parent").data == {
            "id": 9007199254740992, "up": big["id"], "d": 19.99, "f": 1e300, "parent": big}
    assert node.request("POST", "/t", {"up": "12"}).data == "1790000000000000124"
    assert node.get("/java/1790000000000000123").data["id"] == 1790000000000000123


def test_long_numbers_in_a_document_are_strings_and_come_back_as_numbers(start_node, sql):
    def stored():
        return json.loads(sql.value("SELECT j FROM t"))

    node, ids = start_on(start_node, sql, "j JSON"), [1790000000000000123, 1790000000000000124, 1790000000000000999]
    sql("UPDATE t SET j = %s", json.dumps(dict(ids=ids, text=str(ids[0]))))
    sql.sync()
    row = node.get("/t/1").data
    assert row["j"]["ids"] == [*map(str, ids)]
    row["j"]["ids"].pop(0)
    assert node.request("PUT", "/t", row).status == 200 and stored() == dict(ids=ids[1:], text=str(ids[0]))
    assert node.request("PATCH", "/t/1", {"j": {"ids": [1790000000000000000], "text": None}}).status == 200
    assert stored() == {"ids": [1790000000000000000]}


def test_every_double_in_a_document_is_stored_exactly(start_node, sql):
    node, chance = start_on(start_node, sql, "j JSON"), random.Random(1)
    doubles = [chance.random() * 10.0 ** chance.choice([0, 2, -300, 300]) for _ in range(500)]
    document = {"it's 茶": [*doubles, 5e-324, None, "\\", {"a": []}], "n": 1}
    for method, path, sent in (("PATCH", "/t/1", document), ("PUT", "/t", dict(document, n=2)),
                               ("PUT", "/t", doubles[7])):
        assert node.request(method, path, {"id": 1, "j": sent}).status == 200
        assert json.loads(sql.value("SELECT j FROM t")) == sent


def test_a_timestamp_is_the_same_instant_both_ways(new_york):
    sql, start = new_york
    sql("CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP(3) NULL, wall TIMESTAMP NULL, "
        "touched DATETIME DEFAULT NOW() ON UPDATE NOW()); INSERT INTO t (id) VALUES (1)")
    node = start(t=dict(table="t", columns="*", writable="on"),
                 java=dict(table="t", columns="*", writable="on", dialect="hm-dianping"))
    for entity, sent, seconds, shown in [
            ("t", "2024-06-01T04:00:00.000Z", 1717214400, "2024-06-01T00:00:00.000-04:00"),
            ("t", "2024-01-01T08:00:00.25+08:00", 1704067200.25, "2023-12-31T19:00:00.250-05:00"),
            ("t", "2024-01-01T00:00:00", 1704085200, "2024-01-01T00:00:00.000-05:00"),
            ("t", "2024-11-03T06:30:00Z", SECOND_0130, "2024-11-03T01:30:00.000-05:00"),
            ("t", "2024-11-03T05:30:00Z", FIRST_0130, "2024-11-03T01:30:00.000-04:00"),
            ("java", "2024-11-03T06:30:00Z", SECOND_0130, "2024-11-03T01:30:00.000")]:
        for month, wall in (("01", 1704085200), ("07", 1719806400)):
            sql("UPDATE t SET at = NULL")
            assert node.request("PATCH", f"/{entity}/1", dict(at=sent, wall=f"2024-{month}-01T00:00:00")).status == 200
            assert sql("SELECT UNIX_TIMESTAMP(at), UNIX_TIMESTAMP(wall), touched > NOW() - INTERVAL 9 MINUTE "
                       "AND touched <= NOW() FROM t") == ((seconds, wall, 1),), sent
            assert node.get(f"/{entity}/1").data["at"] == shown
    assert node.request("PUT", "/java", node.get("/java/1").data).status == 200
    assert sql.value("SELECT UNIX_TIMESTAMP(at) FROM t") == SECOND_0130
    assert node.request("PATCH", "/t/1", dict(at="2024-03-10T02:30:00")).refusal(400).startswith("at ")


@pytest.mark.each_feed
def test_a_new_time_zone_leaves_no_row_in_the_old_one(start_node, sql, set_global):
    set_global(time_zone="+00:00")
    sql("SET time_zone = '+00:00'; CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL); INSERT INTO t VALUES "
        + ", ".join(f"({id}, '2021-12-22 10:10:39')" for id in range(40)))
    node = start_node(local=dict(max_age="1h"), t=dict(table="t", columns="*"),
                      java=dict(table="t", columns="*", dialect="hm-dianping"))
    node.sync()

    def forms(ids):
        return {node.get(f"/{name}/{id}").data["at"] for name in ("t", "java") for id in ids}

    assert forms(range(20)) == {"2021-12-22T10:10:39+00:00", "2021-12-22T10:10:39"}
    set_global(time_zone="+08:00")
    node.kill("worker")  # The new ones connect in the new zone.
    node.sync()
    assert forms(range(40)) == {"2021-12-22T18:10:39+08:00", "2021-12-22T18:10:39"}


@pytest.mark.each_feed
def test_a_partitioned_table_with_a_timestamp_in_its_key_is_served(new_york):
    sql, start = new_york
    sql(f"""CREATE TABLE event (id INT AUTO_INCREMENT, made TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP, n INT,
                PRIMARY KEY (id, made)) PARTITION BY RANGE (UNIX_TIMESTAMP(made))
                (PARTITION old VALUES LESS THAN ({SECOND_0130}), PARTITION new VALUES LESS THAN MAXVALUE);
            SET time_zone = '+00:00'; INSERT INTO event VALUES (1, '2024-11-03 05:30:00', 1),
                (1, '2024-11-03 06:30:00', 2), (2, '2024-03-10 07:00:00', 3); SET time_zone = SYSTEM""")
    node = start(local=dict(max_age="1h"), event=dict(table="event", columns="*", writable="on"),
                 **{"list events": dict(entity="event"), "list then": dict(entity="event", by="made")})
    node.sync()
    rows = node.get("/events").data
    assert [row["made"] for row in rows] == [
        "2024-11-03T01:30:00-04:00", "2024-11-03T01:30:00-05:00", "2024-03-10T03:00:00-04:00"]
    flushes = node.metric("sweeps_total")
    for row in rows:
        path = f"/event/{row['id']},{row['made']}"
        assert node.get(path).data == row and node.get("/then/" + quote(row["made"])).data == [row]
        assert node.request("PATCH", path, dict(n=row["n"] * 10)).status == 200
        assert node.get(path).data["n"] == node.get("/then/" + row["made"]).data[0]["n"] == row["n"] * 10
    encodings = "id=1,2024-11-03T06:30:00Z&id=1,2024-11-03T14:30:00+08:00&id=1,2024-11-03T06:30:01Z"
    assert [row and row["n"] for row in node.get("/event?" + encodings).data] == [20, 20, None]
    sql.sync()
    assert [node.get(f"/event/{row['id']},{row['made']}").data["n"] for row in rows] == [10, 20, 30]
    sql("UPDATE event SET n = n + 1")
    sql.sync()
    assert [node.get(f"/event/{row['id']},{row['made']}").data["n"] for row in rows] == [11, 21, 31]
    assert node.get(f"/event/{node.request('POST', '/event', dict(n=4)).data}").data["n"] == 4
    assert "with its offset" in node.get("/event/1,2024-11-03T01:30:00").refusal(400)
    assert node.metric("sweeps_total") == flushes


VIRTUAL = [("DATE AS (DATE(made))", "time zone"), ("DATETIME AS (FROM_UNIXTIME(n))", "time zone"),
           ("DATE AS (DATE(创建))", "time zone"), ("DATETIME AS (CAST(opens AS DATETIME))", "the clock"),
           ("INT AS (opens < ends)", "the clock"),
           *[("INT AS (ends > NOW())", "the clock"), ("INT AS (n < UNIX_TIMESTAMP())", "the clock"),
             ("INT AS (ends > CURDATE())", "the clock"), ("DOUBLE AS (RAND())", "chance"),
             ("CHAR(99) AS (USER())", "the session"), ("INT AS (WEEK(ends))", "the session")] * (not MYSQL8)]


def test_a_column_that_does_not_depend_on_its_row_alone_is_refused_by_name(new_node, sql):
    causes = {f"sale{n}": cause for n, (_, cause) in enumerate(VIRTUAL)}
    for table, (definition, _) in zip(causes, VIRTUAL):
        sql(f"""CREATE TABLE {table} (id INT PRIMARY KEY, n INT, ends DATETIME, made TIMESTAMP NULL, 创建 TIMESTAMP NULL,
                    opens TIME, opening DATETIME AS (TIMESTAMP(ends, opens)), active {definition},
                    second INT AS (active IS NULL), unset INT AS (made IS NULL),
                    words CHAR(50) AS (CONCAT('now() it''s @', n)))""")
    node, harmless = new_node(), dict(columns="n, made, opening, unset, words")

    def configure(entity, its_list):
        for table in causes:
            node.configure(**{table: None, f"list {table}s": None})
            node.configure(**{table: dict(harmless, table=table, **entity),
                              f"list {table}s": its_list and dict(its_list, entity=table)})

    for column, entity, its_list in [("active", dict(where="active = 1"), None), ("active", dict(columns="*"), None),
                                     ("second", dict(columns="second"), None), ("second", {}, dict(by="second")),
                                     ("active", {}, dict(order="active"))]:
        configure(entity, its_list)
        lines = node.run("check", status=1).splitlines()
        for table, cause in causes.items():
            refusal = f"the VIRTUAL column `{column}` of table `{table}` depends on "
            assert any(refusal in line and cause in line for line in lines), (table, entity, its_list, lines)
    configure({}, None)
    node.prepare().run("check")
    text = node.run("init", *causes)
    assert text.count("columns = id, n, ends, made, 创建, opens, opening, unset, words\n") == len(causes)
    assert "where =" not in text


@pytest.mark.skipif(bool(MYSQL8), reason="MySQL lets no column read the clock")
def test_rows_behind_such_a_column_are_not_served(new_node, sql):
    sql("CREATE TABLE sale (id INT PRIMARY KEY, ends DATETIME, live INT AS (ends > NOW()));"
        "INSERT INTO sale (id, ends) VALUES (1, NOW() + INTERVAL 1 DAY)")
    node = new_node(sale=dict(table="sale", columns="ends", where="live = 1"))
    node.allow_log("VIRTUAL column `live`", "sale is read from MySQL", "shopcache migrate")
    assert node.start().get("/sale/1").refusal(503) and node.shop(1).data


def digits(chance, most):
    return str(chance.randrange(10 ** chance.randint(1, most)))


def moment(chance):
    """In UTC. Half are around the hour that New York repeats."""
    seconds = chance.choice([chance.randrange(1, 2 ** 31), FIRST_0130 + chance.randrange(-3600, 7200)])
    return f"FROM_UNIXTIME({seconds}.{chance.randrange(10 ** 6):06})"


def text(chance):
    return "'" + "".join(chance.choices(["a", "B", " ", "茶", "🍵", "\\\\", "''", '"', "\\0", "\\n", "1"], k=4)) + "'"


def document(chance):
    return "'%s'" % chance.choice(["null", "1.0", '"x"', '{"b": 1.50, "2": [1790000000000000123, null], "a": null}',
                                   '{ "k" : "\\\\u8336", "n": 1e2 }', "[]", "18446744073709551615"])


# Each type, with a way to make one of its values in SQL. Those that can be in a key come first.
KEY_TYPES = {
    "BIGINT": lambda chance: chance.randrange(-2 ** 63, 2 ** 63) >> chance.choice([0, 9, 40]),
    "BIGINT UNSIGNED": lambda chance: chance.randrange(2 ** 64),
    "DECIMAL(40,12)": lambda chance: f"{chance.choice('-+')}{digits(chance, 28)}.{digits(chance, 12):0>12}",
    "DECIMAL(9,9)": lambda chance: f"0.{digits(chance, 3):0>9}",
    "BINARY(16)": lambda chance: f"x'{chance.randbytes(16).hex()}'",
    "TIMESTAMP(6) NULL": moment,
    "VARCHAR(9) COLLATE utf8mb4_bin": lambda chance: text(chance).replace("\\0", "/"),  # No path can have a NUL.
}
TYPES = {
    **KEY_TYPES, "TIMESTAMP NULL": moment, "TIMESTAMP(2) NULL ON UPDATE NOW(2)": moment, "DATETIME(3)": moment,
    "TIMESTAMP(1) NULL": lambda chance: "0",
    "DATE": lambda chance: chance.choice([moment(chance), "0", "'2024-00-00'"]),
    "TIME(4)": lambda chance: f"SEC_TO_TIME({chance.uniform(-3e6, 3e6):.4f})",
    "YEAR": lambda chance: chance.choice([0, 1901, 2024]), "TINYINT(1)": lambda chance: chance.randrange(-128, 128),
    "INT(9) ZEROFILL": lambda chance: digits(chance, 9), "BIT(64)": lambda chance: chance.randrange(2 ** 64),
    "BIT(1)": lambda chance: chance.randrange(2),
    "FLOAT": lambda chance: f"{chance.uniform(-3.4, 3.4)}e{chance.randint(-44, 38)}",
    "DOUBLE": lambda chance: f"{chance.uniform(-1.7, 1.7)}e{chance.randint(-323, 308)}",
    "FLOAT(12,3)": lambda chance: chance.uniform(-1e8, 1e8), "DOUBLE(25,5)": lambda chance: chance.uniform(-1e18, 1e18),
    "ENUM('2','1','x')": lambda chance: chance.randrange(4), "SET('4','2','1')": lambda chance: chance.randrange(8),
    "CHAR(9)": text, "TEXT": text, "VARCHAR(9) CHARACTER SET latin1": lambda chance: f"x'{chance.randbytes(4).hex()}'",
    "VARCHAR(9) CHARACTER SET cp932": lambda chance: chance.choice(["x'8790'", "x'ed40'", "x'5c'"]),
    "BLOB": lambda chance: f"x'{chance.randbytes(chance.randrange(9)).hex()}'", "JSON": document,
    "POINT": lambda chance: f"POINT({chance.random()}, {chance.random()})",
}


def create_random_table(sql, name, chance):
    """It has every type. Returns what write_back.mjs needs, and a SELECT of its rows to the bit."""
    key = chance.sample(list(KEY_TYPES), chance.randint(1, 2))
    kinds = dict(enumerate([*key, *chance.sample(list(TYPES), len(TYPES))]))
    sql(f"CREATE TABLE {name} (" + "".join(
        f"c{n} {kind.replace('NULL', 'NOT NULL') if n < len(key) else kind}, " for n, kind in kinds.items())
        + f"PRIMARY KEY ({', '.join(f'c{n}' for n in range(len(key)))}))")
    for _ in range(8):
        sql(f"INSERT IGNORE INTO {name} VALUES (" + ", ".join(
            "NULL" if n >= len(key) and chance.random() < 0.15 else str(TYPES[kind](chance))
            for n, kind in kinds.items()) + ")")
    exact = [f"c{n} + 0e0" if kind.startswith(("FLOAT", "DOUBLE")) else f"HEX(CAST(c{n} AS BINARY))"
             for n, kind in kinds.items()]
    return (dict(key=[f"c{n}" for n in range(len(key))],
                 timestamps=[f"c{n}" for n, kind in kinds.items() if kind.startswith("TIMESTAMP")]),
            f"SELECT {', '.join(exact)} FROM {name}")


@pytest.mark.slow
def test_a_row_that_javascript_reads_and_writes_back_is_unchanged(new_york):
    sql, start = new_york
    sql("SET time_zone = '+00:00', sql_mode = ''")
    chance, names = random.Random(25), [f"r{n}" for n in range(TABLES)]
    tables, selects = zip(*(create_random_table(sql, name, chance) for name in names))
    before = [sql(select) for select in selects]
    instants = sorted(int(seconds * 1000) for name, table in zip(names, tables) for column in table["timestamps"]
                      for seconds, in sql(f"SELECT UNIX_TIMESTAMP({column}) FROM {name}") if seconds)
    assert min(map(len, before)) >= 5
    for server_zone, client_zone in (("SYSTEM", "Asia/Shanghai"), ("+05:45", "America/St_Johns"), ("-03:30", "UTC")):
        sql("SET GLOBAL time_zone = %s", server_zone)
        node = start(**{name: dict(table=name, columns="*", writable="on") for name in names},
                     **{f"list all-{name}": dict(entity=name) for name in names})
        url = f"http://127.0.0.1:{node.port}"
        lists = [dict(table, list=f"{url}/all-{name}", entity=f"{url}/{name}") for name, table in zip(names, tables)]
        client = subprocess.run([program("node"), Path(__file__).with_name("write_back.mjs")], capture_output=True,
                                text=True, input=json.dumps(dict(token=TOKEN, lists=lists)),
                                env=dict(os.environ, TZ=client_zone))
        assert client.returncode == 0, client.stderr
        assert sorted(json.loads(client.stdout)) == instants
        assert [sql(select) for select in selects] == before, server_zone
        assert node.metric("writes_total") == 3 * sum(map(len, before))
        node.stop()
