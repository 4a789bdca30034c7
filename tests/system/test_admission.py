"""Statements that do not keep their loader thread: on a locked table, on the express thread, and at the time limit."""

import re
import select
from concurrent.futures import ThreadPoolExecutor

import pytest

from entries import NEW_SHOP
from proxy import FROM
from servers import MYSQL8, wait_until
from test_limits import has_response
from test_neighbours import ONE_WORKER, send_all

QUIET = dict(audit_every="off", hot_rate="off")

# The sum over 60 rows takes hours, and that over a few takes no time.
PRODUCTS = {"factor": dict(QUIET, table="factor", columns="*"),
            "query products": {"from": "factor", "rows": "one", **QUIET,
                               "sql": "SELECT SUM(a.id * b.id * c.id * d.id * e.id * f.id) AS total "
                                      "FROM factor a, factor b, factor c, factor d, factor e, factor f"}}
LOCK_PROBE = r" 1 FROM `tb_shop` LIMIT 0"
SUM = r"AS `total`.* LIMIT \?"


@pytest.fixture
def node_with_slow_query(sql, start_node):
    sql("CREATE TABLE factor (id INT PRIMARY KEY) SELECT id FROM tb_shop")
    node = start_node(server=ONE_WORKER, mysql=dict(max_lag="1m"), shop=QUIET, **PRODUCTS,
                      type=dict(QUIET, table="tb_shop_type", columns="*"))
    node.sync()
    return node


def shorten_statements(client, server):
    """Relays a new connection until it sets its session up. A node asks MySQL to stop a statement 200 ms before
    the 20 s timeout, which a busy server can miss. This makes that 500 ms, and leaves the timeout as it is."""
    while True:
        source = select.select([client, server], [], [])[0][0]
        data = re.sub(rb"(, max_\w+_time = )19800", rb"\1  500", source.recv(1 << 16))
        (server if source is client else client).sendall(data)
        if not data or b" lock_wait_timeout = " in data:
            return


def read_until_the_time_limit(node, to_mysql, path, statement):
    """For a node with a clock, whose loader threads have yet to connect. To them the statement takes 19 s."""
    node.allow_log("warning: MySQL: .*(exceeded|[Ss]ort aborted)")
    to_mysql.greet = shorten_statements
    hold = to_mysql.hold(statement, times=1)
    pending = node.send("GET", path)
    hold.wait()
    node.clock.advance(18.5)
    hold.release()
    return pending.result()


def test_a_query_that_takes_too_long_is_stopped_by_mysql(node_with_slow_query, to_mysql, clock):
    node = node_with_slow_query
    assert "took too long" in read_until_the_time_limit(node, to_mysql, "/products", SUM).refusal(503)
    assert to_mysql.count(SUM) == 1
    assert node.get("/readyz").data["mysql"] == "up" and node.shop(1).source == "loaded"


def test_a_statement_that_the_express_thread_gives_up_is_finished_by_another(node_with_slow_query, sql, to_mysql):
    node = node_with_slow_query
    others, pending = to_mysql.hold(FROM + " `tb_shop(_type)?` WHERE `id` IN", times=3), []
    for count, path in enumerate(["/shop/1", "/shop/2", "/type/1"], 1):
        pending += send_all(node, [path])
        others.wait(count)
    given_up = to_mysql.hold(SUM, times=1)
    slow, = send_all(node, ["/products"])
    given_up.wait()
    given_up.release()
    # The express thread is free for others, and does not try that statement again.
    assert [node.get(f"/factor/{id}").source for id in (1, 2)] == ["loaded"] * 2
    assert not has_response(slow) and to_mysql.count(SUM) == 1
    sql("DELETE FROM factor WHERE id > 2")
    others.release()
    assert slow.result().data == dict(total=3 ** 6) and to_mysql.count(SUM) == 2
    assert {each.result().status for each in pending} == {200}


@pytest.fixture
def node_with_locked_table(start_node, sql, to_mysql, feed):
    """Gives the node, and a read and a write that have been turned away. The node's one loader thread is its
    last, and so waits for no lock."""
    node = start_node(server=ONE_WORKER, mysql=dict(max_lag="1m", connections=5 if feed == "binlog" else 6), shop=QUIET)
    node.sync()
    sql("LOCK TABLES tb_shop WRITE")
    pending = node.send("GET", "/shop/1"), node.send("POST", "/shop", NEW_SHOP)
    wait_until(lambda: min(to_mysql.count(LOCK_PROBE + end) for end in ("$", " FOR UPDATE$")) >= 2)
    yield node, pending
    sql("UNLOCK TABLES")


def test_a_table_that_stays_locked_is_named_as_the_cause(node_with_locked_table, sql, clock):
    node, pending = node_with_locked_table
    node.allow_log("MySQL: Lock wait timeout exceeded, for a table of shop")
    clock.advance(21)
    assert [each.result().refusal(503) for each in pending] == [
        "the table is locked", "the table is locked; nothing was changed"]
    sql("UNLOCK TABLES")
    assert node.get("/readyz").data["mysql"] == "up" and node.shop(61).status == 404


def test_a_table_that_is_unlocked_in_time_is_read_and_written_once(node_with_locked_table, sql):
    node, (read, write) = node_with_locked_table
    sql("UNLOCK TABLES")
    assert read.result().data["id"] == 1
    assert ((write.result().data,),) == sql("SELECT id FROM tb_shop WHERE id > 60") and node.metric("writes_total") == 1


def wait_for_lock_wait(sql, statement):
    wait_until(lambda: sql("SELECT 1 FROM information_schema.processlist "
                           "WHERE db = DATABASE() AND info LIKE %s AND state LIKE '%% lock'", statement))


@pytest.mark.binlog
def test_a_write_that_meets_a_lock_after_its_change_is_not_made_again(start_node, sql, to_mysql):
    """MyISAM cannot take the INSERT back, and holds no lock between that and the look at the new row."""
    sql("CREATE TABLE note (id INT AUTO_INCREMENT PRIMARY KEY, topic INT, KEY (topic)) ENGINE = MyISAM")
    node = start_node(note=dict(QUIET, table="note", columns="*", writable="on"), mysql=dict(max_lag="1m"),
                      **{"list notes": dict(entity="note", by="topic")})
    node.sync()
    inserted = to_mysql.hold("^INSERT INTO `note`", times=1)
    pending = node.send("POST", "/note", dict(topic=7))
    inserted.wait()
    with ThreadPoolExecutor() as pool, sql.connect() as updater, sql.connect() as blocker:
        blocker.cursor().execute("DO GET_LOCK(DATABASE(), 0)")
        update = pool.submit(updater.cursor().execute, "UPDATE note SET topic = topic * GET_LOCK(DATABASE(), 60)")
        wait_for_lock_wait(sql, "UPDATE note%")
        inserted.release()
        wait_for_lock_wait(sql, "SELECT 1%")
        blocker.cursor().execute("DO RELEASE_LOCK(DATABASE())")
        update.result()
    assert pending.result().data == 1 and sql("SELECT id FROM note") == ((1,),)


@pytest.mark.skipif(bool(MYSQL8), reason="BACKUP STAGE is MariaDB's")
@pytest.mark.binlog
def test_a_commit_waits_for_a_backups_lock(node, sql):
    with sql.connect() as backup:
        backup.cursor().execute("BACKUP STAGE START")
        backup.cursor().execute("BACKUP STAGE BLOCK_COMMIT")
        pending = node.send("PUT", "/shop", dict(id=1, name="new"))
        wait_for_lock_wait(sql, "COMMIT")
    assert pending.result().status == 200 and node.shop(1).name == "new"
