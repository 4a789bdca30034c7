"""An address that leads to a read-only server or a replica, and switchovers."""

import itertools
import signal

import pytest

from servers import MYSQL8, Database, wait_until

pytestmark = pytest.mark.triggers  # test_binlog_servers.py has the binlog's replicas.

REPLICA = "REPLICA" if MYSQL8 else "SLAVE"


def replicate(sql, source, port=None, more=""):
    """From where `source` is now. `port` may be a proxy's, and `more` has further options."""
    is_new = MYSQL8 and source.value("SELECT VERSION()") >= "8.2"
    file, position, *_ = source("SHOW BINARY LOG STATUS" if is_new else "SHOW MASTER STATUS")[0]
    options = f"@_HOST = '127.0.0.1', @_PORT = {port or source.server.port}, @_USER = 'root', " \
              f"@_LOG_FILE = '{file}', @_LOG_POS = {position}{more}"
    sql("CHANGE REPLICATION SOURCE TO SOURCE_SSL = 0, " + options.replace("@", "SOURCE") if MYSQL8 else
        "CHANGE MASTER TO " + options.replace("@", "MASTER"))
    sql(f"START {REPLICA}")
    wait_until(lambda: sql(f"SHOW {REPLICA} STATUS")[0][10] == "Yes")


@pytest.fixture
def new_node(new_node):
    """The pair's servers write a binlog, which feed = auto would take."""
    return lambda mysql=(), **sections: new_node(mysql=dict(mysql, feed="triggers"), **sections)


@pytest.fixture
def pair(new_mysql, to_mysql):
    """A primary, to which the address leads, and its replica."""
    first, second = (Database(new_mysql("--log-bin", f"--server-id={id}"), "app") for id in (1, 2))
    replicate(second, first)
    to_mysql.switch(first.server.port)
    first("SET GLOBAL log_bin_trust_function_creators = 1")
    return first, second


def catch_up(replica, source):
    source("CREATE TABLE caught_up (id INT)")
    wait_until(lambda: replica("SHOW TABLES LIKE 'caught_up'"))
    source("DROP TABLE caught_up")
    wait_until(lambda: not replica("SHOW TABLES LIKE 'caught_up'"))


def may_be_stale(response):
    return "fwd=stale" in response.headers["Cache-Status"]


@pytest.mark.slow
@pytest.mark.parametrize("is_root", [True, False])
def test_a_switchover_that_leaves_the_old_connections_open(pair, new_node, to_mysql, is_root):
    old, new = pair
    user = {} if is_root else old.add_user("ALL ON app.*")
    node = new_node(mysql=dict(user, database="app")).migrate().start()
    node.allow_log("is read from MySQL", "MySQL is down")
    for id in range(1, 11):
        node.rename(id, "before")
        assert node.shop(id).name == "before"
    node.sync()
    catch_up(new, old)

    old("SET GLOBAL read_only = 1")
    wait_until(lambda: "read-only" in node.bypass_reason("shop"))
    assert "read-only" in node.put(id=1, name="lost").refusal(503)
    assert may_be_stale(node.shop(1)) and may_be_stale(node.get("/shop/of/name"))
    new(f"STOP {REPLICA}; RESET {REPLICA} ALL")
    new.rename(1, "after")
    to_mysql.target_port = new.server.port
    node.wait_for_health()
    assert node.shop(1).name == "after"

    for id in range(2, 11):
        node.rename(id, "after")
        assert node.shop(id).name == "after" and not may_be_stale(node.shop(id))
    new.rename(2, "by SQL")
    node.sync()
    assert node.shop(2).name == "by SQL"
    assert new.value("SELECT COUNT(*) FROM tb_shop WHERE name = 'after'") == 9
    assert old.value("SELECT COUNT(*) FROM tb_shop WHERE name = 'before'") == 10


@pytest.mark.slow
def test_a_replica_is_refused_and_nothing_is_written_there(pair, new_node, to_mysql, redis):
    primary, replica = pair
    limited = dict(primary.add_user("ALL ON app.*"), database="app")
    node = new_node(mysql=dict(database="app")).migrate()
    catch_up(replica, primary)
    to_mysql.switch(replica.server.port)
    before = replica("CHECKSUM TABLE shopcache_changes")
    # MySQL, unlike MariaDB, does not tell a user without the privilege whether it replicates.
    for read_only, each in itertools.product((0, 1), [node] if MYSQL8 else [node, new_node(mysql=limited)]):
        replica(f"SET GLOBAL read_only = {read_only}")
        for command in (["check"], ["migrate"], ["warm", "shop", 1], ["serve"]):
            assert "is a replica" in each.run(*command, status=1)
        assert "is a replica" in each.run("purge", "shop", 1) and "[entity shop]" in each.run("init", "tb_shop")
    if MYSQL8:
        assert "is read-only" in new_node(mysql=limited).run("check", status=1)
    assert replica("CHECKSUM TABLE shopcache_changes") == before and not redis.keys("cache:shop:*1")
    replica("SET GLOBAL read_only = 0")
    report = new_node(mysql=limited).run("check", status=0 if MYSQL8 else 1)
    assert ("may be a replica" if MYSQL8 else "is a replica") in report


@pytest.mark.slow
def test_a_primary_that_replicates_other_data_is_served_when_the_file_says_so(pair, new_node):
    own = Database(pair[1].server, "own")
    assert "is_primary = on" in new_node(mysql=own.settings).run("migrate", status=1)
    node = new_node(mysql=dict(own.settings, is_primary="on")).migrate().start()
    node.allow_log("is read from MySQL")
    node.run("check")
    node.shop(1)
    own.rename(1, "new")
    node.sync()
    assert node.shop(1).name == "new"
    own("SET GLOBAL read_only = 1")
    wait_until(lambda: "read-only" in node.bypass_reason("shop"))


def test_check_names_an_address_that_leads_to_two_servers(new_node, shared_mysql, sql, to_mysql):
    ports = itertools.cycle([Database(shared_mysql("binlog"), sql.name).server.port, sql.server.port])
    greet = to_mysql.greet

    def greet_and_turn(*ends):
        to_mysql.target_port = next(ports)
        greet(*ends)
    to_mysql.greet = greet_and_turn
    assert "leads to more than one server" in new_node().run("check", status=1)


def test_a_node_with_few_privileges_starts_while_the_primary_is_read_only(set_global, new_node, sql):
    new_node().migrate()
    node = new_node(mysql=sql.add_user(f"ALL ON {sql.name}.*"))
    node.allow_log("is read from MySQL")
    set_global(read_only=1)
    assert may_be_stale(node.start().shop(1))
    set_global(read_only=0)
    node.wait_for_health()


@pytest.mark.slow
def test_an_address_that_comes_to_lead_to_a_lagging_replica_fills_no_cache(pair, new_node, to_mysql, redis):
    primary, replica = pair
    node = new_node(mysql=dict(database="app"), local=dict(max_age="1h")).migrate().start()
    node.allow_log("is read from MySQL", "MySQL is down")
    node.shop(1)
    catch_up(replica, primary)
    replica(f"STOP {REPLICA} SQL_THREAD")
    primary.rename(2, "new")
    node.sync()

    to_mysql.switch(replica.server.port)
    responses = [node.shop(2)]
    wait_until(lambda: responses.append(node.shop(2))
               or "replica" in node.bypass_reason("shop") and responses[-1].status == 200)
    assert all(response.status == 503 or may_be_stale(response) for response in responses)
    assert not redis.exists("cache:shop:2")
    assert "replica" in node.put(id=3, name="lost").refusal(503)

    to_mysql.target_port = primary.server.port
    node.wait_for_health()
    assert node.shop(2).name == "new", "the local copy of the replica's row has outlived the bypass"
    node.configure(mysql=replica.settings)
    node.process.send_signal(signal.SIGHUP)
    node.wait_for_log("the reload is refused.*replica")


@pytest.mark.slow
def test_of_two_servers_that_replicate_each_other_the_writable_one_is_the_primary(pair, new_node):
    active, passive = pair
    replicate(active, passive)
    passive("SET GLOBAL read_only = 1")
    node = new_node(mysql=active.settings).migrate().start()
    node.rename(1, "new")
    privileges = "REPLICATION CLIENT, REPLICATION SLAVE" if MYSQL8 else "SLAVE MONITOR, REPLICATION MASTER ADMIN"
    user = active.add_user("ALL ON app.*", f"{privileges} ON *.*")
    assert "set up as a replica" in new_node(mysql=active.settings | user).run("check")
    assert node.shop(1).name == "new" and "replica" in new_node(mysql=passive.settings).run("check", status=1)


@pytest.mark.each_feed
def test_a_primary_that_is_read_only_for_a_while(set_global, start_node, sql):
    node = start_node(local=dict(max_age="1h"))
    node.allow_log("is read from MySQL")
    node.shop(1)
    set_global(read_only=1)
    wait_until(lambda: "read-only" in node.bypass_reason("shop"))
    sql.rename(1, "by root")
    assert node.shop(1).name == "by root" and "FAILED  the MySQL server is read-only" in node.run("check", status=1)
    assert "read-only" in node.sync(409).refusal(409)
    set_global(read_only=0)
    node.wait_for_health()
    node.rename(2, "new")
    assert [node.shop(id).name for id in (1, 2)] == ["by root", "new"]
