"""A small table with a list and a lookup, and the comparison of all their responses with MySQL."""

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


def settle(node, status=200):
    """Syncs. An entity that is then read from MySQL would be right whatever the feed has missed, so none may be."""
    node.sync(status)
    state = node.get("/readyz").data
    assert state["redis"] == state["mysql"] == "up" and "bypassed" not in state, (state, node.log[-3000:])


def assert_right(sql, *nodes, status=200):
    """Syncs each node, and compares each response once. It leaves every response cached for the next change."""
    rows = [{name: value for name, value in zip(("id", "kind", "code", "v"), row) if value is not None}
            for row in sql("SELECT id, kind, code, v FROM items ORDER BY id")]
    truth = {**{f"/item/{id}": next((row for row in rows if row["id"] == id), None) for id in IDS},
             **{f"/coded/c{id}": next((row for row in rows if row.get("code") == f"c{id}"), None) for id in IDS},
             **{f"/items/{kind}": [row for row in rows if row.get("kind") == kind] for kind in KINDS}}
    for node in nodes:
        settle(node, status)
        loaded = []
        for path, wanted in truth.items():
            assert (response := node.get(path)).json.get("data") == wanted, (path, response, wanted)
            if response.source == "loaded":
                loaded.append(path)
        for path in loaded:
            assert (response := node.get(path)).source in ("local", "redis"), (path, response, node.log[-1500:])


def undecoded(node):
    """The causes that have been counted."""
    return {line.split('"')[1] for line in node.get("/metrics").body.decode().splitlines()
            if line.startswith("shopcache_binlog_undecoded_total") and not line.endswith(" 0")}
