"""Metrics, status and the admin API."""

import json
import subprocess

import pytest

from client import TOKEN
from servers import program, wait_until

OWNER = {"Authorization": f"Bearer {TOKEN}"}


def ask(node, path):
    return node.get(path, OWNER).data


def wait_for_event(node, kind, cause):
    return wait_until(lambda: [each for each in ask(node, "/admin/api/events")
                               if each["kind"] == kind and cause in each["cause"]])[0]


@pytest.mark.each_feed
def test_each_fault_is_an_event_and_a_state_with_its_own_cause(start_node, sql, redis, clock):
    sql("CREATE TABLE tag (id INT PRIMARY KEY, word CHAR(3), note INT); INSERT INTO tag VALUES (1, 'a', 1)")
    node = start_node(tag=dict(table="tag", columns="word, note"), **{"list tags": dict(entity="tag", by="word")})
    node.allow_log("tag", "Redis refuses")
    sql("TRUNCATE tag")
    assert wait_for_event(node, "flush", "TRUNCATE")["entities"] == ["tag"]
    node.run("purge", "shop", "--all")
    assert wait_for_event(node, "flush", "purge")["entities"] == ["shop"]
    node.sync()
    redis.flushall()
    assert wait_for_event(node, "flush", "Redis has lost its data")["entities"] == ["shop", "tag"]

    redis.config_set("maxmemory", 1)
    wait_for_event(node, "outage", "Redis is full")
    wait_until(lambda: node.get("/readyz").data.get("redisFull") and node.metric("redis_full"))
    redis.config_set("maxmemory", 0)

    sql("ALTER TABLE tag DROP note")
    wait_for_event(node, "column", "note")
    assert node.get("/readyz").data["missingColumns"] == {"tag": "note"}
    assert node.metric('entity_column_missing{entity="tag"}') and "has lost: note" in node.run("status")

    sql("RENAME TABLE tag TO gone")
    wait_until(lambda: clock.advance(3) or "tags is not served" in node.log)
    assert "tag" in " ".join(wait_for_event(node, "unserved", "doesn't exist")["entities"])
    assert node.get("/tag/1").status == 503 and node.metric('entity_unserved{entity="tags"}')
    assert "doesn't exist" in ask(node, "/readyz")["unserved"]["tag"]
    assert sql.name not in node.get("/readyz").data["unserved"]["tag"] and "tag is not served" in node.run("status")
    assert ask(node, "/admin/api/tag/1")["mysql"]["state"] == "failed"
    sql("ALTER TABLE gone DROP PRIMARY KEY; RENAME TABLE gone TO tag")
    wait_until(lambda: "unserved" not in node.get("/readyz").data)
    assert "tag" in node.bypassed() and node.get("/tag/1").status == 404
    sql("ALTER TABLE tag ADD note INT, ADD PRIMARY KEY (id)")
    wait_until(lambda: node.get("/readyz").data.keys() == {"redis", "mysql", "feed"})

    node.reload()
    assert wait_for_event(node, "reload", "")["count"] == 1 and wait_for_event(node, "flush", "TRUNCATE")
    for name in ("events", "routes", "example?name=tag"):
        assert node.get(f"/admin/api/{name}", {"Authorization": "Bearer wrong"}).status == 401


def test_a_failed_read_is_an_event_with_its_whole_id(start_node):
    node = start_node(**{"query bad": {"params": "word: text", "from": "s: shop",
                                       "sql": "SELECT (SELECT s.id FROM s WHERE s.name <> :word) AS x"}})
    word = "w" * 250
    node.allow_log("more than 1 row")
    assert node.get(f"/bad/{word}").status == 503
    event = wait_for_event(node, "failure", "the SELECT has failed")
    assert (event["entities"], event["id"]) == (["bad"], word)
    assert ask(node, f"/admin/api/bad/{event['id']}")["mysql"]["state"] == "failed"


@pytest.mark.module
def test_each_route_has_an_example_that_works_and_counts_the_modules_hits(start_node, sql):
    sql("""CREATE TABLE tag (id BINARY(2), at TIMESTAMP, word VARCHAR(9), shown BOOL, PRIMARY KEY (id, at));
           INSERT INTO tag VALUES ('aa', NOW(), 'a', 0), ('ab', NOW(), NULL, 1), ('ac', NOW(), 'c, d?', 1);
           CREATE TABLE bare (id INT PRIMARY KEY)""")
    sections = {"tag": dict(table="tag", columns="*", where="shown = 1"), "bare": dict(table="bare", columns="*"),
                "lookup word": dict(entity="tag", by="word"), "list few": dict(entity="shop", limit=2),
                "query since": {"params": "day: date, word: text, most: int = 1", "from": "t: tag(word = :word)",
                                "sql": "SELECT word, :most AS most FROM t WHERE at > :day"}}
    node = start_node(shop=dict(hot_rate="off"), **sections)
    assert node.get("/admin/api/example?name=bare", OWNER).json == {"success": True}
    for name in ("shop", "tag", "word", "few", "since"):
        assert node.get(ask(node, f"/admin/api/example?name={name}")).data, name

    def count_reads():
        shop = ask(node, "/admin/api/routes")[0]
        return shop["hits"], shop["misses"]

    hits, misses = count_reads()
    details = []
    wait_until(lambda: details.append(node.shop(9).detail) or "nginx" in details)
    loads = details.count("loaded")
    wait_until(lambda: count_reads() == (hits + len(details) - loads, misses + loads))


def test_metrics_pass_promtool_and_outlive_a_worker(node):
    assert [node.shop(1).source, node.put(id=2, sold=1).status] == ["loaded", 200]
    node.kill("worker")
    subprocess.run([program("promtool"), "check", "metrics"], input=node.get("/metrics").body, check=True)
    for name in ('reads_total{source="loaded"}', 'read_seconds_bucket{le="+Inf"}', "write_seconds_count",
                 "load_seconds_count", "writes_total"):
        assert node.metric(name) == 1
    assert 0 < node.metric("load_seconds_sum") < node.metric("read_seconds_sum")


def test_gauges_show_queues_breakers_and_the_feeds_lag(start_node, to_mysql, clock, feed):
    one_loader = dict(connections=5 if feed == "binlog" else 6)
    node = start_node(server=dict(workers=1), mysql=one_loader)
    node.allow_log("MySQL is down")
    hold = to_mysql.hold_selects()
    node.connect().send("GET", "/shop/1")
    hold.wait()
    for id in (2, 3):
        node.connect().send("GET", f"/shop/{id}")
    wait_until(lambda: node.metric('queue_depth{queue="misses"}') == 2)
    to_mysql.refuse()
    hold.release()
    wait_until(lambda: node.metric('queue_depth{queue="misses"}') == 0)
    clock.advance(60)
    assert 60 <= node.metric("feed_lag_seconds") < 120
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

    node.allow_log("Redis is down")
    to_redis.refuse()
    node.wait_for_health(redis="away")
    assert "The hot ids are unknown: Redis is down" in node.run("status")
    node.stop()
    assert "no node responds" in node.run("status", status=1)


def test_a_rewrite_cannot_reach_what_status_asks_for_without_a_token(new_node):
    node = new_node().prepare()
    node.nginx.edit("shopcache/routes.conf", "location /api/ {", """
        location /cache/ {
            rewrite ^/cache/(.*)$ $1 break;
            include shopcache/pass.conf;
            fastcgi_pass_request_headers on;
        }
        location /api/ {""")
    node.nginx.edit("shopcache/params.conf", "fastcgi_pass_request_headers off;", "")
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
