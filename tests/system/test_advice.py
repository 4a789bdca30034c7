"""What `check` says of indexes, relations and tables' names."""

import re

POSTS = """CREATE TABLE post (id INT PRIMARY KEY, name VARCHAR(50), status CHAR(9), author INT, made DATETIME,
               meta TEXT, KEY (author));
           INSERT INTO post SELECT id, '', 'publish', id % 9, NOW(), '' FROM tb_shop"""
POST = dict(table="post", columns="name, author, made, meta", where="status = 'publish'")
LISTS = {"lookup named": dict(entity="post", by="name"), "list written": dict(entity="post", by="author"),
         "list latest": dict(entity="post", by="author", order="made desc"),
         "list dated": dict(entity="post", order="made")}


def test_indexes_are_advised_for_large_tables_and_are_never_unique(new_node, sql):
    sql.add_shops(1100)
    sql(POSTS)
    node = new_node(shop=None, post=POST, **LISTS).prepare()
    report = node.run("check")
    assert re.findall(r"warning (\w+): (it has no usable index|no index gives its order)", report) == [
        ("named", "it has no usable index"), ("latest", "no index gives its order"),
        ("dated", "it has no usable index")]
    advice = re.findall(r"Run (ALTER TABLE .*)\.", report)
    assert [each.partition(" ADD ")[2] for each in advice] == [
        "INDEX (`name`)", "INDEX (`author`, `made` DESC)", "INDEX (`made`)"] and "UNIQUE" not in report.upper()

    sql("DELETE FROM post WHERE id > 900")
    assert not re.search("ALTER|usable|sort", node.run("check"))
    sql("INSERT INTO post (id) SELECT id + 1000 FROM tb_shop;" + ";".join(advice))
    report = node.run("check")
    assert not re.search("ALTER|usable|sort", report) and "several rows can match" in report


def test_advice_fits_long_columns_and_a_where_that_fixes_nothing(new_node, sql):
    sql.add_shops(1100)
    sql(POSTS + "; ALTER TABLE post MODIFY name VARCHAR(2000), ADD KEY (status, made)")
    node = new_node(shop=None, post=POST, **{name: LISTS[name] for name in ("lookup named", "list dated")}).prepare()
    advice, = re.findall(r"Run (ALTER TABLE .*)\.", node.run("check"))
    sql(advice)
    node.configure(post=dict(where="status IN ('publish', 'future')"))
    assert re.findall(r"warning (\w+): .*filesort", node.run("check")) == ["dated"]


def test_a_relation_to_a_binary_key_of_another_length_is_caught(new_node, sql):
    sql("CREATE TABLE bin (id BINARY(16) PRIMARY KEY, short BINARY(4), uuid CHAR(36));"
        "INSERT INTO bin VALUES ('', '', UUID())")
    report = new_node(bin=dict(table="bin", columns="*", relations="a: bin(id), b: bin(short), c: bin(uuid)")).run(
        "check", status=1)
    assert re.findall(r"the relation (.) can never match", report) == ["b", "c"]


def test_a_relation_whose_types_never_match_is_caught(new_node, sql):
    sql(POSTS)
    node = new_node(post=POST, **LISTS, **{"list day": dict(entity="post", by="made")}).prepare()
    for relation, meta, status, finding in [
            ("post(made)", "", 1, "can never match: `made` is a date and time, and `id` of post is a number"),
            ("day(author)", "", 1, "can never match: `author` is a number, and `made` of day is a date and time"),
            ("post(meta)", "words", 1, "can never match the values that were sampled: `meta` is text"),
            ("post(meta)", "", 0, "may never match"), ("post(meta)", "7", 0, None), ("named(author)", "", 0, None)]:
        sql("UPDATE post SET meta = %s WHERE id = 9", meta)
        node.configure(post=dict(relations="other: " + relation))
        report = node.run("check", status=status)
        assert f"post: the relation other {finding}" in report if finding else "relation" not in report, relation


def test_a_view_a_backquoted_name_and_a_name_with_its_database_each_lead_somewhere(new_node, start_node, sql):
    sql("CREATE VIEW names AS SELECT id, name FROM tb_shop")
    for key in (None, "id"):
        report = new_node(v=dict(table="names", columns="*", key=key)).run("check", status=1)
        assert "`names` is a view" in report and "Serve the tables that it reads" in report
    for table in ("other.tb_shop", "`other`.`tb_shop`"):
        report = new_node(shop=dict(table=table)).run("check", status=1)
        assert "write table = tb_shop, with database = other under [mysql]" in report
    node = start_node(shop=dict(table="`tb_shop`"))
    assert "table = tb_shop_type\n" in node.run("init", "`tb_shop_type`") and node.shop(1).data
