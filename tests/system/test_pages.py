"""The static pages, in Chromium."""

import configparser
import re

import pytest

from client import TOKEN
from node import SHOP_TYPES
from pages import Page, follow, home_queries, names
from servers import ROOT


@pytest.fixture
def node(start_node):
    return start_node(**SHOP_TYPES)


@pytest.fixture
def page(open_browser, node):
    return Page(open_browser("en-US"), node)


def test_a_browser_gets_the_shop_page(page, node):
    shop = node.shop(1).data
    assert page.open("/shop/1").text("h1") == shop["name"] == page.browser.title
    assert page.texts("dd") == [f"{shop['area']} · {shop['address']}", shop["openHours"],
                                f"¥{shop['avgPrice']} per person"]
    assert page.text(".rating b") == "4.6" and len(page.texts(".gallery img")) == 3
    assert page.text(".source").startswith("Answered in") and not page.texts(".tag, .vouchers")
    page.assert_sound()


@pytest.fixture
def with_vouchers(start_node, sql):
    """A node with the example at the end of the shipped configuration."""
    sql((ROOT / "sql/vouchers.sql").read_text())
    text = (ROOT / "etc/shopcache.conf").read_text()
    example = configparser.ConfigParser(default_section=None)
    example.read_string("[shop]\n" + re.sub(r"(?m)^#(?! )", "", text[text.index("#relations"):]))
    return start_node(**{name: example[name] for name in example.sections()})


@pytest.mark.parametrize("language, size, price", [("en-US", (1100, 800), "Flash sale¥9.90Worth ¥28"),
                                                   ("zh-CN", (360, 740), "限时秒杀¥9.90可抵 ¥28")], ids=["en", "zh"])
@pytest.mark.slow
def test_one_request_brings_a_shop_its_type_and_its_vouchers(open_browser, with_vouchers, sql, language, size, price):
    page = Page(open_browser(language), with_vouchers, size).open("/shop/1")
    assert page.text(".shop .tag") == "美食 Food" and page.text(".price") == price
    assert page.texts(".voucher h3") == ["桂花糕 Osmanthus cake", "午市券 Weekday lunch", "双人晚餐 Dinner for two"]
    assert page.api_requests() == ["/api/shop/1?include=type,vouchers"]
    page.assert_sound()

    markup = "<img src=x><b>" + "long" * 7
    sql("UPDATE tb_voucher SET title = %s, sub_title = title, rules = title WHERE id = 2", markup)
    sql("UPDATE tb_voucher SET status = 2 WHERE id = 3")
    sql("UPDATE tb_shop_type SET name = %s WHERE id = 1", markup[:32])
    sql.sync()
    assert page.open("/shop/1").text(".shop .tag") == markup[:32]
    assert page.texts(".voucher h3") == [markup, "双人晚餐 Dinner for two"]
    assert page.texts(".voucher p")[:2] == [markup] * 2 and not page.texts(".tag *, .voucher h3 *, .voucher p *")
    page.assert_sound()


@pytest.mark.slow
def test_a_shop_may_have_no_type_and_no_vouchers(open_browser, with_vouchers):
    with_vouchers.put(id=4, typeId=99)
    page = Page(open_browser("en-US"), with_vouchers).open("/shop/4")
    assert page.text("h1") == "走调星球KTV" and not page.texts(".tag, .vouchers")
    assert page.open("/shop/999").text("h1") == "There is no such shop" and len(page.api_requests()) == 1


@pytest.mark.slow
def test_null_fields_are_left_off_the_page(page, sql):
    sql("UPDATE tb_shop SET area = NULL, avg_price = NULL, open_hours = NULL WHERE id = 2")
    page.open("/shop/2").text("h1")
    assert page.texts("dd") == [sql.value("SELECT address FROM tb_shop WHERE id = 2")]


@pytest.mark.slow
def test_markup_in_a_shop_is_shown_as_text(page, node):
    name = "<script>document.title='x'</script><img src=x> \"q\" \\ 🍜"
    node.put(id=1, name=name, address="<b>bold</b>")
    assert page.open("/shop/1").text("h1") == name
    assert page.texts("main script, h1 *, dd bdi *") == []
    page.assert_sound()


@pytest.mark.slow
def test_the_page_says_not_found_and_service_down(page, node):
    for id in ("999", "abc"):
        assert page.open(f"/shop/{id}").text("h1") == "There is no such shop"
    node.stop()
    assert page.open("/shop/1").text("h1") == "The service is not answering"
    node.start()
    page.find(".state button").click()
    assert page.text(".shop h1") == node.shop(1).name


def test_one_url_is_a_page_or_json_by_what_the_client_accepts(node):
    html = node.get("/shop/1", {"Accept": "text/html,*/*"})
    assert html.headers["Content-Type"] == "text/html; charset=utf-8"
    assert "default-src 'none'" in html.headers["Content-Security-Policy"]
    assert html.headers["Vary"] == node.shop(1).headers["Vary"] == "Accept"
    assert node.get("/shop/1", {"Accept": "application/json, text/html;q=0.1"}).data["id"] == 1
    headers = {"Accept": "text/html", "Authorization": f"Bearer {TOKEN}"}
    assert node.request("DELETE", "/shop/2", headers=headers).json == {"success": True}
    assert node.get("/api/shop/1", {"Accept": "text/html"}).data["id"] == 1


@pytest.mark.parametrize("size, has_queries", [((360, 740), True), ((1100, 800), False)], ids=["queries", "lists"])
@pytest.mark.slow
def test_from_the_home_page_through_a_sorted_list_to_a_shop(open_browser, start_node, sql, size, has_queries):
    node = start_node(**SHOP_TYPES, **home_queries() if has_queries else {})
    page = Page(open_browser("en-US"), node, size).open("/")
    assert names(page) == [name for name, in sql("SELECT name FROM tb_shop ORDER BY id LIMIT 10")]
    assert page.texts(".types a") == [name for name, in sql("SELECT name FROM tb_shop_type ORDER BY sort")]
    assert len(page.api_requests()) == (1 if has_queries else 3)
    page.assert_sound()
    follow(page, ".types a")
    assert page.text("h1") == "美食 Food" and not page.texts(".previous")
    follow(page, ".orders a[href*=distance]")
    nearest = [node.get(f"/shop/of/type?typeId=1&x=120.15&y=30.33&current={n}").data for n in (1, 2, 3)]
    assert names(page) == [shop["name"] for shop in nearest[0]] and page.text(".card .quiet").endswith("m")
    page.assert_sound()
    follow(page, ".next")
    assert names(page) == [shop["name"] for shop in nearest[1]] and page.text(".previous")
    follow(page, ".next")
    assert names(page) == [shop["name"] for shop in nearest[2]] and not page.texts(".next")
    follow(page, ".card")
    assert page.text(".shop h1") == nearest[2][0]["name"]
    page.assert_sound()


@pytest.mark.parametrize("size", [6, 100])
@pytest.mark.slow
def test_a_tall_screen_reaches_every_shop_of_a_type_at_any_page_size(open_browser, start_node, sql, size):
    expected = [name for name, in sql("SELECT name FROM tb_shop WHERE type_id = 1 ORDER BY id")]
    node = start_node(shop=dict(page_size=size), **SHOP_TYPES)
    page = Page(open_browser("en-US"), node, (1100, 2400)).open("/list.html?typeId=1")
    for first in range(0, len(expected), size):
        if first:
            follow(page, ".next")
        assert names(page) == expected[first:first + size]
    assert not page.texts(".next")


@pytest.mark.slow
def test_search_in_chinese(open_browser, node):
    page = Page(open_browser("zh-CN"), node).open("/shop/1")
    assert page.text("dt") == "地址"
    page.find(".search input").send_keys("折角\n")
    assert names(page) == ["折角书店"] and page.text("h1") == "“折角”的搜索结果"
    assert page.open("/list.html?name=<b>x").text(".state") == "没有找到店铺。" and not page.texts("main b")
    assert page.open("/list.html?typeId=x").text("h1") == "无法显示此页"
    node.stop()
    assert page.open("/").text("h1") == "服务暂时不可用"


@pytest.mark.slow
def test_pages_do_without_unpublished_columns_and_with_errors_200(open_browser, start_node, to_mysql):
    node = start_node(server=dict(errors=200), shop=dict(columns="name"))
    page = Page(open_browser("en-US"), node)
    assert page.open("/shop/1").text(".shop") == node.shop(1).name
    assert page.open("/shop/999").text("h1") == "There is no such shop"
    node.allow_log("MySQL is down")
    to_mysql.refuse()
    assert page.open("/shop/2").text("h1") == "The service is not answering"
