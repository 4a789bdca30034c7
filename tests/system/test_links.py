"""A worker's connection to Redis: whom its deadline blames, and what it must not wait for."""

import contextlib
from pathlib import Path

import pytest

from client import FastCGI
from middleboxes import Firewall
from servers import wait_until


def test_a_worker_that_is_busy_before_it_writes_a_command_does_not_blame_redis(start_node, to_redis):
    node = start_node(server=dict(workers=1), redis=dict(timeout="2s"), local=dict(size=0))
    reader, *stallers = [node.connect() for _ in range(6)]
    assert [each.get("/shop/1").status for each in (reader, *stallers)] == [200] * 6
    to_redis.slow("MGET.*cache:shop:1\r", 0.1)
    # All arrive in one turn of the loop. Each cut-off request then holds the worker for half a second.
    worker = node.pause("worker")
    reader.send("GET", "/shop/1")
    for staller in stallers:
        staller.socket.sendall(FastCGI.encode("GET", "/shop/1")[:30])
    worker.resume()
    assert reader.result().source == "redis" and "Redis is down" not in node.log


@pytest.fixture
def node(new_node, to_redis):
    """It knows Redis by a name, whose lookups wait while the file `node.hold` exists."""
    node = new_node(server=dict(workers=1), redis=dict(address=f"redis.test:{to_redis.port}", timeout="1s"),
                    local=dict(size=0))
    node.hold = node.folder / "hold"
    node.allow_log("Redis is down")
    node.migrate().start(env={**node.preload("slow_lookup"), "HOLD": node.hold})
    yield node
    if node.hold.is_file():
        node.hold.unlink()


def test_a_name_lookup_that_hangs_leaves_the_worker_serving(node):
    node.hold.touch()
    pending = node.connect().send("GET", "/shop/1")
    assert node.get("/healthz").status == 200 and pending.result().source == "loaded"
    assert "its name was not looked up in time" in node.log
    node.hold.unlink()
    wait_until(lambda: node.shop(1).source == "redis")


@pytest.mark.parametrize("spoil", [Path.touch, Path.mkdir], ids=["hangs", "gives up"])
def test_a_name_lookup_with_no_response_falls_back_on_the_last_one(node, redis, to_redis, spoil):
    wait_until(lambda: node.shop(1).source == "redis")
    spoil(node.hold)
    worker_link, = (link for link in list(to_redis.links) if b"cache:shop:1\r\n" in link.last_request
                    and link.last_request.startswith(b"*2\r\n$4\r\nPTTL"))
    redis.client_kill(f"127.0.0.1:{worker_link.ends[1].getsockname()[1]}")
    wait_until(lambda: worker_link not in to_redis.links)
    wait_until(lambda: node.shop(1).source == "redis")


@pytest.fixture
def firewall(redis_server):
    with contextlib.closing(Firewall(redis_server.port)) as firewall:
        yield firewall


def test_a_connection_that_a_firewall_may_have_dropped_is_not_used(firewall, start_node, redis, clock):
    node = start_node(server=dict(workers=1), mysql=dict(connections=6, timeout="1m", max_lag="1m"), local=dict(size=0),
                      redis=dict(address=f"127.0.0.1:{firewall.port}", timeout="1m"), shop=dict(audit_every="off"))
    assert [node.shop(id).source for id in (1, 1, 2)] == ["loaded", "redis", "loaded"]

    def pass_time(seconds):
        """Then waits for each of the keeper's connections to be used, since those are never idle for long."""
        firewall.now += seconds
        clock.advance(seconds)
        firewall.requests.clear()
        wait_until(lambda: all(map(firewall.count, ["DEL.*:probe", ":token", ":cooling"])))

    pass_time(16)
    pass_time(16)
    assert node.shop(1).source == "redis"
    node.rename(2, "new")
    assert not redis.exists("cache:shop:2") and node.shop(2).name == "new"
