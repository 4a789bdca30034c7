"""PATCH, and If-Match on every write."""

import json

from client import TOKEN
from entries import NEW_SHOP
from servers import wait_until


def write(node, method, path, body, tag):
    return node.send(method, path, body, {"Authorization": f"Bearer {TOKEN}", "If-Match": tag})


def test_a_patch_sets_null_where_a_put_skips_it(node):
    assert node.put(id=1, area=None).status == 200 and "area" in node.shop(1).data
    assert node.request("PATCH", "/api/shop/1", {"area": None, "sold": 7}).json == {"success": True}
    assert "area" not in node.shop(1).data and node.shop(1).data["sold"] == 7
    assert node.request("PATCH", "/shop/1", node.shop(1).data).status == 200
    assert [node.request("PATCH", f"/shop/{id}", {}).status for id in (1, 999)] == [200, 404]


def test_a_bad_patch_is_refused_by_name_and_changes_nothing(node):
    before = node.shop(1).data
    for body, cause in (({"sold": 1, "colour": None}, 'no field "colour"'), ({"id": 2}, "id names the row"),
                        ({"id": None}, "id names the row"), ({"sold": 1, "name": None}, "name was refused"),
                        ({"name": {"a": 1}}, "name must be a string"), ([], "not a valid JSON object")):
        assert cause in node.request("PATCH", "/shop/1", body).refusal(400)
    assert node.request("PATCH", "/shop/1", {}, {}).refusal(401) and node.shop(1).data == before


def test_a_patch_merges_into_a_json_column(sql, start_node):
    sql("CREATE TABLE doc (id INT PRIMARY KEY, j JSON); INSERT INTO doc VALUES (1, NULL)")
    node = start_node(doc=dict(table="doc", columns="*", writable="on"))
    for patch, result in (({"a": {"b": 1, "c": None}, "d": "茶"}, {"a": {"b": 1}, "d": "茶"}),
                          ({"a": {"e": [1]}, "d": None}, {"a": {"b": 1, "e": [1]}}), ([2], [2]), (None, None)):
        assert node.request("PATCH", "/doc/1", {"j": patch}).status == 200
        assert node.get("/doc/1").data.get("j") == result


def test_if_match_guards_each_write(node):
    for n, (method, path) in enumerate((("PUT", "/shop"), ("PATCH", "/shop/1"), ("DELETE", "/api/shop/1"))):
        body, before = {"id": 1, "sold": n}, node.shop(1)
        tag = before.headers["ETag"]
        assert "read it again" in write(node, method, path, body, '"0123456789abcdef"').result().refusal(412)
        assert "read it again" in write(node, method, path, body, 'W/"0123456789abcdef"').result().refusal(412)
        assert "quotes" in write(node, method, path, body, tag.strip('"')).result().refusal(412)
        assert node.shop(1).data == before.data
        assert write(node, method, path, body, f'"other", {tag}').result().status == 200
        assert write(node, method, path, body, tag).result().refusal(412)
    assert [write(node, "PATCH", f"/shop/{id}", {}, "*").result().status for id in (1, 2)] == [412, 200]
    assert write(node, "POST", "/shop", NEW_SHOP, "*").result().refusal(412)


def test_if_match_takes_the_etag_that_came_through_gzip(new_node):
    node = new_node().prepare()
    node.nginx.edit("shopcache/site.conf", "listen", "gzip on; gzip_types application/json; listen")
    tag = node.start().get("/shop/1", {"Accept-Encoding": "gzip"}).headers["ETag"]
    assert tag.startswith("W/")
    assert [write(node, "PATCH", "/shop/1", {"sold": 1}, tag).result().status for _ in range(2)] == [200, 412]


def test_if_none_match_guards_each_write(node):
    def status(method, path, id, tag):
        return node.request(method, path, {"id": id, "sold": 1},
                            {"Authorization": f"Bearer {TOKEN}", "If-None-Match": tag}).status

    before = node.shop(1)
    for method, path in (("PUT", "/shop"), ("PATCH", "/shop/1"), ("DELETE", "/shop/1")):
        for tag in ("*", before.headers["ETag"], f'"other", W/{before.headers["ETag"]}'):
            assert status(method, path, 1, tag) == 412 and node.shop(1).data == before.data
    assert (status("PUT", "/shop", 999, "*"), status("PUT", "/shop", 1, '"other"')) == (404, 200)
    assert node.shop(1).data["sold"] == 1


def test_of_writers_with_the_same_etag_one_wins(start_node, sql, to_mysql):
    nodes = [start_node(server=dict(workers=1)) for _ in range(2)]
    tag = nodes[0].shop(1).headers["ETag"]
    with sql.connect() as other, other.cursor() as cursor:
        cursor.execute("BEGIN; SELECT * FROM tb_shop WHERE id = 1 FOR UPDATE")
        pending = [write(node, "PATCH", "/shop/1", {"sold": n}, tag) for n, node in enumerate(nodes)]
        wait_until(lambda: to_mysql.count("FOR UPDATE$") == 2)
    assert sorted(each.result().status for each in pending) == [200, 412]


def test_if_match_goes_by_mysql_and_drops_an_entry_that_misled(node, redis):
    redis.set("cache:shop:1", json.dumps({"id": 1, "name": "a stale set by another program"}))
    assert write(node, "PATCH", "/shop/1", {}, node.shop(1).headers["ETag"]).result().refusal(412)
    assert write(node, "PATCH", "/shop/1", {}, node.shop(1).headers["ETag"]).result().status == 200
