"""Reloads, hung children and systemd. RELOADS varies the length of the first test."""

import copy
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

from client import TOKEN
from entries import NEW_SHOP, expire_heartbeats
from node import is_running, shopcache, state_of
from servers import CLOSED_PORT, Database, wait_until
from module_hits import hit

RELOADS = int(os.environ.get("RELOADS", 4))


def limit_memory(node, size):
    if re.search("lib[at]san", Path(f"/proc/{node.process.pid}/maps").read_text()):
        pytest.skip("a sanitizer cannot run under a limit on its address space")
    resource.prlimit(node.process.pid, resource.RLIMIT_AS, (size, size))


def reload_at_once(node, clock):
    """Skips the 5 s in which the old workers wait for their peers to close idle connections."""
    old = node.pids("worker")
    node.reload()
    clock.advance(5)
    wait_until(lambda: not any(map(is_running, old)))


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
    node.prepare().reload()
    hold.release()
    assert pending.result().data.keys() == {"id", "name"}
    wait_until(lambda: len(node.pids("worker")) == 1)
    node.wait_for_health()
    assert "area" in node.shop(1).data and node.get("/type/4").name == "KTV"


def test_a_bad_file_changes_nothing_and_says_why(node):
    workers, shop, good = node.pids("worker"), node.shop(1).data, copy.deepcopy(node.sections)
    for change, cause in [(dict(shop=dict(ttl="soon")), 'ttl: "soon" is not a duration'),
                          (dict(server=dict(socket_mode="0600")), "only with a restart"),
                          (dict(shop=dict(table="absent")), "doesn't exist"),
                          (dict(shop=dict(columns="adress")), 'no column "adress"'),
                          (dict(shop=dict(layout="logical")), "Set layout = split"),
                          (dict(mysql=dict(password="wrong")), "Access denied"),
                          (dict(mysql=dict(address=f"127.0.0.1:{CLOSED_PORT}")), "Can't connect"),
                          (dict(redis=dict(address=f"127.0.0.1:{CLOSED_PORT}")), "Connection refused")]:
        node.configure(**change)
        assert cause in node.run("reload", status=1)
        node.wait_for_log("the reload is refused, and nothing has changed: .*" + cause)
        assert node.pids("worker") == workers and node.shop(1).data == shop
        assert node.get("/readyz").data["reload"] == "refused" and cause.encode() not in node.get("/readyz").body
        assert cause in node.get("/readyz", {"Authorization": f"Bearer {TOKEN}"}).data["reloadError"]
        node.sections = copy.deepcopy(good)
        node.configure()
        assert node.metric("reload_failed") == 1 and cause in node.run("status")
    assert node.run("reload") == "reloaded\n"
    assert node.metric("reload_failed") == 0 and "reload" not in node.get("/readyz").data


def test_a_hup_that_is_refused_shows_too_and_a_new_address_takes_a_restart(node):
    node.configure(server=dict(listen=f"127.0.0.1:{CLOSED_PORT}"))
    assert "restart the node" in node.run("reload", status=1) and node.metric("reload_failed") == 0
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is refused.*only with a restart")
    wait_until(lambda: node.metric("reload_failed") == 1)


def test_the_command_refuses_a_file_that_is_not_the_nodes(node):
    (other := node.folder / "copy.conf").write_text(node.config.read_text() + "readers = token\n")
    (link := node.folder / "link.conf").symlink_to(node.config)
    result = shopcache("reload", "-c", other)
    assert result.returncode == 1 and f"runs on {node.config}" in result.stderr
    assert shopcache("reload", "-c", link).returncode == 0


def test_a_relation_that_an_alter_has_broken_does_not_refuse_a_reload(start_node, sql):
    node = start_node(kind=dict(table="tb_shop_type", columns="sort", relations="shop(sort)"))
    node.allow_log('has no column "sort"')
    sql("ALTER TABLE tb_shop_type DROP sort")
    node.configure(shop=dict(readers="token"))
    node.run("reload")
    node.configure(kind=dict(relations="other: shop(sort)"))
    assert 'needs the column "sort"' in node.run("reload", status=1)
    node.wait_for_log("the reload is refused")


def test_once_the_command_returns_no_request_meets_the_old_settings(node):
    kept = node.pids("worker")
    assert {node.shop(1).status for _ in range(10)} == {200}
    node.configure(shop=dict(readers="token"))
    node.run("reload")
    assert not any(map(is_running, kept)) and {node.shop(1).status for _ in range(10)} == {401}


@pytest.mark.parametrize("columns", ["*", "name"])
def test_a_locked_table_does_not_keep_other_rows_public(start_node, sql, columns):
    node = start_node(kind=dict(table="tb_shop_type", columns="*"))
    node.configure(shop=dict(readers="token"), kind=dict(columns=columns))
    node.allow_log("kind is read from MySQL", "Lock wait timeout")
    with sql.connect() as other:
        other.cursor().execute("LOCK TABLES tb_shop_type WRITE")
        node.run("reload")
        assert node.shop(1).refusal(401)


def test_a_problem_that_the_running_file_has_too_does_not_refuse_a_reload(start_node, sql, to_mysql, to_redis):
    node = start_node(kind=dict(table="tb_shop_type", columns="*"))
    node.allow_log("kind", "tb_shop_type", "is down", "is read from MySQL")
    sql("DROP TABLE tb_shop_type")
    node.configure(shop=dict(readers="token"))
    node.run("reload")
    assert node.shop(1).refusal(401)
    # With the keeper stopped, the node does not know yet that its servers are down.
    keeper = node.pause("keeper")
    to_mysql.refuse()
    to_redis.refuse()
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("info: reloaded", 2)
    keeper.resume()


@pytest.mark.module
@pytest.mark.parametrize("size, has_file", [("8M", True), ("16M", False)])
def test_no_room_for_a_second_file_does_not_refuse_a_reload(new_node, size, has_file):
    node = new_node(local=dict(size="8M", max_age="1h"), kind=dict(table="tb_shop_type", columns="*")).prepare()
    hit(node.start(env=node.preload("small_disk")), "/shop/1")
    node.configure(local=dict(size=size), shop=dict(readers="token"))
    node.allow_log(*["No space left on device; nginx passes every read on"] * (not has_file))
    node.run("reload")
    assert node.shop(1).refusal(401) and node.metric("restarts_total") == 0
    assert hit(node, "/kind/1") if has_file else node.get("/kind/1").data and not node.response_file.exists()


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


def test_a_reload_whose_workers_never_become_ready_is_undone_and_the_next_one_works(start_node, sql, clock):
    node = start_node(local=dict(max_age="1h"))
    workers, keeper = node.pids("worker"), node.pids("keeper")
    limit_memory(node, 4 << 30)
    node.allow_log("out of memory", "reload shopcache to make it again", "max_lag")
    node.configure(mysql=dict(connections=4096))  # The stacks of that many threads do not fit.
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("was killed by signal 6")
    clock.advance(10)
    node.wait_for_log("the reload is undone, because the new workers did not become ready")
    wait_until(lambda: (node.pids("worker"), node.pids("keeper")) == (workers, keeper))
    assert node.metric("reload_failed") == 1
    node.shop(1)
    sql.rename(1, "the old file still has a keeper")
    node.sync()
    assert node.shop(1).name == "the old file still has a keeper"
    node.kill("worker")
    assert node.shop(1).status == 200

    node.configure(mysql=dict(connections=None), type=dict(table="tb_shop_type", columns="*"))
    reload_at_once(node.prepare(), clock)
    assert node.get("/type/4").status == 200


def test_a_trial_that_hangs_gives_way_to_the_next_hup(node, to_mysql, clock):
    node.configure(shop=dict(columns="name"))
    hold = to_mysql.hold_selects(times=1)
    node.process.send_signal(signal.SIGHUP)
    hold.wait()
    wait_until(lambda: state_of(node.process.pid) == "S")  # The master has set the trial's deadline.
    clock.advance(10)
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is refused.*did not come to an end")
    node.wait_for_log("info: reloaded")


def test_rows_of_the_old_database_are_not_served_after_a_move_to_another(start_node, mysql_server, redis, clock):
    node, other = start_node(local=dict(max_age="1h"), shop=dict(audit_every="off")), Database(mysql_server)
    other.rename(1, "other")
    node.shop(1)
    node.configure(mysql=dict(database=other.name))
    reload_at_once(node.migrate(), clock)
    assert node.shop(1).name == "other"

    wait_until(lambda: len(node.pids("keeper")) == 1)
    expire_heartbeats(redis)
    node.wait_for_health()
    assert node.shop(1).name == "other"


def test_a_reload_goes_ahead_while_a_backend_is_down_already(node, to_redis):
    node.allow_log("Redis is down")
    to_redis.refuse()
    node.wait_for_health(redis="away")
    node.reload()
    assert node.shop(1).status == 200


def test_a_retired_worker_has_nginx_close_a_connection_that_is_in_use(new_node):
    node = new_node(server=dict(workers=1)).prepare()
    node.nginx.edit("shopcache/upstream.conf", "keepalive_timeout 2s", "keepalive_timeout 1h")
    node.nginx.edit("shopcache/upstream.conf", "keepalive_requests 1000", "keepalive_requests 1000000")
    node.start().shop(1)
    worker, = node.pids("worker")
    # Behind the master's back, so that no deadline ends the worker.
    os.kill(worker, signal.SIGUSR1)
    wait_until(lambda: node.request("POST", "/shop", NEW_SHOP).data and not is_running(worker))
    node.wait_for_log("exited with status 0")
    assert node.nginx.log == ""


def test_a_retired_worker_closes_a_connection_that_its_peer_keeps(node, clock):
    kept, workers = node.connect(), node.pids("worker")
    kept.get("/healthz")
    node.reload()
    assert [kept.get("/shop/1").status for _ in range(3)] == [200] * 3
    clock.advance(5)
    wait_until(lambda: not any(map(is_running, workers)))


def test_children_that_hang_are_replaced(node, clock):
    victims = node.pids("worker") + node.pids("keeper")
    for role in ("worker", "keeper"):
        node.pause(role)
    # The master counts half a second of silence at most in each of its ticks.
    wait_until(lambda: clock.advance(0.5) or not any(map(is_running, victims)), seconds=10)
    node.wait_for_log("hangs; killing it")
    node.wait_for_log("killed by signal 9", 3)
    assert node.shop(1).status == 200


def test_term_gives_up_on_a_request_at_its_deadline(node, to_mysql, clock):
    hold = to_mysql.hold_selects()
    node.connect().send("GET", "/shop/1")
    hold.wait()
    node.process.terminate()
    wait_until(lambda: len(node.pids("worker")) == 1)
    clock.advance(10)
    assert node.process.wait(5) == 0 and not node.socket.exists()
    node.wait_for_log("did not finish in time")


def test_systemd_is_told_when_the_node_is_ready_and_when_it_stops(new_node):
    node = new_node().prepare()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(path := str(node.folder / "notify"))
        manager.settimeout(20)
        node.start(env={**os.environ, "NOTIFY_SOCKET": path})
        assert manager.recv(100) == b"READY=1"
        node.stop()
        assert manager.recv(100) == b"STOPPING=1"
