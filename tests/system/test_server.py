"""The master, its children, and FastCGI connections."""

import os
import pwd
import re
import signal
import stat
import time
from pathlib import Path

import pytest

from client import FastCGI
from node import is_running, signal_all
from servers import USES_MODULE, free_port, wait_until

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")


@pytest.mark.parametrize("role, count", [("worker", 2), ("keeper", 1)])
def test_a_child_that_dies_is_replaced(node, role, count):
    victims = node.pids(role)
    signal_all(victims, signal.SIGKILL)
    node.wait_for_log("was killed by signal 9", count)
    wait_until(lambda: len(set(node.pids(role)) - set(victims)) == count)
    assert node.shop(1).status == 200 and node.metric("restarts_total") == count


def test_a_child_that_keeps_dying_is_replaced_ever_more_slowly(start_node):
    node = start_node(server=dict(workers=1))
    for _ in range(5):
        killed_at = time.monotonic()
        node.kill("worker")
    assert time.monotonic() - killed_at >= 0.39


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGQUIT, signal.SIGINT])
def test_stopping_leaves_no_process_or_socket(node, how):
    children = node.pids("worker") + node.pids("keeper")
    node.shop(1)
    assert node.stop(how) == 0
    assert not any(map(is_running, children)) and not node.socket.exists()
    assert "shopcache is not answering" in node.shop(1).refusal(503)


def test_the_rebuild_thread_does_not_end_while_its_worker_cleans_up_the_libraries(new_node):
    node = new_node(server=dict(workers=1)).prepare()
    node.allow_log("threads ending at exit")
    node.start(env=node.preload("slow_thread_end")).stop()
    assert re.findall(r"threads ending at exit: (\d)", node.log) == ["0"] * 3


def test_term_finishes_the_requests_in_hand(node, redis, to_mysql):
    hold = to_mysql.hold_selects()
    pending = node.send("GET", "/shop/1")
    hold.wait()
    node.process.terminate()
    wait_until(lambda: len(node.pids("worker")) == 1)
    hold.release()
    assert pending.result().data["id"] == 1
    assert node.process.wait(20) == 0 and redis.keys("lock:*") == []


def test_children_do_not_outlive_a_killed_master_and_its_socket_is_reused(node):
    children = node.pids("worker") + node.pids("keeper")
    node.stop(signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, children)))
    assert node.start().shop(1).status == 200


def test_a_second_instance_is_refused(node):
    assert "already listening" in node.run("serve", status=1)
    assert node.shop(1).status == 200


def test_a_file_at_the_sockets_path_is_left_alone(new_node):
    node = new_node()
    node.socket.write_text("precious")
    assert "not a socket" in node.run("serve", status=1)
    assert node.socket.read_text() == "precious"


@as_root
def test_privileges_are_dropped(new_node):
    node = new_node(server=dict(user="nobody", socket_mode="0600"))
    node.socket = node.folder / "run/socket"
    node.configure(server=dict(listen=node.socket), local=dict(file=node.folder / "run/local"))
    node.migrate().start()
    nobody = pwd.getpwnam("nobody").pw_uid
    for pid in [node.process.pid, *node.pids("worker"), *node.pids("keeper")]:
        status = Path(f"/proc/{pid}/status").read_text()
        assert re.search(r"Uid:(.*)", status)[1].split() == [str(nobody)] * 4
        assert "0" not in re.search(r"Groups:(.*)", status)[1].split()
    assert (node.socket.stat().st_uid, stat.S_IMODE(node.socket.stat().st_mode)) == (nobody, 0o600)
    file = (node.folder / "run/local").stat()
    assert (file.st_uid, file.st_gid, stat.S_IMODE(file.st_mode)) == (nobody, node.socket.stat().st_gid, 0o640)
    assert node.connect().get("/shop/1").status == 200
    assert node.stop(signal.SIGINT) == 0 and not list(node.socket.parent.iterdir())


@as_root
def test_root_has_to_name_a_user(new_node):
    assert "set user" in new_node(server=dict(user=None)).run("serve", status=2)


@pytest.mark.parametrize("keep", ["on", "off"])
def test_it_works_over_tcp_behind_stock_fastcgi_params(new_node, keep):
    port = free_port()
    node = new_node(server=dict(listen=f"127.0.0.1:{port}"))
    (node.nginx.folder / "shopcache/pass.conf").write_text(
        f"include /etc/nginx/fastcgi_params; fastcgi_pass 127.0.0.1:{port}; fastcgi_keep_conn {keep};")
    node.migrate().start().rename(1, "new")
    assert [node.shop(1).name for _ in range(3)] == ["new"] * 3


def test_one_worker_serves_many_keep_alive_connections(start_node):
    node = start_node(server=dict(workers=1))
    connections = [node.connect() for _ in range(300)]
    for _ in range(2):
        for number, connection in enumerate(connections):
            connection.send("GET", f"/shop/{number % 60 + 1}")
        assert [each.result().data["id"] for each in connections] == [*range(1, 61)] * 5


def test_peers_that_leave_stall_or_babble_do_no_harm(start_node, to_mysql):
    node = start_node(server=dict(workers=1))
    hold = to_mysql.hold_selects()
    node.connect().send("GET", "/shop/1").close()
    hold.wait()
    whole = FastCGI.encode("PUT", "/shop", b'{"id":1}')
    for cut in (0, 3, 16, 30, len(whole) - 12, len(whole) - 1):
        connection = node.connect()
        connection.socket.sendall(whole[:cut])
        connection.close()
    for text in (whole[:30], b"GET / HTTP/1.1\r\n\r\n"):
        connection = node.connect()
        connection.socket.sendall(text)
        with pytest.raises(ConnectionError):
            connection.result()
    hold.release()
    assert node.shop(1).status == 200 and node.metric("restarts_total") == 0


@pytest.mark.parametrize("module", sorted({False, USES_MODULE}))
def test_the_microcache_serves_repeats_but_keeps_methods_and_monitoring_apart(new_node, module):
    node = new_node(module=module).prepare()
    node.nginx.use_microcache()
    assert node.start().request("HEAD", "/shop/1").body == b""
    assert {node.shop(1).data["id"] for _ in range(50)} == {1}
    assert node.metric("read_seconds_count") < 25
    node.rename(1, "new")
    assert node.metric("writes_total") == 1 and node.get("/admin/api/status", {}).status == 401
    wait_until(lambda: node.shop(1).name == "new", seconds=5)  # nginx's entry expires by the real clock.


def test_a_revalidation_does_not_fill_the_microcache(new_node):
    node = new_node(module=False).prepare()
    node.nginx.use_microcache()
    tag = node.start().connect().get("/shop/1").headers["ETag"]
    assert node.get("/shop/1", {"If-None-Match": tag}).status == 304
    assert node.shop(1).data["id"] == 1 and node.get("/shop/1", {"If-Match": "W/" + tag}).status == 200


def test_browsers_are_told_to_ask_again_unless_nginx_says_otherwise(new_node):
    node = new_node().prepare().start()
    responses = [node.shop(1), node.shop(999), node.get("/shop/of/name"), node.request("HEAD", "/shop/1"),
                 node.get("/shop/1", {"If-None-Match": node.shop(1).headers["ETag"]}), node.shop("x")]
    assert [response.status for response in responses] == [200, 404, 200, 200, 304, 400]
    for response in responses:
        assert response.headers.get_all("Cache-Control") == ["no-cache"] and "X-Accel-Expires" not in response.headers
    assert node.get("/admin/api/shop/1").headers.get_all("Cache-Control") == ["no-store"]

    node = new_node()
    node.nginx.edit("shopcache/site.conf", "#include", "expires 5s; #")
    assert node.start().shop(1).headers.get_all("Cache-Control") == ["max-age=5"]
