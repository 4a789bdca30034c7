"""PUT, POST and DELETE."""

import pytest

from client import TOKEN
from entries import NEW_SHOP, hot_name, read_hot
from servers import wait_until

MIB = 1 << 20


def checksum(sql):
    return sql("CHECKSUM TABLE tb_shop")


@pytest.fixture
def node_without_feed(start_node):
    """The feed sees a write within milliseconds, and would make up for whatever the write itself left undone."""
    node = start_node(local=dict(max_age="1h"), mysql=dict(max_lag="1m"))
    keeper = node.pause("keeper")
    yield node
    assert node.metric("restarts_total") == 0, "another keeper has taken over"
    keeper.resume()


def test_put_changes_only_the_fields_that_are_present(node_without_feed):
    node = node_without_feed
    before = node.shop(1).data
    response = node.put(id="1", name="new", sold="12", area=None, unknown=[1])
    assert response.body == b'{"success":true}'
    after = node.shop(1).data
    assert after == {**before, "name": "new", "sold": 12, "updateTime": after["updateTime"]}


def test_what_get_gave_can_be_put_back(node):
    shop = node.shop(3).data
    assert node.put(**shop).json == {"success": True}
    assert node.shop(3).data == shop


def test_an_updated_hot_shop_stays_hot(node_without_feed, redis):
    node = node_without_feed
    node.run("warm", "shop", 1)
    node.rename(1, "new")
    assert read_hot(redis, 1)["revoked"]
    assert node.shop(1).name == hot_name(redis, 1) == "new"
    assert redis.ttl("cache:shop:hot:1") == -1 and not redis.exists("cache:shop:1")


def test_a_new_shop_is_visible_at_once_despite_a_negative_entry(node_without_feed):
    node = node_without_feed
    assert [node.shop(id).status for id in (61, 500)] == [404, 404]
    assert node.request("POST", "/shop", NEW_SHOP).body == b'{"success":true,"data":61}'
    assert node.request("POST", "/api/shop", {**NEW_SHOP, "id": 500}).data == 500
    assert [node.shop(id).name for id in (61, 500)] == ["New", "New"]


@pytest.mark.parametrize("hot", [False, True])
def test_a_deleted_shop_is_gone_at_once_and_can_come_back(node_without_feed, redis, hot):
    node = node_without_feed
    if hot:
        node.run("warm", "shop", 2)
    node.shop(2)
    assert node.request("DELETE", "/shop/2").json == {"success": True}
    assert node.shop(2).refusal(404)
    if hot:
        wait_until(lambda: read_hot(redis, 2).keys() == {"expireTime"})
    assert node.request("POST", "/shop", {**NEW_SHOP, "id": 2}).data == 2
    assert node.shop(2).name == "New" and redis.exists("cache:shop:hot:2") == hot


def test_writes_to_rows_that_are_not_there_or_are_there_already(node):
    assert node.put(id=999, name="x").refusal(404) == "店铺不存在!"
    assert node.request("DELETE", "/shop/999").refusal(404) == "店铺不存在!"
    assert "same id" in node.request("POST", "/shop", {**NEW_SHOP, "id": 1}).refusal(409)
    without_address = {key: NEW_SHOP[key] for key in NEW_SHOP if key != "address"}
    assert node.request("POST", "/shop", without_address).refusal(400) == "address is required"


def test_text_comes_back_exactly(start_node, sql):
    node = start_node(local=dict(size=0))
    names = ["\"quoted\" 'too' \\back\\", "🍜 面馆 é", "<script>alert(1)</script>", "'; DROP TABLE tb_shop; --",
             "%s %n %b", "line\nbreak\ttab\0nul", "好" * 128, ""]
    for id, name in enumerate(names, 1):
        node.rename(id, name)
    node.sync()
    for id, name in enumerate(names, 1):
        assert sql.value("SELECT name FROM tb_shop WHERE id = %s", id) == name
        assert [(each.name, each.source) for each in map(node.shop, (id, id))] == [(name, "loaded"), (name, "redis")]


BAD_BODIES = [
    (b"", "expected an object"),
    (b"[1]", "expected an object"),
    (b'{"id":1,"name":"x"', "closing brace"),
    (b'{"id":1,"name":"x",}', "expected a name"),
    (b"{'id':1}", "double quotes"),
    (b'{"id":1}\0{', "after the end"),
    (b'{"id":1,"x":NaN}', "expected a value"),
    (b'{"id":1,"name":"\xff"}', 'not valid UTF-8, at byte 17 in "name"'),
    (b'{"id":1,"name":"\xed\xa0\x80"}', "not valid UTF-8"),
    (b'{"id":1,"name":"\\ud800"}', "surrogate"),
    (b'{"id":1,"name":"a\nb"}', "control character"),
    (b'{"id":1,"name":"a","name":"b"}', "name is given twice"),
    (b'{"id":1,"x":1e999}', "x must be a finite number"),
    ({"name": "x"}, "id is required"),
    ({"id": -1}, "id must be a whole number from 0"),
    ({"id": 2 ** 64}, "id must be a whole number from 0 to 18446744073709551615"),
    ({"id": "1abc"}, "id must be"),
    ({"id": 1, "name": 5}, "name must be a string"),
    ({"id": 1, "name": ["x"]}, "name must be a string"),
    ({"id": 1, "name": "好" * 129}, "name can be 128 characters long at most"),
    ({"id": 1, "sold": 1.5}, "sold must be a whole number"),
    ({"id": 1, "sold": True}, "sold must be a whole number"),
    ({"id": 1, "sold": 2 ** 32}, "sold must be a whole number from 0 to 4294967295"),
    ({"id": 1, "avgPrice": 2 ** 64}, "avgPrice must be a whole number"),
    ({"id": 1, "x": "east"}, "x must be a finite number"),
    ({"id": 1, "x": -1}, "x cannot be negative"),
    ({"id": 1, "createTime": "1/2/3"}, "createTime must be written like"),
    ({"id": 1, "createTime": "1969-12-31T23:59:59Z"}, "createTime is outside the range of a TIMESTAMP"),
    ({"id": 1, "name": "x", "createTime": "2021-02-30T00:00:00"}, "createTime was refused"),
]


def test_a_bad_body_is_refused_with_its_cause_and_changes_nothing(node, sql):
    before = checksum(sql)
    for body, cause in BAD_BODIES:
        assert cause in node.request("PUT", "/shop", body).refusal(400), body
    assert checksum(sql) == before


def test_the_limits_of_a_body_from_both_sides(node):
    def nested(depth):
        return '{"id":1,"extra":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"

    assert node.request("PUT", "/shop", nested(32)).status == 200
    assert "nested too deeply" in node.request("PUT", "/shop", nested(33)).refusal(400)
    assert node.request("PUT", "/shop", '{"id":1}'.ljust(MIB)).status == 200
    assert "1 MiB" in node.request("PUT", "/shop", '{"id":1}'.ljust(MIB + 1)).refusal(413)
    # Without nginx's own limit, and the connection stays usable.
    direct = node.connect()
    direct.send("PUT", "/shop", '{"id":1}'.ljust(MIB + 1), HTTP_AUTHORIZATION=f"Bearer {TOKEN}")
    assert "1 MiB" in direct.result().refusal(413)
    assert direct.get("/shop/1").status == 200


def test_writes_need_the_token(node, sql):
    before = checksum(sql)
    for method, path in (("PUT", "/shop"), ("POST", "/shop"), ("DELETE", "/shop/1")):
        for given, cause in ((None, "missing"), (TOKEN, "missing"), ("Bearer ", "wrong"),
                             (f"Bearer {TOKEN}x", "wrong"), (f"Bearer {TOKEN[:-1]}", "wrong")):
            headers = {"Authorization": given} if given else {}
            response = node.request(method, path, {**NEW_SHOP, "id": 1}, headers)
            assert cause in response.refusal(401) and response.headers["WWW-Authenticate"] == "Bearer"
    assert checksum(sql) == before and TOKEN not in node.log


def test_without_a_token_nobody_writes(start_node):
    node = start_node(server=dict(token=None))
    for given in ("Bearer ", f"Bearer {TOKEN}"):
        response = node.request("DELETE", "/shop/1", None, {"Authorization": given})
        assert "sets no token" in response.refusal(401)


def test_writes_that_wait_for_a_row_lock_leave_a_thread_for_misses(start_node, sql, to_mysql):
    node = start_node(server=dict(workers=1))
    with sql.connect() as other, other.cursor() as cursor:
        cursor.execute("BEGIN; SELECT * FROM tb_shop WHERE id > 10 FOR UPDATE")
        pending = [node.send("PUT", "/shop", {"id": 11 + n, "sold": n}) for n in range(8)]
        wait_until(lambda: to_mysql.count("FOR UPDATE$") == 2)  # Half of the threads.
        assert node.shop(2).source == "loaded" and to_mysql.count("FOR UPDATE$") == 2
    assert [each.result().status for each in pending] == [200] * 8
