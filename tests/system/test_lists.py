"""hm-dianping's three list routes."""

from urllib.parse import quote

import pytest

from node import SHOP_TYPES
from proxy import FROM
from servers import MYSQL8, wait_until
from test_admission import read_until_the_time_limit
from test_neighbours import send_all

LIST = "^SELECT .* LIMIT [?]"


def ids(node, query):
    return [shop["id"] for shop in node.get("/api/shop/of/" + query).data]


def column(sql, query):
    return [row[0] for row in sql(query)]


def test_types_come_by_sort_with_four_fields(start_node, sql):
    sql("UPDATE tb_shop_type SET sort = 0, icon = NULL WHERE id = 4")
    types = start_node(**SHOP_TYPES).get("/shop-type/list").data
    assert types[:2] == [{"id": 4, "name": "KTV", "sort": 0},
                         {"id": 1, "name": "美食 Food", "icon": "/assets/pictures/food.svg", "sort": 1}]
    assert len(types) == 10


def test_a_type_comes_five_to_a_page(node, sql):
    assert [ids(node, f"type?&typeId=1&current={page}&x=&y=&sortBy=") for page in (1, 3, 4, 2 ** 31 - 1)] == [
        [1, 11, 21, 31, 41], [57, 58, 59, 60], [], []]
    assert node.get("/shop/of/type?typeId=1&x=120").data[0] == node.shop(1).data
    for order in ("comments", "score"):
        assert ids(node, f"type?typeId=2&sortBy={order}") == column(
            sql, f"SELECT id FROM tb_shop WHERE type_id = 2 ORDER BY {order} DESC, id LIMIT 5")


def test_page_size_sets_the_pages_of_a_type_and_not_those_of_a_search(start_node):
    node = start_node(shop=dict(page_size=8))
    assert [len(ids(node, f"type?typeId=1&current={page}")) for page in (1, 2, 3)] == [8, 6, 0]
    near = [ids(node, f"type?typeId=1&x=120.15&y=30.33&current={page}") for page in (1, 2)]
    assert len(near[0]) == 8 and not set(near[0]) & set(near[1]) and len(ids(node, "name")) == 10


def test_nearby_pages_agree_with_redis_geosearch(sql, start_node, redis):
    sql.add_shops(3000)
    redis.execute_command("GEOADD", "geo", *sum(sql("SELECT x, y, id FROM tb_shop WHERE type_id = 3"), ()))
    expected = redis.geosearch("geo", longitude=120.15, latitude=30.33, radius=5000, sort="ASC", withdist=True)
    node, found = start_node(), []
    while page := node.get(f"/shop/of/type?typeId=3&x=120.15&y=30.33&current={len(found) + 1}").data:
        found.append(page)
    shops = sum(found, [])
    assert len(expected) > 10 and {len(page) for page in found[:-1]} == {5}
    assert [(shop["id"], pytest.approx(shop["distance"], abs=0.6)) for shop in shops] == [
        (int(id), distance) for id, distance in expected]
    best = node.get("/shop/of/type?typeId=3&x=120.15&y=30.33&sortBy=score").data
    assert best == sorted(shops, key=lambda shop: -shop["score"])[:5]


def test_nearby_reaches_across_the_date_line_and_the_pole(node, sql):
    sql("UPDATE tb_shop SET x = 179.999, y = 10 WHERE id = 1; UPDATE tb_shop SET y = 89.999 WHERE id = 11")
    assert ids(node, "type?typeId=1&x=-179.999&y=10") == [1]
    assert ids(node, "type?typeId=1&x=0&y=90") == [11]


def test_a_name_is_a_case_blind_substring_with_no_wildcards(node, sql):
    for id, name in enumerate(["100% Tea_Bar!", "a\\b 'c'", "100x TeaxBar"], 1):
        sql.rename(id, name)
    for text, expected in (("%", [1]), ("A_b", [1]), ("!", [1]), ("\\", [2]), ("'C'", [2]), ("100", [1, 3]),
                           ("折角书", [7]), ("好" * 128, [])):
        assert ids(node, "name?name=" + quote(text)) == expected
    assert ids(node, "name?name=x+tea") == [3]
    assert ids(node, "name") == ids(node, "name?name=+") == [*range(1, 11)]
    assert ids(node, "name?current=6") == [*range(51, 61)] and ids(node, "name?current=7") == []


def test_a_name_is_found_whichever_keyboard_typed_or_stored_it(node, sql):
    sql("DELETE FROM tb_shop WHERE id > 6")
    ascii = "".join(map(chr, range(32, 127)))
    western = ["Joe's \"Café\" 24", "Joe’s\u00a0“Café” 24", "Joexs xCaféx 24", ascii, "?", "100%"]
    chinese = [western[0], "Ｊｏｅ’ｓ\u3000“Café” ２４", *western[2:4], "茶（东）", "茶(西)"]
    emoji = [*chinese[:4], "🍜 and 🍕", "☕ 𠮷"]
    anywhere = {"joe's \"café\" 24": [1, 2], "\u3000ＪＯＥ‘Ｓ\u2003”ｃａｆé“\u00a0２４\u200b": [1, 2], "s’": [],
                ascii: [4], "％＆": [4], "ｅ＿ｓ": [], "\u3000": [1, 2, 3, 4, 5, 6], "🍔": [], "ℹ": []}
    in_chinese = {"茶(": [5, 6], "西）": [6]}
    with_emoji = {"🍜\u3000AND": [5], "🍕 and": [], "☕": [6], "𠮷": [6], "𠀀": [], "☕\ufe0f": [6],
                  "\ufffd": []}
    no_accent = {"joe’s \"cafe": [1, 2]}
    newest = "utf8mb4_0900_ai_ci" if MYSQL8 else "utf8mb4_uca1400_ai_ci"
    for collation, names, expected in (
            ("utf8mb4_general_ci", emoji, with_emoji | no_accent), ("utf8mb4_unicode_ci", emoji, with_emoji),
            (newest, emoji, with_emoji | no_accent), ("utf8mb4_bin", emoji, with_emoji | {"cafe": []}),
            ("utf8mb3_general_ci", chinese, in_chinese | no_accent), ("gbk_chinese_ci", chinese, in_chinese),
            ("latin1_swedish_ci", western, no_accent | {"茶": [], "茶 x": []})):
        sql(f"UPDATE tb_shop SET name = ''; ALTER TABLE tb_shop MODIFY name VARCHAR(128) COLLATE {collation}")
        for id, name in enumerate(names, 1):
            sql.rename(id, name)
        node.sync()
        expected = anywhere | expected
        assert {text: ids(node, "name?name=" + quote(text)) for text in expected} == expected, collation


def test_a_bad_query_is_refused_with_its_cause(node):
    for query, cause in (("type", "typeId is required"), ("type?typeId=a", "typeId"), ("name?current=0", "current"),
                         (f"name?current={2 ** 31}", "current"), ("type?typeId=1&x=NaN&y=1", "x must be"),
                         ("type?typeId=1&x=1&y=91", "y must be"), ("name?sortBy=id;--", "sortBy"),
                         ("name?name=%ff", "UTF-8"), ("name?name=a%00b", "%00"), ("name?name=" + "a" * 129, "128")):
        assert cause in node.get("/shop/of/" + query).refusal(400)
    assert node.request("POST", "/shop/of/name").refusal(405)


def test_lists_neither_show_nor_search_a_column_that_is_not_published(start_node):
    node = start_node(shop=dict(columns="name, type_id"))
    assert node.get("/shop/of/type?typeId=1").data[0].keys() == {"id", "name", "typeId"}
    assert "column x" in node.get("/shop/of/type?typeId=1&x=120&y=30").refusal(404)
    assert "column score" in node.get("/shop/of/name?sortBy=score").refusal(404)


def waiting(node):
    return sum(node.metric(f'queue_depth{{queue="{name}"}}') for name in ("jobs", "misses"))


def test_lists_share_a_query_and_leave_half_the_connections(start_node, to_mysql):
    node = start_node(server=dict(workers=1))
    node.sync()
    hold, paths = to_mysql.hold(LIST), [f"/shop/of/name?current={1 + n % 4}" for n in range(40)]
    pending = send_all(node, paths[:1])
    hold.wait()
    pending += send_all(node, paths[1:])
    hold.wait(2)
    wait_until(lambda: waiting(node) == 2)
    node.rename(1, "new")
    assert node.shop(2).source == "loaded" and hold.matched == 2
    late, = send_all(node, paths[:1])
    wait_until(lambda: waiting(node) == 3)
    hold.release()
    assert [each.result().data[1]["id"] for each in pending] == [2, 12, 22, 32] * 10
    assert late.result().data[0]["name"] == "new" and to_mysql.count(LIST) == 5


@pytest.mark.slow
def test_a_list_that_takes_too_long_is_stopped_by_mysql(start_node, sql, to_mysql, clock):
    sql.add_shops(20_000)  # A sort computes every score, which takes far too long. One page's scores take no time.
    sql("ALTER TABLE tb_shop DROP score")
    sql("ALTER TABLE tb_shop ADD score TEXT AS (SHA2(REPEAT(name, 30000), 512)) VIRTUAL")
    node = start_node(server=dict(workers=1), mysql=dict(max_lag="1m"))
    for _ in range(2):
        response = read_until_the_time_limit(node, to_mysql, "/shop/of/name?sortBy=score", LIST)
        assert "took too long" in response.refusal(503)
    assert node.get("/shop/of/name").data and "MySQL is down" not in node.log
    assert node.get("/readyz").data["mysql"] == "up"


def test_the_home_page_comes_from_the_cache_and_follows_changes(start_node, sql, to_mysql):
    node = start_node(local=dict(max_age="1h"), shop=dict(audit_every="off"),
                      kind=dict(table="tb_shop_type", columns="name", names="column", audit_every="off"))
    node.sync()
    paths = ["/shop-type/list", *(f"/shop/of/type?typeId=1&current={page}&sortBy={order}"
                                  for page in (1, 2, 9) for order in ("", "score", "comments"))]
    assert {tuple(node.get(path).json) for path in paths} == {("success", "data")}
    selects = to_mysql.count(FROM + " `tb_shop")
    assert {node.get(path).source for path in paths} == {"local"}
    assert node.get(paths[0]).data[0].keys() == {"id", "name"}
    assert to_mysql.count(FROM + " `tb_shop") == selects
    node.put(id=2, typeId=1, score=99)
    assert ids(node, "type?typeId=1&sortBy=score")[0] == 2 == ids(node, "type?typeId=1")[1]
    sql("UPDATE tb_shop_type SET sort = 0 WHERE id = 4; DELETE FROM tb_shop WHERE id = 1")
    node.sync()
    assert node.get(paths[0]).data[0]["id"] == 4 and ids(node, "type?typeId=1")[0] == 2


def test_pages_of_a_type_go_on_past_those_that_are_cached(sql, start_node):
    sql.add_shops(1200)
    node = start_node(shop=dict(page_size=7))
    assert sum((ids(node, f"type?typeId=1&sortBy=score&current={page}") for page in range(1, 21)), []) == column(
        sql, "SELECT id FROM tb_shop WHERE type_id = 1 ORDER BY score DESC, id")


@pytest.mark.triggers
def test_without_triggers_the_lists_come_from_mysql(new_node, sql):
    node = new_node()
    node.run("migrate", "--no-triggers")
    node.start().sync(409)
    for name in ("one", "two"):
        sql.rename(1, name)
        assert node.get("/shop/of/type?typeId=1").data[0]["name"] == name


def test_where_hides_a_shop_from_every_list(start_node):
    node = start_node(shop=dict(where="id > 20"))
    for query in ("type?typeId=1", "name?", "type?typeId=1&x=120.15&y=30.33"):
        assert min(ids(node, query)) > 20


@pytest.mark.parametrize("others", [{}, SHOP_TYPES])
def test_searches_starve_nothing_else(start_node, sql, to_mysql, others):
    sql.add_shops(1200)
    node = start_node(server=dict(workers=1), **others)
    hold = to_mysql.hold("LIKE LOWER")
    pending = [node.connect().send("GET", "/shop/of/name", QUERY_STRING=f"name={n}") for n in range(20)]
    hold.wait()
    for path in (*(f"/{name}/list" for name in others), "/shop/of/type?typeId=1", "/shop/of/type?typeId=1&current=22",
                 "/shop/5"):
        assert node.get(path).data
    node.rename(1, "new")
    hold.release()
    assert {each.result().status for each in pending} == {200}


def test_writes_do_not_keep_searches_from_sharing_one_that_waits(start_node, to_mysql):
    node = start_node(server=dict(workers=1))
    node.sync()
    hold, pending = to_mysql.hold(LIST), []
    for n in range(10):
        node.rename(1, f"name {n}")
        pending += send_all(node, ["/shop/of/name"])
        hold.wait(min(n + 1, 2))  # The second begins when the first one's term has run out. The third gets no thread.
    wait_until(lambda: waiting(node) == 1)
    hold.release()
    assert [each.result().data[0]["name"] for each in pending] == ["name 0", "name 1", *["name 9"] * 8]
    assert to_mysql.count(LIST) == 3
