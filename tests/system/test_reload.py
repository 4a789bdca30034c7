"""HUP, hung children and systemd. RELOADS varies the length of the first test."""

import itertools
import os
import re
import resource
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from entries import NEW_SHOP
from node import is_running
from servers import CLOSED_PORT, Database, wait_until

RELOADS = int(os.environ.get("RELOADS", 4))


def limit_memory(node, size):
    if re.search("lib[at]san", Path(f"/proc/{node.process.pid}/maps").read_text()):
        pytest.skip("a sanitizer cannot run under a limit on its address space")
    resource.prlimit(node.process.pid, resource.RLIMIT_AS, (size, size))


@pytest.mark.slow
def test_reloads_under_load_lose_no_request_and_repeat_no_insert(node, sql):
    is_over = threading.Event()

    def repeat(step):
        for n in itertools.count():
            if is_over.wait(0.002):
                return n
            step(n)

    def update(n):
        node.rename(1, str(n))
        assert node.shop(1).name == str(n)

    def insert(n):
        assert node.request("POST", "/shop", {**NEW_SHOP, "sold": n}).data > 60

    with ThreadPoolExecutor() as pool:
        tasks = [pool.submit(repeat, step) for step in (insert, update, lambda n: node.shop(1 + n % 60).data)]
        try:
            for _ in range(RELOADS):
                node.reload()
                assert len(node.pids("worker")) <= 4
        finally:
            is_over.set()
        inserts, *others = (task.result() for task in tasks)
    assert min(inserts, *others) > RELOADS
    assert sql("SELECT COUNT(*), COUNT(DISTINCT sold) FROM tb_shop WHERE id > 60") == ((inserts, inserts),)
    assert node.metric("restarts_total") == 0 and node.metric("writes_total") == inserts + others[0]
    wait_until(lambda: len(node.pids("worker")) == 2)
    shared = [line for line in Path(f"/proc/{node.pids('worker')[0]}/maps").read_text().splitlines() if "rw-s" in line]
    sizes = [int(end, 16) - int(start, 16) for start, end in (line.split()[0].split("-") for line in shared)]
    assert sizes.count(64 << 20) == 1


def test_a_reload_applies_the_new_file_and_lets_old_requests_finish(start_node, to_mysql):
    node = start_node(shop=dict(columns="name"))
    hold = to_mysql.hold("^SELECT `id`, `id`, `name` FROM")
    pending = node.send("GET", "/shop/1")
    hold.wait()
    node.configure(server=dict(workers=1), shop=dict(columns="name, area"),
                   type=dict(table="tb_shop_type", columns="*"))
    node.reload()
    hold.release()
    assert pending.result().data.keys() == {"id", "name"}
    wait_until(lambda: len(node.pids("worker")) == 1)
    node.wait_for_health()
    assert "area" in node.shop(1).data and node.get("/type/4").name == "KTV"


@pytest.mark.parametrize("change, cause", [
    (dict(shop=dict(ttl="soon")), 'ttl: "soon" is not a duration'),
    (dict(server=dict(listen="127.0.0.1:1")), "only with a restart"),
    (dict(shop=dict(table="absent")), "doesn't exist"),
    (dict(shop=dict(columns="adress")), 'no column "adress"'),
    (dict(shop=dict(layout="logical")), "Set layout = split"),
    (dict(mysql=dict(password="wrong")), "Access denied"),
    (dict(redis=dict(address=f"127.0.0.1:{CLOSED_PORT}")), "Connection refused")])
def test_a_bad_file_changes_nothing_and_says_why(node, change, cause):
    workers, shop = node.pids("worker"), node.shop(1).data
    node.configure(**change)
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is refused, and nothing has changed: .*" + cause)
    assert node.pids("worker") == workers and node.shop(1).data == shop


def test_a_redis_user_who_cannot_write_is_refused(node, redis):
    redis.execute_command(*"ACL SETUSER reader on >p ~* +@read +info +ping".split())
    node.configure(redis=dict(user="reader", password="p"))
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is refused.*NOPERM")
    assert node.get("/readyz").data["redis"] == "up"


def test_a_local_cache_too_large_for_the_machine_is_refused(node):
    limit_memory(node, 8 << 30)
    node.configure(local=dict(size="64G"))
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is refused.*size: Cannot allocate")
    assert node.shop(1).status == 200


@pytest.mark.slow
def test_a_reload_whose_workers_never_become_ready_is_undone_and_the_next_one_works(node, sql):
    workers = node.pids("worker")
    limit_memory(node, 4 << 30)
    node.allow_log("was killed by signal 6", "out of memory", "reload shopcache to make it again")
    node.configure(mysql=dict(connections=4096))  # The stacks of that many threads do not fit.
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is undone, because the new workers did not become ready")
    wait_until(lambda: node.pids("worker") == workers)
    node.shop(1)
    sql.rename(1, "the old file has a keeper again")
    wait_until(lambda: node.shop(1).name == "the old file has a keeper again")
    node.kill("worker")
    assert node.shop(1).status == 200

    node.configure(mysql=dict(connections=None), type=dict(table="tb_shop_type", columns="*"))
    node.reload()
    wait_until(lambda: node.get("/type/4").status == 200)


@pytest.mark.slow
def test_a_trial_that_hangs_gives_way_to_the_next_hup(start_node, to_mysql):
    node = start_node(mysql=dict(timeout="1m"))
    hold = to_mysql.hold_selects(times=1)
    node.process.send_signal(signal.SIGHUP)
    hold.wait()
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is refused.*did not come to an end")
    node.wait_for_log("info: reloaded")


def test_rows_of_the_old_database_are_not_served_after_a_move_to_another(node, mysql_server):
    other = Database(mysql_server)
    other.rename(1, "other")
    node.shop(1)
    node.configure(mysql=dict(database=other.name))
    node.migrate().reload()
    wait_until(lambda: node.shop(1).name == "other")


def test_a_reload_goes_ahead_while_a_backend_is_away_already(node, to_redis):
    node.allow_log("Redis is away")
    to_redis.refuse()
    node.wait_for_health(redis="away")
    node.reload()
    assert node.shop(1).status == 200


def test_a_retired_worker_has_nginx_close_a_connection_that_is_in_use(new_node):
    node = new_node(server=dict(workers=1)).migrate()
    node.nginx.edit("shopcache/upstream.conf", "keepalive_timeout 2s", "keepalive_timeout 1h")
    node.nginx.edit("shopcache/upstream.conf", "keepalive_requests 1000", "keepalive_requests 1000000")
    node.start().shop(1)
    worker, = node.pids("worker")
    # Behind the master's back, so that no deadline ends the worker.
    os.kill(worker, signal.SIGUSR1)
    wait_until(lambda: node.request("POST", "/shop", NEW_SHOP).data and not is_running(worker))
    node.wait_for_log("exited with status 0")
    assert node.nginx.log == ""


@pytest.mark.slow
def test_a_retired_worker_closes_a_connection_that_its_peer_keeps(node):
    kept, workers = node.connect(), node.pids("worker")
    kept.get("/healthz")
    node.reload()
    assert [kept.get("/shop/1").status for _ in range(3)] == [200] * 3
    wait_until(lambda: not any(map(is_running, workers)))


@pytest.mark.slow
def test_children_that_hang_are_replaced(node):
    victims = node.pids("worker") + node.pids("keeper")
    for role in ("worker", "keeper"):
        node.pause(role)
    node.wait_for_log("hangs; killing it")
    node.wait_for_log("killed by signal 9", 3)
    assert not any(map(is_running, victims)) and node.shop(1).status == 200


@pytest.mark.slow
def test_term_gives_up_on_a_request_at_its_deadline(start_node, to_mysql):
    node = start_node(mysql=dict(timeout="1m"))
    node.allow_log("did not finish in time")
    hold = to_mysql.hold_selects()
    node.connect().send("GET", "/shop/1")
    hold.wait()
    assert node.stop() == 0 and "did not finish in time" in node.log and not node.socket.exists()


def test_systemd_is_told_when_the_node_is_ready_and_when_it_stops(new_node):
    node = new_node().migrate()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(path := str(node.folder / "notify"))
        manager.settimeout(20)
        node.start(env={**os.environ, "NOTIFY_SOCKET": path})
        assert manager.recv(100) == b"READY=1"
        node.stop()
        assert manager.recv(100) == b"STOPPING=1"
