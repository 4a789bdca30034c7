"""A problem with one row or table costs only the requests that need it."""

import re
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from servers import IS_SANITIZED, wait_until

TYPE = dict(table="tb_shop_type", columns="*", writable="on")


def test_writes_to_a_locked_row_hold_up_no_other_write_and_no_list(start_node, sql, to_mysql):
    node = start_node(server=dict(workers=1), mysql=dict(timeout="1m"))  # The last write waits for 256 others.
    node.shop(1)
    with sql.connect() as other, other.cursor() as cursor:
        cursor.execute("BEGIN; SELECT * FROM tb_shop WHERE id = 1 FOR UPDATE")
        pending = [node.send("PUT", "/shop", {"id": id, "sold": n}) for n in range(128) for id in (1, "1")]
        pending.append(node.send("PUT", "/shop", {"id": 1, "sold": 0}))
        wait_until(lambda: node.metric('queue_depth{queue="jobs"}') == 256)
        assert "too many writes" in node.put(id=1, sold=0).refusal(503)
        node.rename(2, "new")
        assert node.get("/shop/of/type?typeId=1").data and to_mysql.count("FOR UPDATE$") == 2
    assert {each.result().status for each in pending} == {200}


@pytest.mark.each_feed
def test_a_table_that_an_alter_waits_for_holds_up_no_other_entity(start_node, sql):
    node = start_node(server=dict(workers=1), shop=dict(pin="1-8", hot_ttl="100ms"), type=TYPE,
                      local=dict(max_age="1h"))
    node.allow_log("MySQL: Lock wait", "shop is read from MySQL: the feed is more than max_lag")
    with ThreadPoolExecutor() as pool, sql.connect() as altering, sql.connect() as reader:
        reader.cursor().execute("BEGIN")
        reader.cursor().execute("SELECT * FROM tb_shop")
        alter = pool.submit(altering.cursor().execute, "ALTER TABLE tb_shop ADD extra INT")
        wait_until(lambda: sql("SELECT 1 FROM information_schema.processlist "
                               "WHERE db = DATABASE() AND info LIKE 'ALTER%' AND state LIKE '%metadata lock'"))
        pending = [node.send("PUT", "/shop", {"id": id, "sold": 0}) for id in range(10, 20)]
        for id in range(20, 30):
            pending.append(node.send("GET", f"/shop/{id}"))
            assert node.get("/healthz").status == 200

        assert node.get("/type/1").source == "loaded"
        assert node.request("PUT", "/type", {"id": 2, "name": "by the API"}).status == 200
        sql("UPDATE tb_shop_type SET name = 'by SQL' WHERE id = 1")
        if sql.feed == "triggers":  # A sync would wait until the keeper can look for a TRUNCATE of the shops.
            wait_until(lambda: node.get("/admin/api/type/1").data["local"]["state"] == "revoked")
        else:
            sql.sync()
        assert node.get("/type/1").name == "by SQL" and not alter.done() and "type" not in node.bypassed()
        reader.commit()
    assert {each.result().status for each in pending} == {200}


@pytest.mark.each_feed
def test_a_table_that_is_gone_costs_only_its_entity(start_node, sql):
    node = start_node(type=TYPE, local=dict(size=0))
    node.allow_log("doesn't exist", "its table cannot be read")
    assert node.get("/type/1").status == node.shop(1).status == node.shop(2).status == 200
    sql("DROP TABLE tb_shop_type")
    wait_until(lambda: "type" in node.get("/readyz").data.get("bypassed", {}))
    sql.rename(2, "new")
    node.sync()
    assert node.get("/type/1").refusal(503) and node.shop(2).name == "new"
    assert node.shop(1).source == "redis" and node.get("/readyz").data["bypassed"].keys() == {"type"}


@pytest.mark.triggers
@pytest.mark.slow
def test_idle_entities_share_one_statement_for_each_poll(start_node, sql, to_mysql):
    node = start_node(**{f"e{n}": dict(table="tb_shop_type", columns="*") for n in range(8)})
    wait_until(lambda: sql.value("SELECT MAX(create_time) < SYSDATE() - INTERVAL 1 SECOND "  # New tables cost more.
                                 "FROM information_schema.tables WHERE table_schema = DATABASE()"))
    node.wait_for_health()
    before = len(to_mysql.requests)
    to_mysql.wait_for("position IS NULL", 30)
    requests = to_mysql.requests[before:]
    assert {request.count(b"position IS NULL") for request in requests} == {0, 1}
    others = [request for request in requests if b"position IS NULL" not in request]
    assert not [request for request in others if not re.search(
        rb"information_schema|@@hostname|STATUS|ISOLATION|SNAPSHOT|ROLLBACK|shopcache_heads|position > ", request)]
    assert {request.count(b"EXISTS (SELECT 1 FROM `") for request in others} == {0, 9}
    assert not [request for request in others if b"table_name = ?" in request]


@pytest.fixture
def docs(sql):
    """The first rows are small, so that the large ones come as a surprise."""
    sql.add_shops(96)
    sql("CREATE TABLE docs (id INT PRIMARY KEY, v LONGTEXT AS (REPEAT('x', IF(id > 32, 3000000, 1))) VIRTUAL); "
        "INSERT INTO docs (id) SELECT id FROM tb_shop")
    return dict(table="docs", columns="*", hot_rate="off", hot_ttl="1h", lock_ttl="1m", lock_wait="1m",
                audit_every="off")


@pytest.mark.slow
@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer needs more memory")
def test_large_rows_that_are_read_or_pinned_at_once_fit_a_limit_on_memory(new_node, docs):
    node = new_node(docs=docs, local=dict(size=0), server=dict(workers=1), mysql=dict(timeout="1m")).prepare()
    limit = dict(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (256 << 20,) * 2))
    node.start(**limit)
    assert {node.get(f"/docs/{id}").status for id in range(1, 33)} == {200}
    for source in ("loaded", "redis"):
        pending = [node.send("HEAD", f"/docs/{id}") for id in range(33, 97)]
        responses = [each.result() for each in pending]
        assert {(response.status, response.source) for response in responses} == {(200, source)}
    assert node.run("warm", "docs", "1-96", **limit) == "warmed 96 docs ids\n"
    assert node.metric("restarts_total") == 0
    node.stop()
