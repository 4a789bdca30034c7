"""What the standard dialect refuses, what hm-dianping's lets pass, and what is served at all."""

import json

import pytest

from client import TOKEN
from node import SHOP_TYPES
from servers import wait_until

TEAS = """CREATE TABLE tea (id INT AUTO_INCREMENT PRIMARY KEY, unit_price INT DEFAULT 9, note TEXT);
          INSERT INTO tea VALUES (1, 5, NULL), (2, 6, 'smoky')"""
JAVAS_ROUTES = ("/shop/of/type?typeId=1", "/shop/of/name", "/shop-type/list")


@pytest.fixture
def teas(start_node, sql):
    """The same table in both dialects."""
    sql(TEAS)
    tea = dict(table="tea", columns="*", writable="on", audit_every="off", hot_rate="off")
    return start_node(local=dict(size=0), tea=tea, cha=dict(tea, dialect="hm-dianping"),
                      **{"list teas": dict(entity="tea"), "list chas": dict(entity="cha")})


def test_an_unknown_field_is_refused_with_its_right_name(teas, sql):
    for method, path in (("PUT", "/tea"), ("POST", "/tea"), ("PATCH", "/tea/1")):
        assert teas.request(method, path, dict(id=1, unit_price=7)).refusal(400) == \
            'there is no field "unit_price"; write "unitPrice"'
        assert teas.request(method, path, dict(id=1, colour=None)).refusal(400) == 'there is no field "colour"'
    assert teas.request("PUT", "/cha", dict(id=1, unit_price=7)).status == 200
    assert sql("SELECT unit_price FROM tea") == ((5,), (6,))


def test_a_null_is_stored_by_post_and_refused_by_put(teas, sql):
    assert "use PATCH" in teas.request("PUT", "/tea", dict(id=2, unitPrice=7, note=None)).refusal(400)
    assert teas.request("PUT", "/tea", dict(id=1, unitPrice=7, note=None)).status == 200
    assert teas.request("PUT", "/cha", dict(id=2, note=None)).status == 200
    assert [teas.request("POST", path, dict(id=None, unitPrice=None)).data for path in ("/tea", "/cha")] == [3, 4]
    assert sql("SELECT * FROM tea") == ((1, 7, None), (2, 6, "smoky"), (3, None, None), (4, 9, None))


def test_an_unknown_parameter_is_refused_with_the_known_ones(teas):
    for query in ("page=2", "offset=", "sort=id", "includes=x", "current=1&Size=1", "id=1", "flag"):
        name = query.rpartition("&")[2].partition("=")[0]
        assert teas.get("/teas?" + query).refusal(400) == \
            f'there is no parameter "{name}"; this route takes current, size, include'
        assert len(teas.get("/chas?" + query).data) == 2
    assert teas.get("/tea/1?size=1").refusal(400).endswith("takes include")
    assert teas.get("/tea?ids=1").refusal(400).endswith("takes id, include")
    assert len(teas.get("/teas?&_=1700000000&utm_source=mail&current=&include=&").data) == 2
    assert 'no parameter "dry"' in teas.request("DELETE", "/tea/1?dry=1").refusal(400)
    assert teas.get("/tea/1").data and teas.request("DELETE", "/cha/1?dry=1").status == 200


def test_what_another_program_puts_under_a_standard_key_is_a_miss(teas, redis):
    teas.sync()
    row = teas.get("/tea/1").data
    own, other = redis.get("cache:tea:1"), json.dumps(dict(row, unitPrice=0))
    teas.get("/tea/2")
    teas.get("/tea/3")
    assert [teas.get(f"/tea/{id}").source for id in (1, 3)] == ["redis"] * 2
    for key in ("cache:tea:1", "cache:tea:hot:1"):
        for value in (other, "", own.replace(":5", ":0"), redis.get("cache:tea:2"), redis.get("cache:tea:3"),
                      '{"expireTime":9999999999999,"data":%s}' % other, '{"expireTime":9999999999999}'):
            redis.delete("cache:tea:1")
            redis.set(key, value)
            response = teas.get("/tea/1")
            assert (response.data, response.source) == (row, "loaded"), (key, value)
    redis.set("cache:cha:1", other)
    assert teas.get("/cha/1").data["unitPrice"] == 0


def test_a_standard_id_can_be_pinned_with_or_without_a_row(teas, sql):
    teas.sync()
    teas.run("warm", "tea", "1", "9")
    assert [(response.status, response.source) for response in map(teas.get, ("/tea/1", "/tea/9"))] == [
        (200, "redis"), (404, "redis")]
    sql("INSERT INTO tea VALUES (9, 1, NULL)")
    teas.sync()
    assert teas.get("/tea/9").data == {"id": 9, "unitPrice": 1}


@pytest.mark.triggers
def test_a_shop_of_the_standard_dialect_is_an_entity_like_any_other(new_node, sql, redis):
    redis.set("cache:shop:1", '{"expireTime":1,"data":{"id":1}}')  # which is no layout of its own
    node = new_node(shop=dict(dialect="standard"), **SHOP_TYPES).prepare().start()
    assert [node.get(path).refusal(404) for path in JAVAS_ROUTES] == ["there is no such route"] * 3
    assert node.shop(1).data["createTime"][-6] in "+-" and node.put(id=1, colour=1).refusal(400)
    assert not [path for path in node.get("/openapi.json").json["paths"] if "/of/" in path or "/list" in path]
    assert {"type_id" in trigger[3] for trigger in sql("SHOW TRIGGERS")} == {False}


def test_only_types_that_the_file_declares_are_served(start_node):
    node = start_node()
    assert node.get("/shop-type/list").refusal(404) and b"shop-type" not in node.get("/openapi.json").body
    assert node.get("/shop.by-type/1").refusal(404)
    node = start_node(kind=dict(table="tb_shop_type", columns="name, create_time", where="id = 4"))
    assert node.get("/shop-type/list").data == [{"id": 4, "name": "KTV"}]
    assert list(node.get("/openapi.json").json["components"]["schemas"]["FoundType"]["properties"]) == ["id", "name"]


def test_what_has_no_route_is_reached_only_through_a_relation(start_node):
    node = start_node(shop=dict(route="off"),
                      kind=dict(table="tb_shop_type", columns="name", relations="shops(id), first: shop(id)"),
                      hidden=dict(table="tb_shop_type", columns="name", route="off", readers="token"),
                      **{"list shops": dict(entity="shop", by="type_id"),
                         "list open": dict(entity="shop", by="type_id", route="on"),
                         "lookup named": dict(entity="kind", by="name", route="off")})
    for path in ("/shop/1", "/shop?id=1", "/shops/1", "/hidden/1", "/named/KTV", *JAVAS_ROUTES[:2]):
        for method in ("GET", "DELETE"):
            response = node.request(method, "/api" + path, None, {"Authorization": f"Bearer {TOKEN}"})
            assert response.refusal(404) == node.get("/api" + path).refusal(404) == "there is no such route"
    assert node.put(id=1, name="x").refusal(404)
    kind = node.get("/kind/1?include=shops,first").data
    assert kind["shops"] == node.get("/open/1").data != [] and kind["first"]["id"] == 1
    assert node.get("/admin/api/shop/1").data["mysql"]["row"] == kind["first"]


@pytest.mark.triggers
def test_readiness_names_no_entity_that_needs_a_token(new_node, sql):
    sql(TEAS)
    node = new_node(server=dict(read_token="reader"), wages=dict(table="tea", columns="*", readers="token"),
                    **{"list wages-by": dict(entity="wages", by="note")}).migrate().start()
    node.allow_log("wages", "tea")
    sql("DROP TRIGGER shopcache_wages_update")
    node.sync()
    assert "wages" in node.get("/readyz", {"Authorization": "Bearer reader"}).data["bypassed"]
    assert b"wages" not in node.get("/readyz").body and "wages is read from MySQL" in node.run("status")
    sql("DROP TABLE tea")
    node.stop()
    node.start()
    wait_until(lambda: "wages" in node.get("/readyz", {"Authorization": "Bearer reader"}).data.get("bypassed", {}))
    assert (response := node.get("/readyz")).status == 200 and b"wages" not in response.body
    node.stop()
    node.configure(shop=None)  # Now no table can be read.
    assert "wages" not in node.start().get("/readyz").refusal(503)
    assert "wages" in node.get("/readyz", {"Authorization": "Bearer reader"}).refusal(503)
