"""Keys of any exact type, and of several columns."""

import re
from urllib.parse import quote

import pytest

from servers import MYSQL8, wait_until

LASTING = dict(max_age="1h")
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"

# A column's type, a value in SQL, that value in a URL, and one that no row has.
KEYS = [
    ("BIGINT UNSIGNED", "18446744073709551615", "18446744073709551615", "1"),
    ("BIGINT", "-9223372036854775808", "-9223372036854775808", "1"),
    ("INT(8) ZEROFILL", "42", "42", "1"),
    ("YEAR", "2005", "2005", "5"),
    ("BIT(9)", "257", "257", "1"),
    ("DECIMAL(30,2)", "-12.5", "-012.50", "-12.51"),
    ("CHAR(36)" if MYSQL8 else "UUID", f"'{UUID}'", UUID, UUID.replace("0f", "1f")),
    ("VARCHAR(40)", "'茶 a,b/c%:{*}+?\"\\\\\\n'", quote('茶 a,b/c%:{*}+?"\\\n', safe=""), "a"),
    ("VARCHAR(40) COLLATE utf8mb4_bin", "'/about//us/'", "%2Fabout%2F%2Fus%2F", "about%2Fus%2F"),
    ("VARCHAR(9) CHARACTER SET latin1 COLLATE latin1_german1_ci", "'é?'", "%C3%A9%3F", "%C3%A9%F0%9F%8D%B5"),
    ("CHAR(9) CHARACTER SET gbk", "'龙井'", quote("龙井"), quote("龙井🍵")),
    ("ENUM('1','b')", "'b'", "b", "2"),
    ("BINARY(4)", "x'00ff2c'", "00ff2c00", "00ff2c"),
    ("DATE", "'2024-02-29'", "2024-02-29", "2024-02-30"),
    ("DATETIME(3)", "'2024-02-29 01:02:03.5'", "2024-02-29T01:02:03.500", "2024-02-29T01:02:03"),
    ("TIME", "'-101:02:03'", "-101:02:03", "101:02:03"),
]


@pytest.mark.each_feed
def test_each_type_of_key_is_read_related_listed_and_invalidated(sql, start_node):
    sections = {}
    for n, (kind, value, _, _) in enumerate(KEYS):
        sql(f"CREATE TABLE k{n} (k {kind} PRIMARY KEY, v INT); INSERT INTO k{n} VALUES ({value}, 1)")
        sections[f"k{n}"] = dict(table=f"k{n}", columns="*", writable="on", relations=f"me: k{n}(k), all: l{n}(k)")
        sections[f"list l{n}"] = dict(entity=f"k{n}", by="k")
    node = start_node(local=dict(size=0), **sections)
    node.sync()
    start = len(node.log)
    for n, (kind, _, key, absent) in enumerate(KEYS):
        row = node.get(f"/k{n}/{key}").data
        assert node.get(f"/k{n}/{key}").source == "redis", kind
        assert node.get(f"/k{n}/{key}?include=me,all").data == {**row, "me": row, "all": [row]}, kind
        assert node.get(f"/k{n}?id={absent}&id={key}").data == [None, row], kind
        assert node.get(f"/l{n}?id={absent}").data == [[]], kind
        assert node.request("PATCH", f"/k{n}/{absent}", {"v": 9}).status == 404, kind
        assert node.request("PUT", f"/k{n}", {**row, "v": 2}).status == 200, kind
        assert node.get(f"/k{n}/{key}").data["v"] == node.get(f"/l{n}/{key}").data[0]["v"] == 2, kind
    sql.sync()
    for n, (_, _, key, _) in enumerate(KEYS):
        node.get(f"/k{n}/{key}?include=all")
        sql(f"UPDATE k{n} SET v = 3")
    sql.sync()
    for n, (kind, _, key, _) in enumerate(KEYS):
        row = node.get(f"/k{n}/{key}").data
        assert row["v"] == 3 and node.get(f"/l{n}/{key}").data == [row], kind
        assert node.request("DELETE", f"/k{n}/{key}").status == 200 and node.get(f"/l{n}/{key}").data == [], kind
        id = node.request("POST", f"/k{n}", row).data
        assert node.get(f"/k{n}/{quote(str(id), safe='%')}").data == row, kind
    sql.sync()
    assert not re.findall(r"flushing [kl]\d+ ", node.log[start:])


@pytest.fixture
def tags(sql, start_node):
    sql("CREATE TABLE tag (name VARCHAR(300) PRIMARY KEY, n INT, KEY (n));"
        "INSERT INTO tag VALUES ('tea', 1), ('hot:tea', 2), ('*', 3), ('', 4), ('a/../tea', 5), ('/', 6);"
        "CREATE TABLE pair (a VARCHAR(9), b INT, c VARCHAR(9), v INT, PRIMARY KEY (c, a), UNIQUE (b, v));"
        "INSERT INTO pair VALUES ('x', 1, 'y,z', 1), ('z,x', 2, 'y', 2)")
    node = start_node(local=LASTING, tag=dict(table="tag", columns="*", writable="on"),
                      pair=dict(table="pair", columns="*", writable="on"),
                      other=dict(table="pair", columns="a", key="v, b"))
    node.sync()
    return node


def test_text_keys_match_by_their_collation(tags, sql):
    def numbers():
        return [row and row["n"] for row in tags.get("/tag?id=tea&id=Tea&id=t%C3%A9a&id=t%65a&id=teas").data]

    assert numbers() == [1, 1, 1, 1, None] and tags.get("/tag/TEA").data == {"name": "tea", "n": 1}
    keeper = tags.pause("keeper")
    assert tags.request("PUT", "/tag", {"name": "TEA", "n": 9}).status == 200 and numbers() == [9, 9, 9, 9, None]
    keeper.resume()
    sql("UPDATE tag SET name = 'TEAS' WHERE n = 9")
    sql.sync()
    assert numbers() == [None, None, None, None, 9]
    assert tags.request("DELETE", "/tag/Teas").status == 200 and numbers() == [None] * 5


def test_a_key_cannot_pass_for_part_of_a_redis_key_or_a_path(tags, redis):
    tags.run("warm", "tag", "tea")
    assert [tags.get("/tag/" + key).data["n"] for key in ("hot:tea", "tea", "*", "%2F")] == [2, 1, 3, 6]
    assert sorted(redis.keys("cache:tag:*")) == [
        "cache:tag:%2A", "cache:tag:%2F", "cache:tag:hot%3Atea", "cache:tag:hot:tea"]
    for key in ("a/../tea", "../shop/1", "../healthz", "./tea"):
        for method in ("GET", "DELETE"):
            assert "use ?id=" in tags.request(method, "/api/tag/" + quote(key, safe="")).refusal(400)
    assert [row["n"] for row in tags.get("/tag?id=a%2F..%2Ftea&id=").data] == [5, 4]


def test_the_parts_of_a_key_go_in_the_order_of_its_index(tags):
    assert [tags.get("/api/pair/" + key).data["b"] for key in ("y%2Cz,x", "y,z%2Cx")] == [1, 2]
    assert tags.request("POST", "/pair", dict(a="p q", b=3, c="/", v=4)).data == "%2F,p%20q"
    assert tags.get("/other?id=4%2C3").data[0] == tags.get("/other/4,3").data == dict(a="p q", b=3, v=4)
    assert tags.request("DELETE", "/api/pair/%2F,p%20q").status == 200
    assert tags.get("/other/4,3").refusal(404)


def test_a_unique_column_of_a_wider_primary_key_can_be_the_key(sql, start_node):
    sql("CREATE TABLE event (id INT UNIQUE, at TIMESTAMP, PRIMARY KEY (id, at)); INSERT INTO event VALUES (1, NOW())")
    assert start_node(event=dict(table="event", columns="id", key="id")).get("/event/1").data == {"id": 1}


def test_a_key_that_mysql_would_store_in_another_form_is_refused(sql, start_node):
    sql("CREATE TABLE pad (b BINARY(3), c CHAR(4), PRIMARY KEY (b, c))")
    node = start_node(pad=dict(table="pad", columns="*", writable="on"))
    assert "pads a short BINARY" in node.request("POST", "/pad", dict(b="AQI=", c="a")).refusal(400)
    assert node.request("POST", "/pad", dict(b="AQID", c="a")).data == "010203,a" and len(sql("SELECT * FROM pad")) == 1


def test_a_bad_key_is_refused_with_its_cause(tags, to_mysql):
    for path, cause in (("/tag/" + "a" * 1025, "too long"), ("/tag/" + "%20" * 342, "too long"),
                        ("/tag/%ff", "not valid UTF-8"),
                        ("/tag?id=tea&id=%zz", "id number 2: the key is badly encoded"),
                        ("/pair/y", "1 part, but needs 2: c,a"), ("/pair/y,z,x", "3 parts"), ("/pair/y%2Cx", "1 part"),
                        ("/other/1,x", "part 2, b, must be a whole number"), ("/tag", "key is missing")):
        assert cause in tags.get(path).refusal(400), path
    assert "too long" in tags.request("POST", "/tag", {"name": "🍵" * 300}).refusal(400)
    assert "c is required" in tags.request("POST", "/pair", {"a": "x"}).refusal(400)
    # The keeper's own statements select 1 or *.
    assert to_mysql.count("^(SELECT (?![1*] ).* FROM|INSERT INTO) `(tag|pair)`") == 0


def test_any_whole_number_that_has_no_row_is_not_found(sql, start_node):
    sql("CREATE TABLE signed (id INT PRIMARY KEY)")
    node = start_node(signed=dict(table="signed", columns="*", writable="on"),
                      unsigned=dict(table="tb_shop", columns="*", writable="on"))
    for path in ("/signed/-5", "/unsigned/-1", f"/signed/{-2 ** 63}", f"/shop/{2 ** 63}"):
        assert [node.request(method, path, body).status
                for method, body in (("GET", None), ("PATCH", {}), ("DELETE", None))] == [404] * 3, path


def test_a_binary_key_is_found_by_the_rows_own_field_and_by_hex(sql, start_node):
    """Their base64 has slashes at the start, in pairs, and plus signs."""
    keys = [b"\xff" * 16, b"\xfb\xef\xbe" * 5 + b"a", b"a\xff\xffbc\xff" + bytes(10), bytes(range(16))]
    sql("CREATE TABLE bin (id BINARY(16) PRIMARY KEY, n INT); CREATE TABLE three (id BINARY(3) PRIMARY KEY, n INT);"
        "CREATE TABLE var (id VARBINARY(9) PRIMARY KEY, n INT); INSERT INTO three VALUES (x'000001', 0);"
        "INSERT INTO var VALUES (x'000001', 0), (x'aaab', 1), (x'69b001', 2)")
    for n, key in enumerate(keys):
        sql("INSERT INTO bin VALUES (UNHEX(%s), %s)", key.hex(), n)
    node = start_node(**{name: dict(table=name, columns="*", writable="on") for name in ("bin", "three", "var")})
    for n, key in enumerate(keys):
        row = node.get(f"/bin/{key.hex().upper()}").data
        for path in (f"/bin/{row['id']}", f"/api/bin/{row['id']}", "/bin/" + quote(row["id"], safe=""),
                     "/bin/" + quote(row["id"]), f"/bin/{key.hex()}") * 2:
            assert node.get(path).data == row and row["n"] == n, path
        assert node.get(f"/bin?id={row['id']}&id={quote(row['id'], safe='')}").data == [row, row]
        assert node.request("DELETE", f"/bin/{row['id']}").status == 200
    assert not sql("SELECT * FROM bin") and node.get("/three/AAAB").data == {"id": "AAAB", "n": 0}
    assert [node.get(f"/var/{key}").data["n"] for key in ("AAAB=", "AAAB", "abAB")] == [0, 1, 2]
    assert "base64, as in the row, or hexadecimal" in node.get("/bin/x").refusal(400)


def test_a_post_with_no_id_gets_the_columns_default(sql, start_node):
    columns = ["CHAR(36) DEFAULT (UUID())", "BINARY(16) DEFAULT (UNHEX(REPLACE(UUID(), '-', '')))",
               "VARCHAR(50) DEFAULT (CONCAT('it''s \\\\ ', UUID()))", "BIGINT UNSIGNED DEFAULT (UUID_SHORT() DIV 1)",
               "DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6)", *["UUID DEFAULT UUID()"] * (not MYSQL8)]
    tables = {f"note{n}": column for n, column in enumerate(columns)}
    for name, column in tables.items():
        sql(f"CREATE TABLE {name} (id {column} PRIMARY KEY, n INT)")
    node = start_node(**{name: dict(table=name, columns="*", writable="on") for name in tables})
    for name, column in tables.items():
        ids = [node.request("POST", f"/{name}", body).data for body in ({"n": 1}, {"id": None, "n": 2})]
        assert [node.get(f"/{name}/{id}").data["n"] for id in ids] == [1, 2], column
        assert len(sql(f"SELECT * FROM {name}")) == 2, column


def test_a_default_key_is_stored_as_mysql_would_store_it_or_is_asked_for(sql, start_node):
    sql("CREATE TABLE bill (id VARCHAR(50) DEFAULT (CONCAT('订单é-', UUID())), cup CHAR(2) DEFAULT '🍵', "
        "PRIMARY KEY (id, cup))")
    node = start_node(bill=dict(table="bill", columns="*", writable="on"))
    assert "cup is required" in node.request("POST", "/bill", {}).refusal(400)
    assert node.request("POST", "/bill", {"cup": "a"}).data == sql.value("SELECT id FROM bill") + ",a"
    assert sql.value("SELECT id FROM bill").startswith("订单é-")


def test_a_constant_default_is_part_of_the_new_key(sql, start_node):
    sql("CREATE TABLE text (id INT, lang CHAR(4) DEFAULT 'o''k', v INT DEFAULT 7, PRIMARY KEY (id, lang, v))")
    node = start_node(text=dict(table="text", columns="*", writable="on"))
    assert node.request("POST", "/text", {"id": 1}).data == "1,o%27k,7"
    assert "id is required" in node.request("POST", "/text", {}).refusal(400)


def test_commands_and_the_pin_setting_take_keys(tags, redis):
    def pins(name):
        return set(redis.zrange(f"shopcache:{{{name}}}:pinned", 0, -1))

    assert "3 tag ids; 2 with no row" in tags.run("warm", "tag", "tea", "-", input="\ufeffgreen tea\r\n1-3\r\n\r\n")
    assert "1 pair id" in tags.run("warm", "pair", "y%2Cz,x")
    assert (pins("tag"), pins("pair")) == ({"tea", "green%20tea", "1-3"}, {"y%2Cz,x"})
    assert "needs 2" in tags.run("purge", "pair", "y", status=2)
    assert "1 hot" in tags.run("purge", "pair", "y%2Cz,x")
    assert tags.request("POST", "/admin/api/pair/y%2Cz,x/cool").status == 200 and not pins("pair")
    for key in ("%2Fa%2F", "a%2Fpin", "%2F", "pin"):
        assert tags.request("POST", f"/admin/api/tag/{key}/pin").status == 200 and key in pins("tag")
        assert tags.get(f"/admin/api/tag/{key}").data["redis"]["hot"]
    tags.configure(pair=dict(pin="/y,z%2Cx"))
    tags.reload()
    wait_until(lambda: pins("pair") == {"y,z%2Cx"})
    tags.configure(pair=dict(pin="/y"))
    assert 'pin has "y": the id has 1 part' in tags.run("check", status=1)


@pytest.mark.triggers
def test_text_that_has_no_encoding_in_utf8_does_not_fail_the_applications_write(sql, start_node):
    sql("CREATE TABLE odd (k VARCHAR(9) CHARACTER SET gbk PRIMARY KEY)")
    start_node(odd=dict(table="odd", columns="*"))
    sql("INSERT INTO odd VALUES (_gbk x'a140'); DELETE FROM odd")
    assert sql.value("SELECT COUNT(*) FROM shopcache_changes WHERE entity = 'odd' AND body IS NOT NULL") == 2


@pytest.mark.slow
def test_a_flood_of_absent_text_keys_shares_selects_and_caps_negative_entries(sql, start_node, redis, to_mysql):
    sql("CREATE TABLE page (slug VARCHAR(99) PRIMARY KEY, kind VARCHAR(99), body TEXT, KEY (kind))")
    node = start_node(page=dict(table="page", columns="*", quota="1M"), **{"list kind": dict(entity="page", by="kind")})
    node.allow_log("kind has used up its quota")
    node.sync()
    for name, nothing in (("page", None), ("kind", [])):
        for first in range(0, 10_400, 200):
            assert node.get(f"/{name}?" + "&".join(f"id=no-{first + n}" for n in range(200))).data == [nothing] * 200
    assert to_mysql.count("FROM `page`") < 2 * 10_400 / 20
    assert 0 < len(redis.keys("cache:page:no-*")) <= 10_000 and 0 < len(redis.keys("cache:page:kind@*")) <= 10_000
