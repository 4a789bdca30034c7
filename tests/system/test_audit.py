"""The keeper's comparison of cached entries with MySQL."""

import json

import pytest

from entries import hot_entry, hot_name
from faults import FEED_POLL
from servers import wait_until


@pytest.fixture
def node(start_node):
    return start_node(shop=dict(audit_every="20ms", hot_rate="off"), local=dict(max_age="1h"), mysql=dict(max_lag="1m"))


def wait_for_checks(node, count):
    checked = node.metric("audit_checked_total")
    wait_until(lambda: node.metric("audit_checked_total") >= checked + count)


def test_wrong_entries_of_each_kind_are_repaired_and_counted(node, redis):
    node.allow_log("differed from MySQL")
    keeper = node.pause("keeper")
    redis.mset({"cache:shop:1": '{"id":1,"name":"late"}', "cache:shop:2": "", "cache:shop:999": '{"id":999}',
                "cache:shop:hot:3": hot_entry(3, "late", 600_000), "cache:shop:types": "not ours"})
    copied = node.shop(1)
    keeper.resume()
    assert copied.name == "late"
    wait_until(lambda: node.metric("audit_wrong_total") >= 4)
    wait_until(lambda: node.shop(1).source != "local")
    assert node.shop(1).name != "late"
    assert [node.shop(id).status for id in (2, 999)] == [200, 404] and hot_name(redis, 3) == node.shop(3).name
    wait_for_checks(node, 20)
    assert node.metric("audit_wrong_total") == 4 and redis.get("cache:shop:types") == "not ours"


def test_another_encoding_of_the_same_row_is_not_wrong(node, redis, sql):
    sql("UPDATE tb_shop SET x = 120 WHERE id = 1")
    sql.sync()
    reencoded = json.dumps(dict(reversed({**node.shop(1).data, "x": 120.0}.items())), indent=1)
    redis.set("cache:shop:1", reencoded)
    wait_for_checks(node, 5)
    assert node.metric("audit_wrong_total") == 0 and redis.get("cache:shop:1") == reencoded


def test_a_write_in_flight_is_not_counted_as_wrong(node, sql, to_mysql):
    node.shop(1)
    polls = to_mysql.hold(FEED_POLL)
    polls.wait()
    sql.rename(1, "new")
    # The first check may be from before the write. The second gives up on the feed, and the third waits for it.
    wait_for_checks(node, 3)
    polls.release()
    node.sync()
    assert node.shop(1).name == "new"
    wait_for_checks(node, 2)
    assert node.metric("audit_wrong_total") == 0
