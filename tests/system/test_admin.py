"""Metrics, status, the admin API and the dashboard."""

import json
import subprocess

import pytest

from client import TOKEN
from entries import hot_name
from pages import Page
from servers import program, wait_until


def test_metrics_pass_promtool_and_outlive_a_worker(node):
    assert [node.shop(1).source, node.put(id=2, sold=1).status] == ["loaded", 200]
    node.kill("worker")
    subprocess.run([program("promtool"), "check", "metrics"], input=node.get("/metrics").body, check=True)
    for name in ('reads_total{source="loaded"}', 'read_seconds_bucket{le="+Inf"}', "write_seconds_count",
                 "load_seconds_count", "writes_total"):
        assert node.metric(name) == 1
    assert 0 < node.metric("load_seconds_sum") < node.metric("read_seconds_sum")


def test_gauges_show_queues_breakers_and_the_feeds_lag(start_node, to_mysql):
    node = start_node(server=dict(workers=1), mysql=dict(connections=3))
    node.allow_log("MySQL is away")
    hold = to_mysql.hold_selects()
    node.connect().send("GET", "/shop/1")
    hold.wait()
    for id in (2, 3):
        node.connect().send("GET", f"/shop/{id}")
    wait_until(lambda: node.metric('queue_depth{queue="misses"}') == 2)
    to_mysql.refuse()
    hold.release()
    wait_until(lambda: node.metric('queue_depth{queue="misses"}') == 0 and node.metric("feed_lag_seconds") > 0.5)
    assert [node.metric(f'breaker_open{{store="{store}"}}') for store in ("mysql", "redis")] == [1, 0]


def test_status_shows_health_counters_and_hot_ids_without_a_token(start_node, to_redis):
    node = start_node(server=dict(token=None))
    node.run("warm", "shop", 7, "--for", "1h")
    node.shop(7)
    text = node.run("status")
    assert "Redis is up, MySQL is up" in text and "99% within" in text
    assert text.splitlines()[-1].split()[:3] == ["shop", "7", "pinned"]
    status = json.loads(node.run("status", "--json"))
    assert status["metrics"]['reads_total{source="redis"}'] == 1 and status["hot"][0]["expiresIn"] > 3_500_000
    assert "sets no token" in node.get("/admin/api/status").refusal(401)
    assert [node.get(path).status for path in ("/status", "/api/status", "/api/hot")] == [404] * 3

    node.allow_log("Redis is away")
    to_redis.refuse()
    node.wait_for_health(redis="away")
    assert "The hot ids are unknown: Redis is away" in node.run("status")
    node.stop()
    assert "no node answers" in node.run("status", status=1)


def test_a_rewrite_cannot_reach_what_status_asks_for_without_a_token(new_node):
    node = new_node().migrate()
    node.nginx.edit("shopcache/routes.conf", "location /api/ {", """
        location /cache/ {
            rewrite ^/cache/(.*)$ $1 break;
            include shopcache/pass.conf;
            fastcgi_pass_request_headers on;
        }
        location /api/ {""")
    node.nginx.edit("shopcache/pass.conf", "fastcgi_pass_request_headers off;", "")
    node.start()
    for path in ("/cache/status", "/cache/hot"):
        assert node.get(path, {"Shopcache-Command": "1"}).refusal(404) == "there is no such route"
    assert "Redis is up" in node.run("status")


def test_the_api_needs_the_token_and_refuses_what_it_does_not_know(node, redis):
    for method, path in (("GET", "status"), ("GET", "hot"), ("GET", "shop/1"), ("POST", "shop/1/pin")):
        assert node.request(method, f"/admin/api/{path}", headers={}).refusal(401)
    for method, path, status in (("GET", "shop/1/pin", 405), ("POST", "shop/1", 405), ("GET", "shop/x", 400),
                                 ("POST", "shop/1/burn", 404), ("GET", "shed/1", 404)):
        assert node.request(method, f"/admin/api/{path}").refusal(status)
    assert redis.keys("cache:*") == []


def test_a_look_up_shows_only_published_columns_and_caches_nothing(start_node, redis):
    node = start_node(shop=dict(columns="name"))
    redis.set("cache:shop:1", '{"id":1,"name":"theirs","address":"secret"}', ex=100)
    copies = node.get("/admin/api/shop/1").data
    assert copies["local"] == {"state": "missing"} and copies["redis"]["row"] == {"id": 1, "name": "theirs"}
    assert copies["mysql"]["row"].keys() == {"id", "name"} and 0 < copies["redis"]["ttl"] <= 100_000
    assert node.get("/admin/api/shop/2").data["redis"]["state"] == "missing" and not redis.exists("cache:shop:2")


@pytest.fixture
def page(open_browser, node):
    return Page(open_browser("en-US"), node).open("/admin")


def log_in(page, token):
    wait_until(page.find("#login").is_displayed)
    page.find("#login input").send_keys(token + "\n")


def test_the_dashboard_shows_nothing_without_the_right_token(page):
    log_in(page, "错误")
    wait_until(lambda: page.text("#problem") == "the token is wrong")
    assert not page.find("#board").is_displayed() and page.find("#login").is_displayed()


def test_the_dashboard_charts_reads_and_acts_on_ids(open_browser, start_node, redis):
    node = start_node(shop=dict(hot_rate=100))
    page = Page(open_browser("en-US"), node).open("/admin")
    log_in(page, TOKEN)
    connection = node.connect()
    wait_until(lambda: [connection.get("/shop/5") for _ in range(100)]
               and page.texts("#hot td")[:2] == ["shop 5", "promoted"]
               and page.run("return Chart.getChart('reads').data.datasets[0].data.some(Boolean)"
                            "&& Chart.getChart('latency').data.datasets[1].data.some(Boolean)"))
    page.find("#hot button[value=pin]").click()
    wait_until(lambda: page.texts("#hot td")[1] == "pinned")
    assert redis.ttl("cache:shop:hot:5") == -1

    redis.set("cache:shop:9", '{"id":9,"name":"<img src=x>"}')
    page.find("#lookup input").send_keys("9\n")
    assert page.text(".differs") == 'name: "<img src=x>"'
    page.find("#lookup button[value=purge]").click()
    wait_until(lambda: page.texts(".copy small")[1] == "missing")
    page.find("#hot button[value=cool]").click()
    wait_until(lambda: not hot_name(redis, 5) and not page.texts("#hot td"))
    page.assert_sound()


def press(page, selector):
    """Clicks a button, and returns what the dashboard says of it."""
    page.run("document.getElementById('outcome').textContent = ''")
    page.find(selector).click()
    return wait_until(lambda: page.text("#outcome"))


def test_the_dashboard_takes_lists_lookups_and_keys_of_any_kind(open_browser, start_node, sql):
    sql("""CREATE TABLE tag (shop INT, word VARCHAR(40), PRIMARY KEY (shop, word));
           INSERT INTO tag VALUES (1, 'a,b/c 5%?#茶')""")
    node = start_node(**{"tag": dict(table="tag", columns="*"),
                         "list of-type": dict(entity="shop", by="type_id"),
                         "list best": dict(entity="shop", order="score desc", limit=3),
                         "lookup named": dict(entity="shop", by="name")})
    page = Page(open_browser("en-US"), node).open("/admin")
    log_in(page, TOKEN)
    wait_until(page.find("#board").is_displayed)

    def type_in(name, id):
        page.run("const form = document.getElementById('lookup');"
                 "[form.entity.value, form.key.value] = arguments", name, id)

    for name, typed, id, state, line in (
            ("tag", "1,a%2Cb/c 5%?#茶", "1,a%2Cb%2Fc%205%25%3F%23茶", "row", 'word: "a,b/c 5%?#茶"'),
            ("named", "Slow Barge Coffee", "Slow%20Barge%20Coffee", "row", "id: 2"),
            ("of-type", "1", "1", "14 rows", '2: {"id":11,'),
            ("best", "all", "all", "3 rows", '1: {"id":2,')):
        type_in(name, typed)
        assert press(page, "#lookup button[value=pin]") == f"Pinned {name} {typed}."
        assert page.text("#hot td") == f"{name} {id}"
        assert press(page, "#hot button[value='']") == f"Looked up {name} {id}."
        assert page.texts(".copy small")[1].startswith(f"{state}, hot") and not page.texts(".differs")
        assert sum(text.startswith(line) for text in page.texts(".copy p")) == 2
        page.assert_sound()
        assert press(page, "#hot button[value=purge]") == f"Purged {name} {id}."
        assert press(page, "#hot button[value=cool]") == f"Cooled {name} {id}."
        wait_until(lambda: not page.texts("#hot td"))

    node.request("POST", "/admin/api/shop.by-score/1/pin")
    assert press(page, "#hot button[value=cool]") == "Cooled shop.by-score 1."
    for name, id, outcome in (("of-type", "99", "has no row"), ("best", "1", 'its one id is "all"'),
                              ("tag", "1", "needs 2"), ("named", "..", "cannot stand in a URL")):
        type_in(name, id)
        assert outcome in press(page, "#lookup button[value='']")
