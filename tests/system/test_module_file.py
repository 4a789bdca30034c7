"""Whatever happens to [local] file, or to shopcache, nginx stays up and gives no old response."""

import fcntl
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import time

import pytest

from client import TOKEN
from node import is_running, signal_all, state_of
from servers import wait_until
from module_hits import hit

pytestmark = pytest.mark.module

ABANDONED = "has been removed, replaced or damaged"


def nginx_workers(node):
    return subprocess.check_output(["pgrep", "-P", str(node.nginx.process.pid)])


def overwrite(path, at, content):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(content)


def replace_with_copy(path):
    shutil.copy(path, path.with_name("copy"))
    path.with_name("copy").rename(path)


DAMAGE = dict(removed=os.unlink, emptied=lambda path: os.truncate(path, 0),
              cut=lambda path: os.truncate(path, 1_700_000), grown=lambda path: os.truncate(path, 9 << 20),
              older=lambda path: overwrite(path, 16, struct.pack("Q", 0)),
              newer=lambda path: overwrite(path, 16, struct.pack("Q", 2)), copied=replace_with_copy,
              garbage=lambda path: overwrite(path, 0, random.Random(1).randbytes(path.stat().st_size)))


@pytest.mark.slow
def test_a_damaged_file_sends_reads_to_the_workers_until_a_reload(new_node):
    node = new_node(local=dict(max_age="1h", size="1M")).prepare()
    node.nginx.edit("shopcache/upstream.conf", "keepalive_timeout 2s", "keepalive_timeout 100ms")
    hit(node.start(), "/shop/1")
    workers = nginx_workers(node)
    for count, (name, damage) in enumerate(DAMAGE.items(), 1):
        hit(node, "/shop/1")
        damage(node.response_file)
        assert node.shop(1).data
        node.rename(1, name)
        assert node.shop(1).name == name
        node.wait_for_log(ABANDONED, count)
        wait_until(lambda: node.shop(1).detail == "local")
        node.reload()
    assert hit(node, "/shop/1") and nginx_workers(node) == workers and node.metric("restarts_total") == 0


def test_garbage_behind_a_good_start_gives_no_wrong_response(start_node):
    node = start_node(local=dict(max_age="1h", size="64K"))
    size, chance = node.response_file.stat().st_size, random.Random(2)
    for round in range(10):
        hit(node, "/shop/1")
        node.rename(1, f"name {round}")
        overwrite(node.response_file, 64, chance.randbytes(size - 64) if round % 2 else bytes(size - 64))
        assert [node.shop(1).name for _ in range(3)] == [f"name {round}"] * 3
    assert "signal" not in node.nginx.log and node.metric('reads_total{source="nginx"}') < 1000


def test_nginx_says_once_what_is_wrong_with_a_file(new_node):
    node = new_node(local=dict(file=None)).prepare()
    node.nginx.edit("shopcache/upstream.conf", "keepalive_timeout 2s", "keepalive_timeout 100ms")
    node.start()

    def is_passed_on_with(message):
        wait_until(lambda: node.shop(1).detail == "local" and message in node.nginx.log)
        assert "nginx" not in {node.shop(1).detail for _ in range(30)} and node.nginx.log.count(message) == 1

    is_passed_on_with("cannot be opened (2: No such file")
    os.mkfifo(node.response_file)
    is_passed_on_with("is not shopcache's")
    other = node.folder / "other"
    other.write_bytes(bytes(2 << 20))
    other.rename(node.response_file)
    is_passed_on_with("belongs to no running shopcache")
    with node.response_file.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        is_passed_on_with("is from another version")
    node.configure(local=dict(file=node.response_file))
    node.allow_log("was not shopcache's")
    node.reload()
    hit(node, "/shop/1")


def test_a_file_that_is_named_by_mistake_is_kept(new_node):
    node = new_node().prepare()
    node.response_file.write_text("precious")
    hit(node.start(), "/shop/1")
    kept, = node.nginx.folder.glob(node.response_file.name + ".*")
    node.wait_for_log(f"was not shopcache's, or was damaged; it is now {kept}")
    assert kept.read_text() == "precious"


def kill_master(node):
    children = node.pids("worker") + node.pids("keeper")
    node.stop(signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, children)))


def test_nginx_can_start_first_and_soon_stops_serving_for_a_killed_shopcache(new_node, clock):
    node = new_node().prepare()
    node.nginx.start()
    assert node.shop(1).refusal(503)
    hit(node.start(), "/shop/1")
    kill_master(node)
    clock.advance(0.25)
    assert node.shop(1).refusal(503)


@pytest.mark.parametrize("file, change", [("left", "write"), ("removed", "write"), ("unset", "write"),
                                          ("unset", "sync")])
def test_a_successor_acknowledges_no_change_while_nginx_may_send_a_killed_masters_responses(
        node, sql, redis, clock, file, change):
    hit(node, "/shop/1")
    killed_at = time.monotonic()
    kill_master(node)
    if file == "removed":  # as systemd does
        node.response_file.unlink()
    if file == "unset":
        node.configure(local=dict(file=None))
    node.start()
    # However long that start took, go back to when the old file was enabled for another 400 ms or so.
    # nginx has had no read since, so it still has that file open.
    clock.advance(killed_at - 0.2 - time.monotonic())
    if change == "write":
        node.rename(1, "new")
    else:
        sql.rename(1, "new")
        redis.delete("cache:shop:1")  # The keeper cannot be relied on after its steady clock has gone back.
        node.sync()
    assert node.shop(1).name == "new"
    assert file == "unset" or hit(node, "/shop/1").name == "new"


def test_a_frozen_master_soon_ends_the_responses(node, clock):
    hit(node, "/shop/1")
    signal_all([node.process.pid], signal.SIGSTOP)
    try:
        wait_until(lambda: state_of(node.process.pid) == "T")
        clock.advance(0.25)
        assert node.shop(1).detail in ("local", "redis")
    finally:
        signal_all([node.process.pid], signal.SIGCONT)
    hit(node, "/shop/1")


def test_a_stop_ends_the_responses_at_once(node, clock):
    hit(node, "/shop/1")
    stopped_at, keeper = time.monotonic(), node.pause("keeper")  # The master waits for it, and keeps the file.
    node.process.terminate()
    wait_until(lambda: not node.pids("worker"))
    clock.advance(stopped_at - 0.2 - time.monotonic())  # The last 250 ms cannot have run out.
    response = node.shop(1)
    keeper.resume()
    assert response.refusal(503)
    assert node.process.wait(20) == 0 and node.shop(1).refusal(503) and not node.response_file.exists()


def test_writes_through_both_worker_generations_of_a_reload_show(start_node):
    node = start_node(server=dict(workers=1))
    hit(node, "/shop/1")
    old = node.connect()
    old.get("/healthz")
    node.reload()
    node.rename(1, "through a new worker")
    for _ in range(3):
        node.sync()
        assert (response := node.shop(1)).name == "through a new worker" and response.detail != "nginx"
    old.send("PUT", "/shop", dict(id=1, name="through an old one"), HTTP_AUTHORIZATION=f"Bearer {TOKEN}").result()
    assert node.shop(1).name == "through an old one"
    old.close()
    assert hit(node, "/shop/1").name == "through an old one"


def test_a_file_that_cannot_be_made_is_refused_by_name(start_node, new_node):
    node, other = start_node(), new_node()
    (other.folder / "link").symlink_to(other.config)
    for path, status, message in [
            (node.response_file, 1, "another instance is using it"), (other.folder / "none/local", 1, "No such file"),
            (other.folder, 1, "not a plain file"), (other.folder / "link", 1, "not a plain file"),
            ("local", 2, "not the full path"), (f"{other.folder}/", 2, "not the full path")]:
        other.configure(local=dict(file=path))
        assert message in other.run("serve", status=status) and not other.socket.exists()
        assert path == node.response_file or message in other.run("check", "--offline", status=2 * (status == 2))
    other.configure(server=dict(listen=other.folder / "run/socket"), local=dict(file=other.folder / "run/f", size=0))
    assert re.findall(r".*\[local\] (.*)", other.run("check", "--offline")) == ["file holds nothing while size is 0"]
    node.configure(local=dict(file=node.folder / "none/local"))
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log(r"the reload is refused.*\[local\] file: cannot make .*none/local: No such file")
    hit(node, "/shop/1")
