"""A small table with a list and a lookup, and the comparison of all their responses with MySQL."""

from servers import wait_until

IDS, KINDS = range(1, 9), range(1, 5)

# Copies and entries last, so a change that the feed misses stays wrong.
SECTIONS = {"local": dict(max_age="1h"),
            "item": dict(table="items", columns="id, kind, code, v", writable="on", hot_rate="off", audit_every="off"),
            "list items": dict(entity="item", by="kind"),
            "lookup coded": dict(entity="item", by="code")}


def create(sql, more=""):
    sql(f"""CREATE TABLE items (id INT PRIMARY KEY, note TEXT, kind INT, code VARCHAR(9) UNIQUE, v INT {more});
            INSERT INTO items (id, note, kind, code, v) VALUES """
        + ", ".join(f"({id}, REPEAT('n', 999), {1 + id % 3}, 'c{id}', 0)" for id in IDS[:-2]))


def settle(node):
    node.sync()
    node.wait_for_health()


def assert_right(sql, *nodes):
    """It leaves every response cached."""
    rows = [{name: value for name, value in zip(("id", "kind", "code", "v"), row) if value is not None}
            for row in sql("SELECT id, kind, code, v FROM items ORDER BY id")]
    truth = {**{f"/item/{id}": next((row for row in rows if row["id"] == id), None) for id in IDS},
             **{f"/coded/c{id}": next((row for row in rows if row.get("code") == f"c{id}"), None) for id in IDS},
             **{f"/items/{kind}": [row for row in rows if row.get("kind") == kind] for kind in KINDS}}
    for node in nodes:
        settle(node)
        for path, wanted in truth.items():
            assert (response := node.get(path)).json.get("data") == wanted, (path, response, wanted)
        wait_until(lambda: all([node.get(path).source == "local" for path in truth]))


def undecoded(node):
    """The causes that have been counted."""
    return {line.split('"')[1] for line in node.get("/metrics").body.decode().splitlines()
            if line.startswith("shopcache_binlog_undecoded_total") and not line.endswith(" 0")}


def bypass_reason(node, name="item"):
    return node.get("/readyz").json.get("data", {}).get("bypassed", {}).get(name, "")
