"""The static pages, in Chromium."""

import pytest

from client import TOKEN
from pages import Page


@pytest.fixture
def page(open_browser, node):
    return Page(open_browser("en-US"), node)


def test_a_browser_gets_the_shop_page(page, node):
    shop = node.shop(1).data
    assert page.open("/shop/1").text("h1") == shop["name"] == page.browser.title
    assert page.texts("dd") == [f"{shop['area']} · {shop['address']}", shop["openHours"],
                                f"¥{shop['avgPrice']} per person"]
    assert page.text(".rating b") == "4.6" and len(page.texts(".gallery img")) == 3
    assert page.text(".source").startswith("Answered from")
    page.assert_sound()


def test_null_fields_are_left_off_the_page(page, sql):
    sql("UPDATE tb_shop SET area = NULL, avg_price = NULL, open_hours = NULL WHERE id = 2")
    page.open("/shop/2").text("h1")
    assert page.texts("dd") == [sql.value("SELECT address FROM tb_shop WHERE id = 2")]


def test_markup_in_a_shop_is_shown_as_text(page, node):
    name = "<script>document.title='x'</script><img src=x> \"q\" \\ 🍜"
    node.put(id=1, name=name, address="<b>bold</b>")
    assert page.open("/shop/1").text("h1") == name
    assert page.texts("main script, h1 *, dd *") == []
    page.assert_sound()


def test_the_page_says_not_found_and_service_down(page, node):
    for id in ("999", "abc"):
        assert page.open(f"/shop/{id}").text("h1") == "There is no such shop"
    node.stop()
    assert page.open("/shop/1").text("h1") == "The service is not answering"
    node.start()
    page.find("button.button").click()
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
