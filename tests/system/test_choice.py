"""Which feed a node takes with feed = auto, and what it does with none."""

import signal

import pytest

from servers import SERVER_OPTIONS, Database, wait_until

AUTO = dict(mysql=dict(feed=None), local=dict(max_age="1h"))


def feed_of(node):
    return node.get("/admin/api/status").data["feedSource"]


def assert_follows(node, sql, name):
    wait_until(lambda: node.shop(1).source == "local")
    sql.rename(1, name)
    node.sync()
    assert node.shop(1).name == name


@pytest.mark.binlog
def test_auto_takes_the_binlog_until_there_are_triggers_and_keeps_those(new_node, sql):
    node = new_node(**AUTO)
    node.run("check")
    node.migrate().start()
    assert feed_of(node) == "binlog" and not sql("SHOW TABLES LIKE 'shopcache%'")
    assert_follows(node, sql, "by the binlog")

    node.allow_log("is read from MySQL")
    administrator = new_node(mysql=dict(feed="triggers")).migrate()
    node.wait_for_health()
    assert feed_of(node) == "triggers"
    assert_follows(node, sql, "by triggers")
    node.stop()
    assert feed_of(node.migrate().start()) == "triggers"

    administrator.run("migrate", "--remove")
    node.wait_for_health()
    assert feed_of(node) == "binlog"
    assert_follows(node, sql, "by the binlog again")


@pytest.mark.triggers
def test_with_no_feed_nothing_is_cached_until_migrate_has_run(new_node, sql, redis):
    node = new_node(**AUTO)
    assert "there is no feed of changes" in node.run("check", status=1)
    node.allow_log("shop is read from MySQL: there is no change table")
    node.start()
    for name in "ab":
        sql.rename(1, name)
        assert (node.shop(1).name, node.shop(1).source) == (name, "loaded")
    node.rename(1, "through the API")
    assert "shopcache migrate" in node.bypass_reason("shop") and not redis.keys("cache:*")
    node.migrate().wait_for_health()
    assert_follows(node, sql, "by triggers")


def test_none_caches_by_expiry_alone_and_says_so(new_node, sql, redis, to_redis):
    node = new_node(mysql=dict(feed="none"), local=dict(size=0), shop=dict(audit_every="off"))
    assert "only when its entry expires" in node.run("check")
    node.migrate().start()
    name = node.shop(1).name
    sql.rename(1, "unseen")
    assert "feed = none" in node.sync(409).refusal(409)
    assert node.shop(1).name == name and not sql("SHOW TABLES LIKE 'shopcache%'")

    # No log makes up for an invalidation that fails.
    node.allow_log("Redis is down")
    to_redis.refuse()
    node.rename(1, "new")
    to_redis.restore()
    node.wait_for_health()
    assert {node.shop(1).name for _ in range(3)} == {"new"} and node.shop(1).source == "redis"


@pytest.mark.slow
@pytest.mark.triggers  # so that the node's file names no feed
@pytest.mark.parametrize("restarts", [False, True])
def test_a_run_without_the_binlog_is_not_forgotten(new_mysql, new_node, restarts):
    def restart_mysql(options):
        server.stop(signal.SIGTERM)
        server.options = options
        server.start()

    server = new_mysql(*SERVER_OPTIONS["binlog"])
    sql = Database(server)
    node = new_node(mysql=sql.settings, shop=dict(audit_every="off")).start()
    node.allow_log("is read from MySQL", "MySQL is down", "cannot read the binlog", "warning: MySQL: ")
    node.sync()
    wait_until(lambda: node.shop(1).source != "loaded")
    node.stop()
    restart_mysql(["--server-id=1"])
    node.start()
    wait_until(node.bypassed)
    sql.rename(1, "unlogged")
    if restarts:
        node.stop()
    restart_mysql(SERVER_OPTIONS["binlog"])
    if restarts:
        node.start()
    node.wait_for_health()
    assert node.shop(1).name == "unlogged"
