"""Whatever happens to [local] file, or to shopcache, nginx stays up and gives no old response."""

import fcntl
import grp
import os
import pwd
import random
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from client import TOKEN
from node import is_running, signal_all, state_of
from servers import wait_until
from module_hits import hit

pytestmark = pytest.mark.module

ABANDONED = "has been removed, replaced or damaged"
NGINX_HITS = 'reads_total{source="nginx"}'

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can run programs as two users")
SERVICE, WEB = pwd.getpwnam("daemon"), pwd.getpwnam("nobody")


def nginx_workers(node):
    return subprocess.check_output(["pgrep", "-P", str(node.nginx.process.pid)])


def overwrite(path, at, content):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(content)


def hits_file(node):
    return node.response_file.with_name(node.response_file.name + ".shopcache-hits")


def replace_with_copy(path):
    shutil.copy(path, path.with_name("copy"))
    path.with_name("copy").rename(path)


DAMAGE = dict(removed=os.unlink, emptied=lambda path: os.truncate(path, 0),
              cut=lambda path: os.truncate(path, 700_000), grown=lambda path: os.truncate(path, 9 << 20),
              older=lambda path: overwrite(path, 16, struct.pack("Q", 1)),
              newer=lambda path: overwrite(path, 16, struct.pack("Q", 99)), copied=replace_with_copy,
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
    assert "signal" not in node.nginx.log and node.metric(NGINX_HITS) < 1000


def test_a_file_that_goes_back_in_time_revives_no_local_copy(start_node):
    """This is why the workers keep their own generations."""
    node = start_node(local=dict(max_age="1h", size="64K"))
    hit(node, "/shop/1")
    before, keeper = node.response_file.read_bytes(), node.pause("keeper")  # or it would invalidate the id again
    node.rename(1, "new")
    overwrite(node.response_file, 64, before[64:])
    response = node.connect().get("/shop/1")
    keeper.resume()
    assert response.name == "new"


@pytest.mark.parametrize("since", ["reload", "restart"])
def test_the_file_of_earlier_workers_revives_no_local_copy(start_node, sql, since):
    """A public row's only copy is in the file, and new workers may count its generation from the start again."""
    node = start_node(local=dict(size="64K"))
    hit(node, "/shop/1")
    before = node.response_file.read_bytes()
    if since == "reload":
        node.rename(1, "new")
        old = node.pids("worker")
        node.reload()
        node.nginx.stop()  # The old workers wait for it to close its connections.
        wait_until(lambda: not any(map(is_running, old)))
    else:
        node.stop()
        sql.rename(1, "new")
        node.start().sync()
    for worker in node.connect_to_each_worker():
        overwrite(node.response_file, 64, before[64:])
        assert worker.get("/shop/1").name == "new"


def test_a_damaged_hits_file_costs_only_counts(start_node):
    node = start_node(shop=dict(hot_rate=10))
    hit(node, "/shop/1")
    workers, path = nginx_workers(node), hits_file(node)
    for name in ("garbage", "grown", "cut", "emptied", "copied", "removed"):
        DAMAGE[name](path)
        node.rename(1, name)
        assert node.shop(1).name == hit(node, "/shop/1").name == name and node.metric(NGINX_HITS) >= 0
    assert nginx_workers(node) == workers and node.metric("restarts_total") == 0
    node.nginx.stop()
    node.nginx.start()
    assert hit(node, "/shop/1").name == "removed" and not path.exists()
    node.run("reload")
    before = node.metric(NGINX_HITS)
    assert hit(node, "/shop/1") and node.metric(NGINX_HITS) == before + 1


@pytest.fixture
def two_users(new_node):
    """A node as the systemd unit runs it: in nginx's group, with a folder of its own. It is not started."""
    node = new_node(server=dict(user=SERVICE.pw_name))
    (folder := node.folder / "run/shopcache").mkdir(parents=True)
    os.chown(folder, SERVICE.pw_uid, SERVICE.pw_gid)
    for each in (folder, folder.parent, node.folder, node.nginx.folder):
        each.chmod(0o755)
    node.use_response_file(folder / "local")
    node.nginx.edit("nginx.conf", "user root;", f"user {WEB.pw_name} {grp.getgrgid(SERVICE.pw_gid).gr_name};")
    return node.prepare()


@needs_root
def test_nginxs_user_can_change_only_the_hits(two_users):
    def is_allowed(command):
        return not subprocess.run(command, shell=True, cwd=node.response_file.parent, capture_output=True,
                                  user=WEB.pw_uid, group=SERVICE.pw_gid, extra_groups=[]).returncode

    node = two_users.start()
    assert hit(node, "/shop/1") and node.metric(NGINX_HITS) == 1
    maps = Path(f"/proc/{int(nginx_workers(node))}/maps").read_text()
    assert sorted(re.findall(r" (r..s) .*/(local.*)", maps)) == [("r--s", "local"), ("rw-s", hits_file(node).name)]
    refused = ["echo >>local", "chmod g+w local", "mv local other", "rm -f local", "rm -f local.*", "touch other"]
    assert list(filter(is_allowed, refused)) == []
    assert is_allowed(f"cat local && truncate -s 0 {hits_file(node).name}")
    node.rename(1, "new")
    assert hit(node, "/shop/1").name == "new"


@needs_root
def test_nginx_uses_no_file_that_another_user_could_have_written_or_put_there(two_users):
    node, web = two_users.start(), WEB.pw_name
    folder = node.response_file.parent
    hit(node, "/shop/1")

    def refusal_after(command):
        """nginx judges a file when it opens it."""
        subprocess.run(f"chown {SERVICE.pw_name} . local && chown root .. && chmod 640 local && chmod 00755 . .. && "
                       + command, shell=True, cwd=folder, check=True)
        node.nginx.stop()
        start = len(node.nginx.log)
        node.nginx.start()
        wait_until(lambda: node.shop(1).detail == "nginx" or "passed on" in node.nginx.log[start:])
        refusal = re.search(r'passed on, because shopcache_file ".*?" (\w+ \w+ \w+)', node.nginx.log[start:])
        assert not refusal or "nginx" not in {node.shop(1).detail for _ in range(3)}
        return refusal and refusal[1]

    written, placed = "can be written", "could have been"
    cases = {"chmod g+w local": written, "chmod o+w local": written,
             "chmod g+w .": placed, "chmod 1777 .": placed, f"chown {web} .": placed, f"chown {web} local": placed,
             "chmod g+w ..": placed, f"chown {web} ..": placed, f"chown {web} . local && chmod 1777 ..": placed,
             "chmod 1777 ..": None, f"chown {web} . local": None}  # The last is one user for both programs.
    assert {command: refusal_after(command) for command in cases} == cases

    # Both the folder of a link and the folders of its target count.
    (links := node.folder / "links").mkdir(0o755)
    (links / "run").symlink_to(folder)
    node.nginx.edit("shopcache/pass.conf", str(folder), str(links / "run"))
    assert list(map(refusal_after, ["true", "chmod g+w ..", f"chmod g+w {links}"])) == [None, placed, placed]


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
    other.chmod(0o640)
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
    kept, = node.nginx.folder.glob(node.response_file.name + ".[0-9]*")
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


def test_a_start_frees_the_space_of_a_killed_masters_files_that_nginx_still_maps(node):
    hit(node, "/shop/1")
    kill_master(node)
    with node.response_file.open() as responses, hits_file(node).open() as hits:
        node.start()
        assert [os.fstat(file.fileno()).st_blocks for file in (responses, hits)] == [0, 0]
    node.rename(1, "new")
    assert hit(node, "/shop/1").name == "new" and "signal" not in node.nginx.log


def test_a_node_starts_with_no_room_for_the_file(new_node):
    node = new_node(local=dict(size="16M", max_age="1h")).prepare()
    node.start(env=node.preload("small_disk")).wait_for_log("No space left on device; nginx passes every read on")
    assert node.shop(1).data and not list(node.nginx.folder.glob(node.response_file.name + "*"))
    node.configure(local=dict(size="8M"))
    node.run("reload")
    hit(node, "/shop/1")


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
    assert node.process.wait(20) == 0 and node.shop(1).refusal(503)
    assert not node.response_file.exists() and not hits_file(node).exists()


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
    (other.folder / "open").mkdir()
    (other.folder / "open").chmod(0o1777)
    other.configure(local=dict(file=other.folder / "open/local", size="1M"))
    assert "give shopcache a folder of its own" in other.run("check", "--offline")
    node.configure(local=dict(file=node.folder / "none/local"))
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log(r"the reload is refused.*\[local\] file: cannot make .*none/local: No such file")
    hit(node, "/shop/1")
