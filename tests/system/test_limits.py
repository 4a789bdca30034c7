"""Floods, and the queues' limits from both sides."""

import itertools
import resource
import select
import signal

import pytest

from client import TOKEN
from node import BULK
from servers import wait_until

OWNER = dict(HTTP_AUTHORIZATION=f"Bearer {TOKEN}")


@pytest.fixture(autouse=True)
def many_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


@pytest.fixture
def few_connections(feed):
    """The setting that leaves a single worker one loader thread, beside its rebuild thread and the keeper."""
    return 5 if feed == "binlog" else 6


@pytest.mark.triggers
def test_check_warns_of_more_connections_than_the_file_allows(new_node):
    node = new_node(server=dict(workers=1), mysql=dict(connections=5)).prepare()
    assert "connections is 5, but the node may open 6" in node.run("check")
    node.configure(mysql=dict(connections=6))
    assert "may open" not in node.run("check")


def has_response(connection, seconds=0):
    poller = select.poll()
    poller.register(connection.socket, select.POLLIN)
    return bool(poller.poll(seconds * 1000))


@pytest.mark.slow
def test_a_flood_of_absent_ids_costs_few_queries_and_few_negative_entries(start_node, redis, to_mysql):
    node = start_node(shop=dict(null_ttl="30d", audit_every="off"))
    connections = [each for _ in range(32) for each in node.connect_to_each_worker()]
    node.shop(1)
    ids, selects = itertools.count(1000), to_mysql.selects
    for connection in connections:
        connection.send("GET", f"/shop/{next(ids)}")
    for round in range(200):
        for connection in connections:
            assert connection.result().status == 404
            connection.send("GET", f"/shop/{next(ids)}")
        assert node.shop(1).source in ("local", "redis")
    assert {connection.result().status for connection in connections} == {404}
    assert to_mysql.selects - selects <= 201 * 64 / 10
    assert 5000 <= len(redis.keys("cache:shop:????*")) <= 10_000
    assert redis.keys("lock:*") == [] and node.shop(2).status == 200


def test_1024_misses_may_wait_for_mysql_and_the_next_is_refused(start_node, to_mysql, sql, few_connections):
    node = start_node(server=dict(workers=1), mysql=dict(connections=few_connections))
    node.shop(2)
    hold = to_mysql.hold_selects()
    node.connect().send("GET", "/shop/1")
    hold.wait()
    waiting = [node.connect().send("GET", f"/shop/{id}") for id in range(100, 100 + 1025)]
    refused, = wait_until(lambda: [each for each in waiting if has_response(each)])
    response = refused.result()
    assert "too many reads" in response.refusal(503) and response.headers["Retry-After"] == "1"
    assert node.shop(2).status == 200
    hold.release()
    assert {each.result().status for each in waiting if each is not refused} == {404}
    # The rebuild thread has had no work, and the test has a connection of its own.
    assert len(sql("SELECT 1 FROM information_schema.processlist WHERE db = DATABASE()")) <= few_connections


def test_256_writes_may_wait_for_mysql_and_the_next_is_refused(start_node, to_mysql, sql, few_connections):
    node = start_node(server=dict(workers=1), mysql=dict(connections=few_connections))
    sql("UPDATE tb_shop SET sold = 0")

    def write():
        return node.connect().send("PUT", "/shop", {"id": 1, "sold": 1}, **OWNER)

    hold = to_mysql.hold("^COMMIT")
    write()
    hold.wait()
    waiting = [write() for _ in range(257)]
    refused, = wait_until(lambda: [each for each in waiting if has_response(each)])
    assert "too many writes" in refused.result().refusal(503)
    hold.release()
    assert {each.result().status for each in waiting if each is not refused} == {200}


@pytest.mark.parametrize("occupier", ["a write", "a load"])
def test_what_waits_for_a_busy_thread_is_refused_at_its_deadline(
        start_node, to_redis, clock, few_connections, occupier):
    """The only loader thread is held until all have been refused, so none was refused by being taken."""
    node = start_node(server=dict(workers=1), mysql=dict(connections=few_connections, timeout="20s"),
                      redis=dict(timeout="1m"))

    def wait_for_depth(depth):
        wait_until(lambda: sum(node.metric(f'queue_depth{{queue="{name}"}}') for name in ("jobs", "misses")) == depth)

    keeper = node.pause("keeper")
    hold = to_redis.hold("lock:shop:1\r", times=1)
    first = node.send("PUT", "/shop", {"id": 1, "sold": 1}) if occupier == "a write" else node.send("GET", "/shop/1")
    hold.wait()
    keeper.resume()
    waiting = {node.connect().send("GET", "/shop/2"): "too many reads",
               node.connect().send("GET", "/shop/of/name"): "too many reads",
               node.connect().send("PUT", "/shop", {"id": 2, "name": "late"}, **OWNER): "too many writes"}
    wait_for_depth(3)
    clock.advance(12)
    later = node.send("PUT", "/shop", {"id": 3, "sold": 1})
    wait_for_depth(4)  # The worker has looked at the time.
    assert not any(map(has_response, waiting))
    clock.advance(8)
    for pending, cause in waiting.items():
        assert has_response(pending, seconds=5) and cause in pending.result().refusal(503)
    hold.release()
    assert first.result().status == later.result().status == 200 and node.shop(2).name != "late"


def test_a_worker_takes_4096_connections_and_the_next_waits(start_node):
    node = start_node(server=dict(workers=1))
    connections = []
    for _ in range(4096):
        connections.append(node.connect())
        assert connections[-1].get("/healthz").status == 200
    late = node.connect().send("GET", "/healthz")
    node.wait_for_log("that is the limit for a worker")
    assert not has_response(late)
    connections[0].close()
    assert late.result().status == 200


def test_a_row_of_4_mib_is_served_and_a_larger_one_is_refused(sql, start_node):
    room = (4 << 20) - len('{"id":1,"text":""}')
    sql("CREATE TABLE big (id INT PRIMARY KEY, text LONGTEXT);"
        f"INSERT INTO big VALUES (1, REPEAT('a', {room})), (2, REPEAT('a', {room + 1}))")
    node = start_node(big=dict(table="big", columns="*"), local=dict(size="1M"))
    responses = [node.get("/big/1"), node.get("/big/1")]
    assert [(each.source, len(each.data["text"])) for each in responses] == [("loaded", room), ("redis", room)]
    assert "larger than 4 MiB" in node.get("/big/2").refusal(503)


def test_a_write_that_cannot_get_its_row_lock_gives_up_and_changes_nothing(start_node, sql):
    node = start_node(mysql=dict(timeout="3s"))
    with sql.connect() as other, other.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT * FROM tb_shop WHERE id = 1 FOR UPDATE")
        assert "the row is locked" in node.put(id=1, name="new").refusal(503)
    assert node.shop(1).name != "new" and node.get("/readyz").data["mysql"] == "up"


def test_more_entities_than_a_file_may_have_are_refused(new_node):
    entities = {f"e{n}": dict(table="tb_shop_type", columns="name") for n in range(1024)}
    new_node(shop=None, **entities).run("check", "--offline")
    assert "there can be 1024 entities at most" in new_node(**entities).run("check", "--offline", status=2)


@pytest.mark.slow
@pytest.mark.each_feed
def test_the_last_of_as_many_entities_as_a_file_may_have_is_served_and_followed(new_node, sql, feed):
    node = new_node(shop=None, local=dict(max_age="1h"), mysql=BULK,
                    **{f"e{n}": dict(table="tb_shop_type", columns="name") for n in range(1023)})
    node.configure(shop=dict(table="tb_shop", columns="name", writable="on", audit_every="off"))
    if feed == "triggers":  # Only shop gets triggers.
        node.run("migrate", "--no-triggers")
        new_node().prepare()
    node.start(awaits_keeper=False).wait_for_health(seconds=240)
    assert node.shop(1).source == "loaded" and node.shop(1).source != "loaded" and node.get("/e1022/4").name == "KTV"
    sql.rename(1, "new")
    wait_until(lambda: node.sync(409 if feed == "triggers" else 200, 503).status != 503, 240)
    assert node.shop(1).name == "new" and node.metric('entity_bypassed{entity="shop"}') == 0
    node.stop(signal.SIGINT)  # The keeper's pass may outlast the time that a stop allows it.
