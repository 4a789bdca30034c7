"""Batches, related rows, and rows that need a token."""

import pytest

from client import TOKEN
from proxy import FROM

TABLES = FROM + r" `tb_shop\w*` WHERE (`|TRUE)"
SECTIONS = {"shop": dict(columns="name, type_id", relations="type(type_id), others: shops(type_id)"),
            "type": dict(table="tb_shop_type", columns="name", relations="shops(id), types()"),
            "list shops": dict(entity="shop", by="type_id"),
            "list types": dict(entity="type", order="id desc", limit=2)}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def site(start_node):
    node = start_node(local=dict(max_age="1h"), **SECTIONS)
    node.sync()
    return node


def test_a_batch_is_in_the_order_asked(site):
    rows = site.get("/shop?id=10&id=999&id=1&id=010").data
    assert rows == [site.shop(10).data, None, site.shop(1).data, site.shop(10).data]
    assert len(site.get("/shop?" + "&".join(f"id={n}" for n in range(200))).data) == 200


def test_a_list_that_is_cut_says_so(start_node, sql):
    sql("""CREATE TABLE book (id INT PRIMARY KEY); CREATE TABLE copy (id INT PRIMARY KEY, book_id INT);
           INSERT INTO book VALUES (1), (2), (3); INSERT INTO copy VALUES """
        + ", ".join(f"({n}, {1 + (n >= 150)})" for n in range(250)))
    node = start_node(book=dict(table="book", columns="*", relations="copies(id), first(id)"),
                      copy=dict(table="copy", columns="*"),
                      **{"list copies": dict(entity="copy", by="book_id"),
                         "lookup first": dict(entity="copy", by="book_id")})
    node.sync()
    for _ in ("loaded", "cached"):
        books = node.get("/book?id=1&id=2&id=3&include=copies,first").data
        assert [(len(book["copies"]), book.keys() - {"id", "copies", "first"}) for book in books] == [
            (100, {"copiesMore"}), (100, set()), (0, set())] and books[0]["copiesMore"] is True
    assert [node.get("/copies?" + ids).json.get("more") for ids in ("id=2&id=1", "id=2&id=3")] == [True, None]
    sql("ALTER TABLE book ADD copies_more INT")
    assert "the name copiesMore is used twice" in node.run("check", status=1)


def test_relations_nest_on_rows_lists_and_batches(site):
    kind, types = site.get("/type/2").data, site.get("/types").data
    shop = {**site.shop(2).data, "type": {**kind, "types": types, "typesMore": True}}
    assert site.get("/shop/2?include=type.types").data == shop
    assert site.get("/shop?id=2&id=99&include=type&include=type.types,").data == [shop, None]
    assert site.get("/shops/2?size=1&include=type.types").json == {"success": True, "data": [shop], "more": True}
    assert site.get("/type/2?include=types%2Cshops.type.types").data["shops"][0] == shop
    assert site.get("/shop/99?include=type").refusal(404) == "店铺不存在!"


def test_a_relation_with_nothing_is_null_or_empty(site, sql):
    sql("ALTER TABLE tb_shop MODIFY type_id BIGINT; UPDATE tb_shop SET type_id = NULL WHERE id = 1;"
        "UPDATE tb_shop SET type_id = -7 WHERE id = 2")
    site.sync()
    rows = site.get("/shop?id=1&id=2&include=type.shops,others").data
    assert [row["type"] for row in rows] == [None, None] and rows[0]["others"] == []


def test_a_cold_compound_response_takes_a_select_for_each_level_and_a_warm_one_none(site, to_mysql, to_redis):
    """Redis is down, because its replies to one level may come apart, and each lot is then loaded at once."""
    site.allow_log("Redis is down")
    to_redis.refuse()
    site.wait_for_health(redis="away")
    path = "/shop?" + "&".join(f"id={n}" for n in range(1, 11)) + "&include=type.shops"
    cold = site.get(path)
    assert cold.source == "loaded" and to_mysql.count(TABLES) == 3
    assert site.get(path).source == "local"
    assert site.get(path, {"If-None-Match": cold.headers["ETag"]}).status == 304 and to_mysql.count(TABLES) == 3


def test_a_change_to_any_part_shows_and_changes_the_etag(site, sql):
    tag = site.get("/shop/1?include=type,others").headers["ETag"]
    site.rename(11, "new")
    assert site.get("/shop/1?include=type,others", {"If-None-Match": tag}).data["others"][1]["name"] == "new"
    sql("UPDATE tb_shop_type SET name = 'newer'")
    site.sync()
    assert site.get("/shop/1?include=type,others").data["type"]["name"] == "newer"


def test_a_compound_response_fails_whole_if_a_part_cannot_be_read(site, sql):
    site.allow_log("doesn't exist", "is read from MySQL")
    sql("DROP TABLE tb_shop_type")
    site.sync()
    assert site.get("/shop/1?include=type").refusal(503) and site.get("/shop/1?include=others").data


def test_a_bad_include_or_batch_is_refused_with_its_cause(site, sql):
    sql.add_shops(1000)
    sql.sync()
    wide = ",".join(".".join(("others", "type.shops")[n >> bit & 1] for bit in range(2)) for n in range(4))
    assert site.get("/shop/9999?include=" + wide).refusal(404)
    for path, cause in (("/shop/1?include=kind", 'shop has no relation "kind"; it has type, others'),
                        ("/shop/1?include=type..shops", 'no relation ""'), ("/shop/1?include=%zz", "badly encoded"),
                        ("/shop/1?include=type.shops.type.shops.type", "too deep"),
                        ("/shop?" + "id=1&" * 201, "200 at most"), ("/shop?id=1&id=x", "id number 2"),
                        ("/shop?id=1,2", "as ?id=1&id=2"),
                        ("/shop?include=type", "id is missing"), ("/shops?id=1&size=2", "not for a batch"),
                        ("/shops/1?include=others", "too many rows"), ("/shops/1?include=type.shops", "5000 at most")):
        assert cause in site.get(path).refusal(400), path


def test_a_response_that_is_too_large_is_refused(sql, start_node, to_mysql):
    sql("CREATE TABLE big (id INT PRIMARY KEY, kind INT, body MEDIUMTEXT);"
        "INSERT INTO big VALUES " + ",".join(f"({n}, 1, REPEAT('x', 1000000))" for n in range(5)))
    node = start_node(local=dict(max_age="1h"), big=dict(table="big", columns="*"),
                      **{"list kind": dict(entity="big", by="kind")})
    node.sync()
    assert len(node.get("/big?" + "id=1&" * 8).data) == 8
    assert "larger than 8 MiB" in node.get("/big?" + "id=1&" * 9).refusal(400)
    assert "lower its limit" in node.get("/kind/1").refusal(503) and len(node.get("/kind/1?size=2").data) == 2
    loads = to_mysql.count("LIMIT 101")
    assert node.get("/kind/1?size=1").data and to_mysql.count("LIMIT 101") == loads
    sql("DELETE FROM big WHERE id > 0")
    node.sync()
    assert len(node.get("/kind/1").data) == 1


def test_a_relation_that_does_not_fit_its_table_is_named(new_node):
    node = new_node(**SECTIONS)
    for relations, cause in (("type(sold)", 'needs the column "sold", which is not published'),
                             ("type(id, type_id)", "has 2 columns, but type takes 1"),
                             ("name: type(type_id)", "name is used twice")):
        node.configure(shop=dict(relations=relations))
        assert cause in node.run("check", status=1)
    node.migrate().start()
    assert cause in node.get("/shop/1?include=name").refusal(503) and node.shop(1).data


def test_rows_for_token_readers_need_one_by_every_route(new_node):
    node = new_node(server=dict(read_token="reader"), **SECTIONS)
    node.configure(shop=dict(readers="token"))
    node.nginx.use_microcache()
    node.migrate().start()
    for path in ("/shop/1", "/shop/999", "/shop?id=1", "/shops/1", "/type/1?include=shops",
                 "/types?include=types.shops", "/shop/of/type?typeId=1", "/shop/of/name"):
        for token in ("reader", TOKEN):
            response = node.get(path, bearer(token))
            assert response.status in (200, 404) and "private" in response.headers["Cache-Control"], path
        assert "missing" in node.get(path).refusal(401) and "wrong" in node.get(path, bearer("x")).refusal(401)
    assert node.get("/type/1?include=types").data and "shops" not in node.get("/type/1?include=x").refusal(400)
    assert "only reads" in node.request("DELETE", "/shop/1", None, bearer("reader")).refusal(401)
    assert node.get("/admin/api/status", bearer("reader")).refusal(401)
