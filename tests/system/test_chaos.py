"""Readers and writers on two nodes, while everything fails in turn.

Each kind of fault in faults.py comes once for each feed, spread over three runs. With CHAOS_SECONDS,
one run for each feed has them all, again and again for that long. CHAOS_SEED varies them.
"""

import itertools
import json
import os
from time import monotonic as now

import pytest

from chaos import DECKS, mysql_server, start_chaos  # noqa: F401
from history import REFUSED, Fault, Read, Write, body_of, violations
from readers import Reader, Series, reads_of
from servers import wait_until

SECONDS = float(os.environ.get("CHAOS_SECONDS", 0))


@pytest.mark.slow
@pytest.mark.each_feed
@pytest.mark.parametrize("decks", [DECKS] if SECONDS else DECKS.split())
def test_the_guarantees_hold_through_chaos(start_chaos, decks):  # noqa: F811
    chaos, deadline = start_chaos(decks), now() + SECONDS
    while not chaos.played or now() < deadline:
        with chaos.traffic.running():
            chaos.play(decks)
        # Each refusal has to fall in an outage. How much of the run those take depends on how fast MySQL restarts.
        chaos.traffic.assert_guarantees_kept(refused_share=0.5)
    print(f"\n{chaos}")


def test_the_checker_catches_each_kind_of_violation():
    writes = [Write(1, 1, 0, 1, 2, True), Write(1, 2, None, 10, 11, False)]

    def check(version, node, began, *faults, is_stale=False):
        return "".join(violations(writes, [Read(1, version, node, began, began + 0.1, is_stale)], faults, 1, 3))

    assert check(0, 1, 2.5) == check(1, 0, 13.5) == check(2, 1, 10.5) == ""
    assert "its own node's write" in check(0, 0, 2.5)
    assert "another node's write" in check(0, 1, 3.5)
    assert "a committed change" in "".join(violations(writes, [Read(1, 1, 1, 13.5, 14, False)], [], 0.3, 3))
    assert "false absence" in check(None, 0, 5)
    assert "nobody had written" in check(2, 0, 5)

    mysql, redis = Fault("MySQL", 12, 20), Fault("Redis", 12, 20)
    assert check(1, 1, 13.5, mysql) == check(REFUSED, 1, 22, mysql) == check(1, 1, 15, mysql, is_stale=True) == ""
    assert "version 1" in check(0, 1, 15, mysql, is_stale=True)
    early = Fault("MySQL", 2.1, 5)
    assert check(0, 1, 3.5, early, is_stale=True) == "" and "another node's write" in check(0, 1, 3.5, early)
    assert "its own node's write" in check(0, 0, 3.5, early, is_stale=True)
    assert "max_lag" in check(1, 1, 14.5, mysql) and "version 2" in check(1, 1, 15, redis)
    assert "refused while" in check(REFUSED, 1, 23, mysql) and "refused while" in check(REFUSED, 1, 15, redis)
    assert "marked stale" in check(2, 1, 15, redis, is_stale=True)
    keeper = Fault("keeper", 12, 20)
    assert check(2, 1, 14.95, keeper, is_stale=True) == ""
    assert "marked stale" in check(2, 1, 15.1, keeper, is_stale=True)

    lost = Fault("triggers", 0.9, 0.9)
    assert check(0, 1, 3.5, lost) == "" and "its own node's write" in check(0, 0, 2.5, lost)
    assert "version 1" in check(0, 1, 5.5, lost)
    assert "another node's write" in "".join(violations(writes, [Read(1, 0, 1, 2.5, 2.6, False)], [lost], 0.3, 3))

    restore = Fault("restore", 10, 11)
    assert check(None, 1, 12, restore) == check(0, 1, 3.5, Fault("Redis", 2.1, 3)) == ""
    assert "false absence" in check(None, 1, 14, restore)
    earlier = Fault("restore", 0, 0.9)
    assert check(None, 0, 0.5, earlier) == check(None, 1, 2.5, earlier) == ""
    assert "false absence" in check(None, 0, 2.5, earlier)
    assert "its own node's write" in check(0, 0, 2.5, earlier)
    assert check(1, 1, 13.9, restore) == "" and "max_lag" in check(1, 1, 14.1, restore)


def test_the_checker_judges_each_part_of_the_first_and_last_response_of_a_series():
    """Version 3 moves shop 1 from list 102 to list 103."""
    writes = [Write(1, 3, 0, 1, 2, True), Write(1, 4, 1, 2.1, 2.2, True)]

    def row(id, version):
        return dict(body_of(id, version), createTime="", updateTime="")

    def check(path, data, first, last, node=0, **more):
        body = json.dumps(dict(success=True, data=data, **more))
        series = Series(node, path, 200, False, 9, 0, (first, first), (last, last), body)
        return "".join(violations(writes, reads_of(series), [], 1, 3))

    others = [row(id, 0) for id in (2, 8, 14, 20)]
    left = [row(id, 0) for id in (7, 13, 19)]
    assert check("/shops/103", others, 0.5, 1.9) == check("/shops/103", [row(1, 3), *others], 1.5, 2.4) == ""
    assert "false absence" in check("/shops/103", others, 1.5, 2.4)
    assert "nobody had written" in check("/shops/103", [row(1, 3), *others], 0.9, 1.5)
    assert "its own node's write" in check("/shops/102", [row(1, 0), *left], 1.5, 2.4)
    assert check("/shops/102", [row(1, 0), *left], 1.5, 2.4, node=1) == ""

    pair = sorted([*others, *(row(id, 0) for id in (5, 11, 17, 23))], key=lambda each: each["id"])
    assert check("/shop-pairs/103,106", pair, 0.5, 1.9, total=8) == ""
    assert "false absence" in check("/shop-pairs/103,106", pair, 1.5, 2.4, total=8)
    assert "false absence" in check("/shop-pairs/103,106", others, 0.5, 1.9, total=4)
    with pytest.raises(AssertionError):
        check("/shop-pairs/103,106", pair, 0.5, 1.9, total=9)

    compound = dict(row(2, 0), fed=row(2, 0), shops=others)
    assert check("/shop/2?include=fed,shops", compound, 0, 1) == ""
    assert "false absence" in check("/shop/2?include=fed,shops", compound, 2, 3)
    assert "false absence" in check("/shop/2?include=fed,shops", dict(compound, fed=None), 0, 1)
    for data in ([row(1, 0), *others], others[::-1], *([dict(row(2, 0), **{name: 9})] for name in ("name", "x", "z"))):
        with pytest.raises(AssertionError):
            check("/shops/103", data, 0, 1)


def test_the_reader_counts_every_response_and_prints_every_change(start_node):
    node = start_node(local=dict(max_age="1h"))
    reader = Reader(node, 0, 1, 50, 1, ["/shop/1"])

    def count():
        return sum(node.metric(f'reads_total{{source="{each}"}}') for each in ("nginx", "local", "redis", "loaded"))

    for name in ("a", "b", "a"):
        node.rename(1, name)
        before = count()
        wait_until(lambda: count() > before + 1100)
    reader.stop()
    series = list(reader.series())
    names = [json.loads(each.body)["data"]["name"] for each in series]
    assert [name for name, _ in itertools.groupby(names)][-3:] == ["a", "b", "a"]
    assert sum(each.count for each in series) == count() > 10 * len(series)
    assert sum(each.from_nginx for each in series) == node.metric('reads_total{source="nginx"}')
