"""feed = binlog, and what happens to its server: commits that wait, restarts, restores and replicas."""

import contextlib
import re
import resource
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import items
from items import assert_right, settle
from node import BULK, shopcache
from proxy import Proxy
from servers import GTID_OPTIONS, IS_SANITIZED, MYSQL8, SERVER_OPTIONS, Database, mysql_tls_options, wait_until
from test_primary import REPLICA, catch_up, may_be_stale, replicate

pytestmark = pytest.mark.binlog


@pytest.fixture
def options():
    return []


@pytest.fixture
def mysql_server(request, shared_mysql, new_mysql, options):
    """A slow test has a server of its own, and may stop it. So has a test with `options`."""
    if options or request.node.get_closest_marker("slow"):
        return new_mysql(*SERVER_OPTIONS["binlog"], *options)
    return shared_mysql("binlog")


@pytest.fixture
def follow(sql, new_node):
    def start(**sections):
        items.create(sql)
        node = new_node(**items.SECTIONS, shop=None, **sections).start()
        node.allow_log("is read from MySQL", "MySQL is down")
        assert_right(sql, node)
        return node
    return start


@pytest.fixture
def node(follow):
    return follow()


def wait_for_passes(to_redis):
    """Each of the keeper's passes reads the checkpoint. A sync will not do: on MySQL, it waits for a held commit."""
    to_redis.wait_for("shopcache:checkpoint", 4)


def change(sql, id=1):
    sql("UPDATE items SET v = v + 1 WHERE id = %s", id)


def files(sql):
    return [row[0] for row in sql("SHOW BINARY LOGS")]


def purge_old_files(sql):
    sql("FLUSH BINARY LOGS")
    wait_until(lambda: sql(f"PURGE BINARY LOGS TO '{files(sql)[-1]}'") is None or len(files(sql)) == 1)


@contextlib.contextmanager
def flushes(node, count):
    before = node.log.count("flushing item ")
    yield
    assert node.log.count("flushing item ") - before == count, node.log


@contextlib.contextmanager
def commits_held(sql, *statements):
    """Each is in the binlog, but waits for a replica that never replies."""
    name, file = "source" if MYSQL8 else "master", sql.server.folder / "data" / files(sql)[-1]
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        sql(f"""SET GLOBAL rpl_semi_sync_{name}_timeout = 60000, GLOBAL rpl_semi_sync_{name}_wait_point = AFTER_SYNC,
                    GLOBAL rpl_semi_sync_{name}_enabled = ON""")
        for statement in statements:
            size = file.stat().st_size
            pool.submit(stack.enter_context(sql.connect()).cursor().execute, statement)
            wait_until(lambda: file.stat().st_size > size)
        try:
            yield
        finally:
            sql(f"SET GLOBAL rpl_semi_sync_{name}_enabled = OFF")
            pool.shutdown()


SEMI_SYNC = ["--plugin-load-add=semisync_source.so"] if MYSQL8 else []


@pytest.mark.parametrize("options", [SEMI_SYNC, SEMI_SYNC + GTID_OPTIONS][:1 + bool(MYSQL8)])
def test_an_event_that_arrives_before_its_commit_is_visible_leaves_no_old_row(node, sql, redis, to_redis):
    def read_old_rows(node):
        """A keeper that did not wait has invalidated them by now, and these reads would store them for good."""
        wait_for_passes(to_redis)
        assert [node.get(f"/item/{id}").data["v"] for id in (1, 2)] == old
        node.get("/items/2")

    old = [0, 0]
    with commits_held(sql, "UPDATE items SET v = 1 WHERE id = 1", "UPDATE items SET v = 1 WHERE id = 2"):
        read_old_rows(node)
    assert_right(sql, node)

    # A node that starts meanwhile never gets the event.
    old = [1, 1]
    node.stop()
    redis.flushall()
    with commits_held(sql, "UPDATE items SET v = 2 WHERE id = 1"):
        read_old_rows(node.start())
    assert_right(sql, node)


@pytest.mark.parametrize("options", [SEMI_SYNC + ["--max-binlog-size=4096"]])
@pytest.mark.slow
def test_a_commit_that_waits_is_not_taken_for_visible_because_the_binlog_rotates(node, sql, clock, to_redis):
    """The first fills its file. Beside the second, MariaDB writes a checkpoint for an earlier one."""
    with flushes(node, 0):
        for v, size in ((1, 5000), (2, 0)):
            sql("UPDATE items SET note = '' WHERE id < 3; FLUSH BINARY LOGS")
            change(sql, 2)
            assert_right(sql, node)
            if not size:
                sql("UPDATE items SET note = REPEAT('x', 5000) WHERE id = 2")
            with commits_held(sql, f"UPDATE items SET v = {v}, note = REPEAT('x', {size}) WHERE id = 1"):
                wait_for_passes(to_redis)
                clock.advance(1.5)  # For longer than a position has to stand.
                wait_for_passes(to_redis)
                assert node.get("/item/1").data["v"] == v - 1
            assert_right(sql, node)


def test_rotation_restarts_and_an_old_redis_cost_no_flush(node, sql, redis_server):
    with flushes(node, 0):
        redis_server.client.save()
        for id in (1, 2):
            change(sql, id)
            sql("FLUSH BINARY LOGS")
        assert_right(sql, node)

        node.stop()
        change(sql, 3)
        sql("FLUSH BINARY LOGS")
        assert_right(sql, node.start())

        node.allow_log("Redis is down")
        redis_server.restart()
        node.kill("keeper")
        node.reload()
        wait_until(lambda: len(node.pids("worker")) == 2)
        node.wait_for_health()
        assert_right(sql, node)


@pytest.mark.slow
def test_a_clean_restart_of_mysql_costs_no_flush(node, sql):
    with flushes(node, 0):
        sql.server.stop(signal.SIGTERM)
        sql.server.start()
        change(sql)
        assert_right(sql, node)


def test_an_idle_checkpoint_leaves_a_file_that_is_then_purged(node, sql, redis):
    def file_of_checkpoint():
        return int(redis.get(*redis.keys("shopcache:checkpoint:*")).split()[1]) >> 36

    with flushes(node, 0):
        purge_old_files(sql)
        wait_until(lambda: file_of_checkpoint() == int(files(sql)[-1].partition(".")[2]))
        node.stop()
        assert_right(sql, node.start())


def test_a_position_that_has_been_purged_costs_a_flush(node, sql, to_mysql):
    with flushes(node, 1):
        node.stop()
        change(sql)
        purge_old_files(sql)
        assert_right(sql, node.start())
    with flushes(node, 1):
        to_mysql.refuse()
        change(sql)
        purge_old_files(sql)
        to_mysql.restore()
        assert_right(sql, node)


def test_a_transaction_that_always_breaks_the_stream_costs_a_flush(node, sql, to_mysql):
    def break_large_streams(link, data):
        read_reply(link, data)
        link.passed = getattr(link, "passed", 0) + len(data)
        if link.last_request == b"BINLOG DUMP" and link.passed > 200_000:
            raise ConnectionError

    read_reply, to_mysql.read_reply = to_mysql.read_reply, break_large_streams
    with flushes(node, 1):
        sql("UPDATE items SET v = 1, note = REPEAT('x', 60000)")
        assert_right(sql, node)
    assert "skipping to the end" in node.log


@pytest.mark.slow
def test_a_silent_stream_is_replaced_and_an_idle_one_is_kept(follow, sql, to_mysql, clock):
    node = follow(mysql=dict(timeout="2s"))
    streams = to_mysql.count("BINLOG DUMP")
    time.sleep(2.5)  # A socket's timeout goes by the real clock.
    assert to_mysql.count("BINLOG DUMP") == streams
    with flushes(node, 0):
        assert_right(sql, node)
        assert to_mysql.forget_links_that_sent(b"BINLOG DUMP")
        change(sql)
        clock.advance(5.1)  # Beyond max_lag.
        assert node.get("/item/1").data["v"] == 1
        assert_right(sql, node)


@pytest.mark.parametrize("how, is_node_down", [(signal.SIGKILL, False), (signal.SIGTERM, True)], ids=["hot", "cold"])
@pytest.mark.slow
def test_a_restore_of_the_data_folder(node, sql, how, is_node_down):
    def restart(between):
        if is_node_down:
            node.stop()
        sql.server.stop(how)
        between()
        sql.server.start()

    data, copy = sql.server.folder / "data", sql.server.folder / "copy"
    restart(lambda: shutil.copytree(data, copy, ignore=shutil.ignore_patterns("socket*")))
    began = int(time.time())
    change(sql, 1)
    assert_right(sql, node.start() if is_node_down else node)
    wait_until(lambda: int(time.time()) > began)  # A file's first event has its time in seconds.
    restart(lambda: (shutil.rmtree(data), copy.rename(data)))
    for _ in range(3):
        change(sql, 2)
    assert_right(sql, node.start() if is_node_down else node)
    assert node.get("/item/1").data["v"] == 0


@pytest.mark.slow
def test_a_crash_flushes_since_the_binlog_may_lack_its_last_changes(node, sql):
    sql("SET GLOBAL innodb_flush_log_at_trx_commit = 1; SET sql_log_bin = 0; UPDATE items SET v = 1")
    sql.server.stop(signal.SIGKILL)
    sql.server.start()
    assert_right(sql, node)


@pytest.mark.slow
def test_a_reset_binlog_and_a_period_with_none(node, sql, redis):
    is_new = MYSQL8 and sql.value("SELECT VERSION()") >= "8.2"
    for _ in range(2):
        paused = node.pause("keeper")
        change(sql)
        sql("RESET BINARY LOGS AND GTIDS" if is_new else "RESET MASTER")
        paused.resume()
        assert_right(sql, node)
        change(sql, 2)
        assert_right(sql, node)

    logging, lease = sql.server.options, redis.get("shopcache:{item}:lease")
    for sql.server.options in ([], logging):
        sql.server.stop(signal.SIGTERM)
        sql.server.start()
        if not sql.server.options:
            # A keeper that misses the outage asks for the binlog's end before it finds the binlog off.
            node.allow_log("has the fix", "does not say where its binlog ends")
            node.wait_for_log("the binlog is off")
            assert "log_bin = binlog" in node.run("check", status=1)
            wait_until(lambda: "binlog cannot be followed" in node.bypass_reason("item"))
            change(sql)
            wait_until(lambda: redis.get("shopcache:{item}:lease") != lease)
            node.stop()
    assert_right(sql, node.start())


@pytest.mark.slow
def test_a_binlog_that_the_server_cannot_send_is_named_and_not_asked_for_in_a_loop(node, sql, to_mysql):
    (sql.server.folder / "data" / files(sql)[-1]).unlink()
    to_mysql.switch(sql.server.port)
    wait_until(lambda: "binlog cannot be followed" in node.bypass_reason("item"))
    assert "cannot send its binlog" in node.run("check", status=1)
    assert node.log.count("skipping") == 1 and to_mysql.count("BINLOG DUMP") < 20


@pytest.mark.parametrize("options", [["--binlog-ignore-db=other"]])
@pytest.mark.slow
def test_a_filter_that_leaves_out_the_database_or_a_parents_is_named(new_node, sql):
    other = Database(sql.server, "other")
    assert "keeps this database out" in new_node(mysql=other.settings).run("check", status=1)
    other("CREATE TABLE kinds (id INT PRIMARY KEY); INSERT INTO kinds VALUES (1), (2), (3)")
    items.create(sql, ", FOREIGN KEY (kind) REFERENCES other.kinds (id) ON DELETE CASCADE")
    node = new_node(**items.SECTIONS).start()
    node.allow_log("is read from MySQL")
    node.sync()
    assert "`other`.`kinds` cascades" in node.run("check", status=1)
    assert "cannot tell of all its changes" in node.bypass_reason("item") and not node.bypass_reason("shop")


@pytest.mark.slow
def test_a_server_that_requires_tls_and_ignores_the_case_of_names(new_mysql, new_node, certificates):
    server = new_mysql(*SERVER_OPTIONS["binlog"], "--lower-case-table-names=1", *mysql_tls_options(certificates, "own"))
    sql = Database(server, feed="binlog")
    sql("""CREATE TABLE `Über` (id INT PRIMARY KEY, v INT); INSERT INTO `Über` VALUES (1, 0);
           CREATE USER app@localhost IDENTIFIED BY 'pw' REQUIRE SSL; GRANT ALL ON *.* TO app@localhost""")
    settings = dict(sql.settings, database=sql.name.upper(), user="app", password="pw", tls_ca=certificates / "own.pem")
    node = new_node(mysql=settings, shop=dict(table="ÜBER"), local=dict(max_age="1h")).start()
    for statement, wanted in (("DO 0", {"id": 1, "v": 0}), ("UPDATE `üBer` SET v = 1", {"id": 1, "v": 1}),
                              ("TRUNCATE `über`", None)):
        sql(statement)
        settle(node)
        assert node.shop(1).json.get("data") == wanted


@pytest.mark.slow
def test_a_row_of_150_mb_costs_little_memory_and_flushes_only_its_own_table(new_mysql, new_node, certificates):
    """It uses TLS, since the keeper then has to find the client library's connection to read it in pieces."""
    def start():
        keeper, = node.start().pids("keeper")
        if not IS_SANITIZED:  # A sanitizer reserves terabytes.
            resource.prlimit(keeper, resource.RLIMIT_DATA, (256 << 20, 256 << 20))
        return keeper

    def peak(keeper):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{keeper}/status").read_text())[1]) << 10

    server = new_mysql(*SERVER_OPTIONS["binlog"], "--max-allowed-packet=200M", *mysql_tls_options(certificates, "own"))
    sql, other = Database(server, feed="binlog"), Database(server)
    items.create(sql, ", picture LONGBLOB")
    other("CREATE TABLE files (id INT PRIMARY KEY, body LONGBLOB) ENGINE = MyISAM")
    node = new_node(**items.SECTIONS, shop=None, mysql=dict(sql.settings | BULK, tls="required"))
    keeper = start()
    assert_right(sql, node)
    with flushes(node, 0):
        other("INSERT INTO files VALUES (1, REPEAT('x', 150000000))")
        change(sql)
        node.catch_up()
        assert_right(sql, node)
        assert IS_SANITIZED or peak(keeper) < 100 << 20

        node.stop()
        other("UPDATE files SET id = 2")  # The event has the row twice.
        change(sql)
        keeper = start()
        node.catch_up()
        assert_right(sql, node)
    with flushes(node, 1):
        sql("UPDATE items SET v = 9, picture = REPEAT('x', 20000000) WHERE id = 1")
        node.catch_up()
        assert_right(sql, node)
    assert node.pids("keeper") == [keeper] and (IS_SANITIZED or peak(keeper) < 100 << 20)


def follow_advice(node, sql):
    """Runs the statements that `check` gives, until it passes. Returns them."""
    advice = ""
    while (result := shopcache("check", "-c", node.config)).returncode:
        found = re.search(r"Run (.*;)", result.stdout)
        assert found and found[1] not in advice, result.stdout
        sql(found[1])
        advice += found[1]
    return advice


@pytest.fixture
def replica(sql, new_mysql, request):
    updates = f"--log-{REPLICA.lower()}-updates={getattr(request, 'param', 'ON')}"
    replica = Database(new_mysql(*sql.server.options, "--server-id=2", "--read-only", updates), sql.name)
    replicate(replica, sql)
    return replica


@pytest.mark.parametrize("options", [GTID_OPTIONS])
@pytest.mark.slow
def test_nodes_serve_from_one_replica_and_say_when_it_is_behind(replica, sql, new_node):
    items.create(sql)
    user = sql.add_user(f"SELECT ON {sql.name}.*", "REPLICATION SLAVE, REPLICATION CLIENT ON *.*")
    catch_up(replica, sql)
    nodes = [new_node(**items.SECTIONS, mysql=replica.settings | user) for _ in range(2)]
    advice = follow_advice(nodes[0], replica)
    assert ("performance_schema" if MYSQL8 else "GRANT SLAVE MONITOR") in advice and "_HEARTBEAT_PERIOD = 1;" in advice
    assert "a replica that logs its own updates" in nodes[0].run("check")
    assert_right(sql, *(node.start() for node in nodes), status=409)
    assert "replica" in nodes[0].request("PATCH", "/item/1", {"v": 9}).refusal(503)
    assert "another MySQL server" in new_node(**items.SECTIONS).run("check", status=1)

    replica(f"SET GLOBAL read_only = 0; STOP {REPLICA}")
    change(sql)
    for node in nodes:
        node.wait_for_log("the replica has stopped")
        assert all(may_be_stale(node.get("/item/1")) for _ in range(3)) and node.metric("replica_behind") == 1
        assert node.request("PATCH", "/item/1", {"v": 9}).status == 503
    replica(f"START {REPLICA}")
    catch_up(replica, sql)
    for node in nodes:
        node.wait_for_log("the replica has caught up")
    assert_right(sql, *nodes, status=409)
    assert not may_be_stale(nodes[0].get("/item/1"))


@pytest.mark.slow
def test_a_replica_whose_link_goes_silent_is_behind_within_max_lag(sql, new_mysql, new_node, clock):
    server = new_mysql(*sql.server.options, "--server-id=2", "--read-only", f"--log-{REPLICA.lower()}-updates=ON")
    replica = Database(server, sql.name)
    with contextlib.closing(Proxy(sql.server.port)) as link:
        replicate(replica, sql, link.port, ", @_HEARTBEAT_PERIOD = 0.2")
        items.create(sql)
        catch_up(replica, sql)
        node = new_node(**items.SECTIONS, shop=None, mysql=replica.settings | dict(max_lag="1m")).start()
        node.allow_log("the replica has stopped")
        assert_right(sql, node, status=409)

        # With no writes, heartbeats alone show that the link is alive.
        clock.advance(70)
        node.sync(409)
        wait_until(lambda: not may_be_stale(node.get("/item/1")))

        link.freeze()
        change(sql)
        node.sync(409)
        clock.advance(59)
        node.sync(409)
        assert replica(f"SHOW {REPLICA} STATUS")[0][32] == 0  # The server itself reports no lag.
        assert may_be_stale(node.get("/item/1")) and node.metric("replica_behind") == 1

        link.restore()
        wait_until(lambda: not node.metric("replica_behind"))
        catch_up(replica, sql)
        assert_right(sql, node, status=409)


@pytest.mark.parametrize("replica", ["OFF"], indirect=True)
@pytest.mark.slow
def test_a_replica_that_does_not_log_its_updates_is_refused(replica, new_node):
    node = new_node(mysql=replica.settings)
    assert "_updates = ON" in node.run("check", status=1) and "is a replica" in node.run("serve", status=1)


@pytest.mark.parametrize("options", [GTID_OPTIONS])
@pytest.mark.slow
def test_a_switchover_that_leaves_the_old_connections_open(replica, node, sql, to_mysql, redis):
    node.allow_log("the replica has stopped")
    catch_up(replica, sql)
    sql("SET GLOBAL read_only = 1")
    replica(f"STOP {REPLICA}; RESET {REPLICA} ALL; SET GLOBAL read_only = 0")
    replicate(sql, replica)
    change(replica)
    to_mysql.target_port = replica.server.port
    node.wait_for_log("now leads to another server")
    node.sync()
    redis.delete(*redis.keys("shopcache:*:lease"))  # They name the old server, whose heartbeat lasts for 5 s more.
    node.wait_for_health()
    assert node.request("PATCH", "/item/2", {"v": 9}).status == 200
    assert_right(replica, node)
    change(replica, 3)
    settle(node)
    assert node.get("/item/3").data["v"] == 1
