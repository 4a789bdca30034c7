"""Two databases in one Redis, each under its own prefix."""

import pytest

from servers import Database, wait_until

# One entity of each dialect, and a list. Nothing but a change may end an entry.
QUIET = dict(audit_every="off", hot_rate="off")
SECTIONS = {"local": dict(max_age="1h"), "shop": QUIET,
            "kind": dict(QUIET, table="tb_shop_type", columns="*", writable="on"),
            "list shops": dict(entity="shop", by="type_id", limit=5)}
PATHS = ["/shop/1", "/kind/1", "/shops/1"]


@pytest.mark.each_feed
@pytest.mark.parametrize("own, other", [("", "b:"), ("a:", "")])
def test_databases_with_their_own_prefixes_leave_each_others_entries_and_local_copies_alone(
        start_node, sql, redis, own, other):
    theirs = Database(sql.server, feed=sql.feed)
    theirs.rename(1, "theirs")
    neighbour = start_node(redis=dict(prefix=other or None), mysql=dict(database=theirs.name), **SECTIONS)

    def state_of_neighbour():
        neighbour.sync()
        keys = redis.keys(other + "cache:*") + redis.keys(other + "shopcache:*:lease")
        copies = [neighbour.get("/admin/api" + path).data["local"] for path in PATHS]
        return {key: redis.get(key) for key in keys}, [copy["state"] for copy in copies]

    neighbour.wait_for_health()
    wait_until(lambda: {neighbour.get(path).source for path in PATHS} == {"local"})
    entries, copies = before = state_of_neighbour()
    assert {f"{other}cache:kind:1", other + "shopcache:{kind}:lease"} < set(entries)
    assert copies == ["row"] * len(PATHS)

    node = start_node(redis=dict(prefix=own or None), **SECTIONS)
    for change in (lambda: (node.rename(1, "through the API"), node.request("PATCH", "/kind/1", dict(name="new")).data),
                   lambda: sql("UPDATE tb_shop SET name = 'by SQL'; UPDATE tb_shop_type SET name = 'by SQL'"),
                   lambda: [node.run("purge", entity, 1) for entity in ("shop", "kind")],
                   lambda: [node.run("purge", entity, "--all") for entity in ("shop", "kind")],
                   lambda: sql("ALTER TABLE tb_shop ADD extra INT; ALTER TABLE tb_shop_type ADD extra INT")):
        wait_until(lambda: {node.get(path).source for path in PATHS} == {"local"})
        change()
        node.wait_for_health()
        assert node.get("/admin/api/kind/1").data["local"]["state"] != "row"
        assert state_of_neighbour() == before
    assert (neighbour.shop(1).name, node.shop(1).name) == ("theirs", "by SQL")
