"""Reads of ids that no cache has: a fill beside an earlier release's, and misses beside php-fpm + MySQL."""

import itertools
import statistics

import peers
from client import Pending
from scene import Scene
from servers import wait_until
from throughput import MODULE, SHOPS, WORKERS
from wrk import check_shops, read_each, round_off, take_turns

FILL_ROUNDS, MISSES_A_TURN = 5, 10_000
BASELINE, PEER = "the baseline", "php-fpm + MySQL"

PHP = """<?php
$db = new PDO('mysql:host=127.0.0.1;port=%d;dbname=%s;charset=utf8mb4', 'root', '', [PDO::ATTR_PERSISTENT => true]);
$shop = $db->query('SELECT id, name, type_id typeId, images, area, address, x, y, avg_price avgPrice, sold, comments, '
    . 'score, open_hours openHours, create_time createTime, update_time updateTime FROM tb_shop WHERE id = '
    . (int) basename($_SERVER['DOCUMENT_URI']))->fetch(PDO::FETCH_ASSOC);
$shop['createTime'][10] = 'T';
$shop['updateTime'][10] = 'T';
$body = json_encode(['success' => true, 'data' => $shop], JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE);
header('Content-Type: application/json');
header('Content-Length: ' . strlen($body));
echo $body;
"""


def ratio(tops, bottoms):
    """The median of each round's, with the quartiles."""
    low, median, high = statistics.quantiles([a / b for a, b in zip(tops, bottoms)], method="inclusive")
    return f"{median:.2f} ({low:.2f} to {high:.2f})"


def fill(stack):
    """Each contender has its own database and Redis. Each turn has a new node, and starts with that Redis empty."""
    programs = {WORKERS: None, MODULE: None, **({BASELINE: stack.options.baseline} if stack.options.baseline else {})}
    scenes, selects = {name: Scene(stack) for name in programs}, {}
    for scene in scenes.values():
        scene.sql.add_shops(SHOPS)

    def turn(name):
        scenes[name].redis.flushall()
        with stack.scope():
            node = scenes[name].serve(programs[name], module=name == MODULE)
            seconds = read_each(node.port, 1, SHOPS)
            selects[name] = node.metric("loads_total")
            check_shops(scenes[name].sql, node.port, (1, 59, 4321, SHOPS))
            assert scenes[name].redis.dbsize() >= SHOPS
            return seconds

    times = take_turns(programs, min(stack.options.runs, FILL_ROUNDS), turn)
    print(f"\n| Filling {SHOPS:,} cold ids | Seconds | SELECTs in the last turn |\n|---|--:|--:|")
    for name, each in times.items():
        print(f"| {name} | {statistics.median(each):.2f} | {selects[name]:,.0f} |")
    print()
    for name in (WORKERS, MODULE) if BASELINE in times else ():
        print(f"The time of {name} / {BASELINE}: {ratio(times[name], times[BASELINE])}")


def shops_for(options):
    """Each of the three contenders in `misses` takes new ids in each round."""
    return 3 * (options.runs + 1) * MISSES_A_TURN


def misses(stack):
    nodes = {MODULE: stack.node(module=True).start(), WORKERS: stack.node().start()}
    ports = {PEER: peers.php(stack, PHP % (stack.mysql.port, stack.sql.name)),
             **{name: node.port for name, node in nodes.items()}}
    firsts = itertools.count(1, MISSES_A_TURN)

    def loaded(name):
        return nodes[name].metric('reads_total{source="loaded"}')

    def turn(name):
        first, before = next(firsts), name in nodes and loaded(name)
        last = first + MISSES_A_TURN - 1
        seconds = read_each(ports[name], first, last)
        # wrk repeats the last id until it has enough responses, so a few loads may still be running.
        wait_until(lambda: name == PEER or loaded(name) - before >= MISSES_A_TURN, 1)
        check_shops(stack.sql, ports[name], (first, last))
        assert Pending(ports[PEER], "GET", f"/shop/{last}").result().json == nodes[WORKERS].shop(last).json
        return MISSES_A_TURN / seconds

    rates = take_turns(ports, stack.options.runs, turn)
    print(f"\n| Every read a miss | Requests/s | Times {PEER} |\n|---|--:|--:|")
    for name, each in rates.items():
        print(f"| {name} | {round_off(statistics.median(each))} | {ratio(each, rates[PEER]) * (name != PEER)} |")
    print()
