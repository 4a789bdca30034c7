"""Sentinel and Cluster, under load."""

import contextlib
import signal

import pytest

from servers import CLOSED_PORT, wait_until
from topologies import Cluster, Sentinels, addresses, is_primary
from traffic import BUSY, IDS, Traffic, prepare


@pytest.fixture
def sentinels(scratch):
    with contextlib.ExitStack() as stack:
        yield Sentinels(scratch, stack)


@pytest.fixture
def cluster(scratch):
    with contextlib.ExitStack() as stack:
        yield Cluster(scratch, stack)


@pytest.fixture
def under_load(sql, start_node):
    @contextlib.contextmanager
    def run(topology):
        prepare(sql)
        nodes = [start_node(redis=dict(topology.settings, timeout="500ms"), **BUSY) for _ in range(2)]
        traffic = Traffic(nodes, sql)
        for node in nodes:
            node.allow_log("Redis is away")
        with traffic.running():
            traffic.wait_for_writes(30)
            yield traffic
            for node in nodes:
                node.wait_for_health()
            traffic.wait_for_writes(30)
        traffic.assert_promises_kept()
    return run


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.slow
def test_a_failover_by_sentinels(sentinels, under_load, how):
    with under_load(sentinels):
        sentinels.sentinels[0].process.send_signal(how)
        sentinels.primary.process.send_signal(how)
        wait_until(lambda: is_primary(sentinels.replica), 60)
        sentinels.replica.client.delete("cache:shop:hot:1")
        wait_until(lambda: sentinels.replica.client.exists("cache:shop:hot:1"))


@pytest.mark.slow
def test_a_failover_that_leaves_the_old_primary_running_is_followed(sentinels, under_load):
    with under_load(sentinels) as traffic:
        sentinels.sentinels[0].client.execute_command("SENTINEL FAILOVER", "main")
        for node in traffic.nodes:
            # For a moment the nodes may use different primaries, and the audit may be the first to notice.
            node.allow_log("differed from MySQL")
            wait_until(lambda: "failed over" in node.log)


@pytest.mark.slow
def test_a_cluster_that_moves_slots_and_loses_a_primary(cluster, under_load):
    with under_load(cluster) as traffic:
        for id in IDS[::3]:
            move_keys, finish = cluster.begin_move(id)
            move_keys()
            traffic.wait_for_writes(2)
            finish()
        for node in traffic.nodes:
            node.wait_for_health()
        assert all(primary.client.keys("cache:shop:*{*}") for primary in cluster.primaries[:2])
        cluster.primaries[0].stop()
        wait_until(lambda: is_primary(cluster.replicas[0]), 60)


def test_moved_and_ask_are_followed_without_a_fault(cluster, start_node, new_node):
    node = start_node(server=dict(workers=1), local=dict(size=0), redis=cluster.settings,
                      shop=dict(layout="logical", hot_ttl="1h"))
    name = node.shop(1).name
    source = cluster.owner(cluster.command(cluster.primaries[0], "KEYSLOT", "{1}"))
    move_keys, finish = cluster.begin_move(1)
    # After a MOVED the worker goes straight to the new owner.
    for step, redirection, count in ((move_keys, "ASK", 2), (finish, "MOVED", 1)):
        step()
        assert [(answer.name, answer.source) for answer in (node.shop(1), node.shop(1))] == [(name, "redis")] * 2
        assert source.client.info("errorstats")[f"errorstat_{redirection}"] == f"count={count}"

    assert "set mode = cluster" in new_node(redis=dict(address=f"127.0.0.1:{source.port}")).run("check", status=1)


def test_a_node_that_has_left_the_cluster_is_passed_over(cluster, new_node):
    cluster.command(cluster.replicas[0], "RESET")
    new_node(redis=dict(mode="cluster", address=addresses([cluster.replicas[0], *cluster.primaries]))).run("check")


def test_check_explains_a_sentinel_that_is_misused(sentinels, new_node):
    first = f"127.0.0.1:{sentinels.sentinels[0].port}"
    assert "set mode = sentinel" in new_node(redis=dict(address=first)).run("check", status=1)
    assert "knows no primary" in new_node(redis=dict(sentinels.settings, primary_name="x")).run("check", status=1)
    new_node(redis=dict(sentinels.settings, address=f"127.0.0.1:{CLOSED_PORT}, {first}")).run("check")
