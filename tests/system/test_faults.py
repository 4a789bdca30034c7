"""When Redis or MySQL is down, and when one of the node's own processes dies."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from entries import HEARTBEATS, NEW_SHOP, expire_heartbeats, hot_name, read_hot, set_expired
from faults import FEED_POLL
from servers import CLOSED_PORT, wait_until

NO_LOCAL = dict(size=0)
NETWORK_FAULTS = {
    "refused": lambda proxy: proxy.refuse(),
    "frozen": lambda proxy: proxy.freeze(),
    "slow": lambda proxy: proxy.slow("", 5),
    "cut in mid-reply": lambda proxy: proxy.cut(""),
}
# Only these faults need a timeout to run out.
TIMEOUTS = dict(frozen="2s", slow="2s")


def check_service_without_redis(node, to_mysql):
    """Shop 1 is in Redis under its old name."""
    node.allow_log("Redis is down")
    node.rename(1, "new")
    assert node.shop(2).source == "loaded"
    wait_until(lambda: node.get("/readyz").data["redis"] == "away")
    assert node.shop(1).name == "new" and node.shop(999).status == 404
    hold = to_mysql.hold_selects()
    workers = len(node.pids("worker"))
    # Connections come first: while the feed lags, readers share a SELECT only for a second.
    connections = [each for _ in range(5) for each in node.connect_to_each_worker()]
    readers = [each.send("GET", "/shop/3") for each in connections]
    hold.wait(workers)  # Each further SELECT begins when the term of the one before has run out.
    node.connect_to_each_worker()  # Each worker has now taken its readers.
    hold.release()
    assert {each.result().data["id"] for each in readers} == {3} and hold.matched == workers
    assert node.get("/healthz").status == 200


def check_redis_is_used_again(node, redis):
    node.wait_for_health()
    assert not redis.exists("cache:shop:1"), "the entry from before the write has not been invalidated"
    assert node.shop(1).name == "new" and node.shop(4).data == json.loads(redis.get("cache:shop:4"))
    wait_until(lambda: "Redis is back" in node.log)
    assert (node.log.count("Redis is down"), node.log.count("Redis is back")) == (1, 1)


@pytest.fixture
def start_with_copy(start_node):
    """Shop 1 is in Redis, and has a local copy that lasts. A keeper that waits for a timeout does not lag."""
    def start(timeout="10s"):
        node = start_node(redis=dict(timeout=timeout), mysql=dict(max_lag="1m"), local=dict(max_age="1h"),
                          shop=dict(audit_every="off"))
        node.shop(1)
        return node
    return start


@pytest.mark.parametrize("fault", NETWORK_FAULTS)
def test_redis_out_of_reach(start_with_copy, redis, to_redis, to_mysql, fault):
    node = start_with_copy(TIMEOUTS.get(fault, "10s"))
    NETWORK_FAULTS[fault](to_redis)
    check_service_without_redis(node, to_mysql)
    to_redis.restore()
    check_redis_is_used_again(node, redis)


def test_workers_leave_redis_alone_until_the_keeper_closes_the_breaker(start_with_copy, redis, to_redis):
    node = start_with_copy()
    node.allow_log("Redis is down")
    to_redis.refuse()
    node.wait_for_health(redis="away")
    keeper = node.pause("keeper")
    to_redis.restore()
    redis.set("cache:shop:50", '{"id":50,"name":"only in Redis"}')
    response = node.shop(50)
    node.rename(6, "new")
    keeper.resume()
    assert response.source == "loaded" and node.metric("revocations_deferred_total") == 1
    assert to_redis.count("(cache|lock):shop:50\r") == 0
    node.wait_for_health()
    assert node.shop(51).source == "loaded" and to_redis.count("cache:shop:51\r") > 0


@pytest.mark.parametrize("spoil, fix", [
    ("CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0"),
    (f"REPLICAOF 127.0.0.1 {CLOSED_PORT}", "REPLICAOF NO ONE")],
    ids=["refusing writes", "read-only"])
def test_redis_that_takes_no_writes(start_with_copy, redis, to_mysql, spoil, fix):
    node = start_with_copy()
    redis.execute_command(*spoil.split())
    check_service_without_redis(node, to_mysql)
    redis.execute_command(*fix.split())
    check_redis_is_used_again(node, redis)


@pytest.mark.each_feed
def test_redis_that_is_full_serves_what_it_holds_and_takes_invalidations(start_node, redis, sql):
    node = start_node(local=NO_LOCAL)
    node.run("warm", "shop", 2)
    assert [node.shop(id).status for id in (1, 3, 4)] == [200] * 3 and redis.keys(HEARTBEATS)
    redis.config_set("maxmemory", 1)
    assert [node.shop(id).source for id in (5, 5, 4)] == ["loaded", "loaded", "redis"]
    node.wait_for_log("Redis refuses a command.*OOM")
    node.run("purge", "shop", "1-2")
    assert not redis.exists("cache:shop:1") and read_hot(redis, 2)["revoked"]

    expire_heartbeats(redis)
    sql.rename(3, "new")
    sql.sync()
    assert node.shop(3).name == "new" and node.shop(4).source == "redis"
    redis.config_set("maxmemory", 0)
    wait_until(lambda: node.shop(5).source == "redis" and node.shop(2) and hot_name(redis, 2))


def test_redis_that_is_loading(start_with_copy, redis_server, redis, to_mysql):
    node = start_with_copy()
    redis.mset({f"filler:{n}": str(n) * 300 for n in range(3000)})
    redis.save()
    redis_server.options = ("--key-load-delay", 20_000, "--loading-process-events-interval-bytes", 1024)
    redis_server.restart()
    check_service_without_redis(node, to_mysql)
    assert redis.info()["loading"] == 1
    redis.config_set("key-load-delay", 0)
    check_redis_is_used_again(node, redis)


def test_redis_that_has_lost_its_scripts_or_closed_idle_connections(start_node, redis, to_redis):
    node = start_node(local=NO_LOCAL)
    for id in (1, 2):
        node.rename(id, "new")
        assert [node.shop(id).source, node.shop(id).name] == ["loaded", "new"]
        redis.script_flush()
    keeper = node.pause("keeper")
    node.allow_log("Redis is down")
    node.shop(3)
    redis.client_kill_filter(_type="normal", skipme=True)
    # Until the proxy has passed the closing on.
    wait_until(lambda: not to_redis.links)
    assert [node.shop(id).source for id in (3, 4, 4)] == ["redis", "loaded", "redis"]
    keeper.resume()


@pytest.mark.parametrize("fault", NETWORK_FAULTS)
def test_mysql_out_of_reach(start_node, redis, to_mysql, fault):
    node = start_node(mysql=dict(timeout=TIMEOUTS.get(fault, "20s"), max_lag="1m"), local=NO_LOCAL,
                      shop=dict(audit_every="off"))
    node.allow_log("MySQL is down", *["MySQL: Lost connection"] * (fault in TIMEOUTS))
    assert [node.shop(id).status for id in (1, 999)] == [200, 404]
    set_expired(redis, 2)
    redis.set("cache:shop:hot:3", '{"revoked":true}')
    NETWORK_FAULTS[fault](to_mysql)

    assert node.shop(2).name == "old"
    response = node.shop(4)
    assert response.refusal(503) and response.headers["Retry-After"] == "1"
    assert [node.shop(id).status for id in (1, 999, 2, 3)] == [200, 404, 200, 503]
    assert "nothing was changed" in node.put(id=1, name="new").refusal(503)
    assert not redis.exists("cache:shop:4")
    node.wait_for_health(mysql="away")

    to_mysql.restore()
    node.wait_for_health()
    wait_until(lambda: node.shop(2).name != "old")
    assert [node.shop(id).status for id in (3, 4)] == [200, 200]
    assert (node.log.count("MySQL is down"), node.log.count("MySQL is back")) == (1, 1)


def test_mysql_that_closed_idle_connections(start_node, sql, feed):
    node = start_node(server=dict(workers=1), mysql=dict(connections=5 if feed == "binlog" else 6))  # the fewest
    node.rename(1, "before")
    keeper = node.pause("keeper")
    node.allow_log("MySQL is down")
    others = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()"
    for step in (lambda: node.shop(2).data, lambda: node.rename(1, "after")):
        sql("; ".join(f"KILL {id}" for id, in sql(others)))
        wait_until(lambda: not sql(others))
        step()
    keeper.resume()


def test_with_both_down_the_last_copy_is_served_as_stale_unless_it_was_invalidated(
        start_node, sql, to_redis, to_mysql):
    sql("CREATE TABLE tag (id INT PRIMARY KEY, shop INT)")
    node = start_node(local=dict(max_age="1ms"), shop=dict(relations="tags(id)"), tag=dict(table="tag", columns="*"),
                      **{"list tags": dict(entity="tag", by="shop")})
    node.allow_log("is down")
    name = node.get("/shop/1?include=tags").name
    assert [node.shop(id).status for id in (2, 999)] == [200, 404]
    node.rename(2, "new")
    to_redis.refuse()
    to_mysql.refuse()
    wait_until(lambda: "Redis is down" in node.get("/readyz").json.get("errorMsg", ""))
    assert (node.shop(1).name, node.shop(1).source) == (name, "stale")
    compound = node.get("/shop/1?include=tags")
    assert compound.data["tags"] == node.get("/tags/1").data == [] and "fwd=stale" in compound.headers["Cache-Status"]
    assert [node.shop(id).status for id in (2, 3, 999)] == [503] * 3
    assert node.request("POST", "/shop", NEW_SHOP).refusal(503)
    assert (node.get("/healthz").status, node.get("/readyz").status) == (200, 503)
    to_redis.restore()
    to_mysql.restore()
    node.wait_for_health()
    assert node.shop(2).name == "new"


@pytest.mark.triggers
def test_last_copies_outlive_a_record_that_mysql_did_not_hand_over(start_node, sql, to_redis, to_mysql):
    node = start_node(local=dict(max_age="1ms"))
    node.allow_log("is down")
    name = node.shop(1).name
    to_redis.refuse()
    node.wait_for_health(redis="away")
    hold = to_mysql.hold("prior_nonce, entity")
    sql("UPDATE tb_shop SET name = 'new' WHERE id = 2")
    hold.wait()
    to_mysql.refuse()
    wait_until(lambda: "MySQL is down" in node.get("/readyz").json.get("errorMsg", ""))
    assert {(each.name, each.source) for each in (node.shop(1) for _ in range(20))} == {(name, "stale")}
    hold.release()


@pytest.mark.parametrize("down", ["Redis", "MySQL", "Redis and MySQL"])
def test_the_service_starts_while_a_part_is_down(new_node, to_redis, to_mysql, redis, down):
    node = new_node(shop=dict(pin=1))
    node.allow_log("is down")
    node.run("migrate")
    proxies = [proxy for name, proxy in (("Redis", to_redis), ("MySQL", to_mysql)) if name in down]
    for proxy in proxies:
        proxy.refuse()
    status = 200 if down == "Redis" else 503
    assert (node.start().shop(2).status, node.get("/readyz").status) == (status, status)
    for proxy in proxies:
        proxy.restore()
    node.wait_for_health()
    node.rename(2, "new")
    assert node.shop(2).name == "new"
    wait_until(lambda: hot_name(redis, 1))


@pytest.mark.each_feed
@pytest.mark.parametrize("loss", ["Redis missed it", "Redis lost it"])
def test_a_write_that_the_log_lacks_yet_is_not_undone_by_redis(start_node, to_redis, to_mysql, redis_server, loss):
    node = start_node(local=NO_LOCAL, mysql=dict(timeout="1m", max_lag="1m"))
    node.allow_log("is down")
    assert [node.shop(id).status for id in (1, 2)] == [200] * 2
    redis_server.client.save()
    to_mysql.hold(FEED_POLL).wait()
    if loss == "Redis missed it":
        to_redis.refuse()
    node.rename(1, "new")
    to_redis.restore()
    redis_server.restart()
    wait_until(lambda: node.shop(2).source == "redis")
    assert redis_server.client.exists("cache:shop:1") and node.shop(1).name == "new"


def test_responses_say_so_once_mysql_has_been_down_for_max_lag(start_node, to_mysql, clock, feed):
    def statuses():
        return {node.shop(id).headers["Cache-Status"].split("; ")[1] for id in (1, 999)}

    node = start_node(mysql=dict(max_lag="1m"), local=dict(max_age="1h"))
    node.allow_log("MySQL is down", "is read from MySQL")
    assert [node.shop(id).status for id in (1, 999)] == [200, 404]
    to_mysql.refuse()
    node.wait_for_health(mysql="away")
    clock.advance(50)
    assert statuses() == {"hit"}
    clock.advance(11)
    assert statuses() == {"fwd=stale"}
    assert node.shop(1).status == 200 and node.get("/readyz").data["feed"] == "behind"
    assert node.metric('entity_lag_seconds{entity="shop"}') > 60
    to_mysql.restore()
    node.wait_for_health()
    if feed == "triggers":  # They would not have seen a TRUNCATE meanwhile.
        assert statuses() == {"fwd=miss"}
    assert statuses() == {"hit"}


def test_copies_that_the_log_confirms_are_served_while_redis_is_down(start_with_copy, sql, to_redis, clock):
    node = start_with_copy()
    node.allow_log("Redis is down")
    node.shop(2)
    to_redis.refuse()
    node.wait_for_health(redis="away")
    clock.advance(30)
    sql.rename(2, "new")
    sql.sync()
    assert node.shop(2).name == "new"
    # A copy is not current while the keeper stalls for a second.
    copy = wait_until(lambda: (copy := node.get("/admin/api/shop/1").data["local"])["current"] and copy)
    assert copy["age"] >= 30_000


def test_a_commit_whose_reply_is_lost_is_reported_as_unknown_and_invalidated(node, to_mysql, redis):
    node.allow_log("MySQL is down")
    node.shop(1)
    keeper = node.pause("keeper")  # Its feed would invalidate the row too.
    to_mysql.cut("^COMMIT", times=1)
    response, is_cached = node.put(id=1, name="new"), redis.exists("cache:shop:1")
    keeper.resume()
    assert "may have been made" in response.refusal(503) and not is_cached
    node.wait_for_health()
    assert node.shop(1).name == "new"


@pytest.mark.each_feed
def test_a_worker_killed_between_commit_and_invalidation(new_node, to_mysql, feed):
    node = new_node(local=dict(max_age="1h"), mysql=dict(max_lag="1m"))
    if feed == "triggers":  # With none on the table, the write itself has to record the change.
        node.run("migrate", "--no-triggers")
    old = node.start().shop(1).name
    keeper = node.pause("keeper")
    hold = to_mysql.hold("^COMMIT")
    node.connect().send("PUT", "/shop", {"id": 1, "name": "new"}, HTTP_AUTHORIZATION="Bearer test-token")
    hold.wait()
    node.kill("worker")
    assert node.shop(1).name == old
    keeper.resume()
    node.sync(409 if feed == "triggers" else 200)
    assert node.shop(1).name == "new"


def test_a_worker_killed_while_rebuilding_is_relieved_when_its_lock_expires(start_node, redis, to_redis, to_mysql):
    node = start_node(server=dict(workers=1), shop=dict(lock_ttl="1m", audit_every="off"))
    set_expired(redis, 1)
    hold = to_mysql.hold_selects(times=1)
    node.shop(1)
    hold.wait()
    node.kill("worker")
    wait_until(lambda: node.shop(1) and to_redis.count("lock:shop:1\r.*NX") >= 3)  # The new worker's second try.
    assert (node.shop(1).name, to_mysql.selects) == ("old", 1) and 30_000 < redis.pttl("lock:shop:1") <= 60_000
    redis.pexpire("lock:shop:1", 1)
    wait_until(lambda: node.shop(1).name != "old")
    assert to_mysql.selects == 2


def test_loads_slower_than_lock_ttl_are_served_but_not_stored(start_node, redis, to_mysql):
    node = start_node(shop=dict(lock_ttl="50ms"))
    slow = to_mysql.slow(to_mysql.SELECT, 0.15)
    assert [node.shop(1).source for _ in range(2)] == ["loaded", "loaded"]
    assert not redis.exists("cache:shop:1")
    slow.release()
    wait_until(lambda: node.shop(1) and redis.exists("cache:shop:1"))


def test_a_failed_rebuild_keeps_the_old_value_and_its_retries_are_spaced(start_node, redis, sql):
    node = start_node(server=dict(workers=1), mysql=dict(timeout="2s"), shop=dict(audit_every="off"))
    node.allow_log("MySQL: ")
    set_expired(redis, 1)
    sql("LOCK TABLES tb_shop WRITE")
    began = time.monotonic()
    names = set()
    wait_until(lambda: names.add(node.shop(1).name) or node.metric('rebuilds_total{result="failed"}'))
    assert names == {"old"} and hot_name(redis, 1) == "old"
    sql("UNLOCK TABLES")
    wait_until(lambda: node.shop(1).name != "old")
    assert time.monotonic() - began >= 1.99  # A second for the first try, and one before the next.


@pytest.mark.slow
def test_200_updates_a_second_on_a_hot_id_under_reads(start_node, redis, to_mysql):
    writer, other = (start_node(shop=dict(lock_wait="20s", audit_every="off")) for _ in range(2))
    writer.run("warm", "shop", 1)
    writer.rename(1, "0")
    other.sync()
    assert other.shop(1).name == "0"
    writes, selects, began = 400, to_mysql.selects, time.monotonic()

    def read_until_the_last(connection):
        while connection.get("/shop/1").name != str(writes):
            assert time.monotonic() < began + 60

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read_until_the_last, node.connect()) for node in [writer, other] * 2]
        for version in range(1, writes + 1):
            time.sleep(max(0, began + version / 200 - time.monotonic()))
            writer.rename(1, str(version))
        for reader in readers:
            reader.result()
    assert to_mysql.selects - selects <= 2 * writes
    wait_until(lambda: hot_name(redis, 1) == str(writes))
