"""With triggers, a foreign key's cascade shows."""

import re

import pytest

from change_table import GRANTS, triggers
from servers import Database, wait_until
from unaudited import UNCOPIED, cache, cached, start_unaudited

pytestmark = pytest.mark.triggers
start = pytest.fixture(start_unaudited, name="start")

REVIEWS = {"shop": None, "review": dict(table="review", columns="*"),
           "list reviews": dict(entity="review", by="product_id")}


def make_reviews(sql, rules):
    sql(f"""CREATE TABLE brand (code VARCHAR(9) PRIMARY KEY);
            CREATE TABLE product (id INT PRIMARY KEY, name TEXT, brand VARCHAR(9),
                                  FOREIGN KEY (brand) REFERENCES brand (code) ON DELETE CASCADE ON UPDATE CASCADE);
            CREATE TABLE review (id INT PRIMARY KEY, product_id INT,
                                 CONSTRAINT of_product FOREIGN KEY (product_id) REFERENCES product (id) {rules});
            INSERT INTO brand VALUES ('a'), ('b'); INSERT INTO product VALUES (1, '', 'a'), (2, '', 'b');
            INSERT INTO review VALUES (1, 1), (2, 2)""")


@pytest.mark.parametrize("rules, change, after", [
    ("ON DELETE CASCADE", "DELETE FROM product WHERE id = 1", "gone"),
    ("ON DELETE SET NULL", "DELETE FROM product WHERE id = 1", None),
    ("ON UPDATE CASCADE", "UPDATE product SET id = 3 WHERE id = 1", 3),
    ("ON UPDATE SET NULL", "UPDATE product SET id = 3 WHERE id = 1", None)])
def test_a_cascade_shows_and_spares_the_other_parents_lists(start, sql, rules, change, after):
    make_reviews(sql, rules)
    node = start(**REVIEWS)
    cache(node, *(paths := ("/review/1", "/reviews/1", "/reviews/2", "/reviews/3")))
    sql("UPDATE product SET name = 'new'; UPDATE brand SET code = 'c' WHERE code = 'b'")
    assert cached(node, *paths) == {*paths}
    sql(change)
    assert cached(node, *paths) == {"/reviews/2", *["/reviews/3"] * (after != 3)}
    assert node.get("/review/1").json.get("data", dict(productId="gone")).get("productId") == after
    assert [len(node.get(f"/reviews/{id}").data) for id in (1, 3)] == [0, after == 3]


def test_a_cascade_from_a_grandparent_and_one_that_only_changes_case_show(start, sql):
    make_reviews(sql, "ON DELETE CASCADE")
    node = start(**REVIEWS, product=dict(table="product", columns="*"))
    cache(node, "/review/1", "/reviews/1", "/product/2")
    sql("UPDATE brand SET code = 'B' WHERE code = 'b'")
    node.sync()
    assert node.get("/product/2").data["brand"] == sql.value("SELECT brand FROM product WHERE id = 2")
    sql("DELETE FROM brand WHERE code = 'a'")
    node.sync()
    assert node.get("/review/1").status == 404 and node.get("/reviews/1").data == []


def test_a_cascade_through_a_table_itself_takes_the_grandchildren(start, sql):
    sql("CREATE TABLE tree (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE); "
        "INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2)")
    node = start(shop=None, tree=dict(table="tree", columns="*"), **{"list below": dict(entity="tree", by="up")})
    cache(node, "/tree/3", "/below/2")
    sql("DELETE FROM tree WHERE id = 1")
    node.sync()
    assert node.get("/tree/3").status == 404 and node.get("/below/2").data == []


@pytest.mark.parametrize("sees_triggers", [True, False])
def test_a_new_cascade_from_far_away_is_bypassed_until_it_has_its_trigger(new_node, sql, sees_triggers):
    make_reviews(sql, "ON DELETE CASCADE")
    sql("CREATE TABLE maker (code VARCHAR(9) PRIMARY KEY); INSERT INTO maker VALUES ('a'), ('b')")
    admin = new_node(**REVIEWS).migrate()
    user = {} if sees_triggers else sql.add_user(f"SELECT ON {sql.name}.*", *GRANTS)
    node = new_node(**REVIEWS, mysql=user, local=UNCOPIED).start()
    node.allow_log("is read from MySQL")
    cache(node, "/review/1")
    wait_until(lambda: sql.value("SELECT MAX(create_time) < SYSDATE() FROM information_schema.tables "
                                 "WHERE table_schema = DATABASE()"))
    sql("ALTER TABLE brand ADD CONSTRAINT far FOREIGN KEY (code) REFERENCES maker (code) ON DELETE CASCADE; "
        "DELETE FROM maker WHERE code = 'a'")
    wait_until(lambda: "lacks its trigger" in node.bypass_reason("review"))
    assert node.get("/review/1").status == 404 and "from maker, which lacks its trigger" in node.run("check")
    admin.migrate()
    cache(node, "/review/1", "/review/2")
    sql("DELETE FROM maker")
    node.sync()
    assert node.get("/review/2").status == 404 and len(triggers(sql)) == 6
    sql("ALTER TABLE brand DROP FOREIGN KEY far")
    assert len(triggers(admin.migrate() and sql)) == 5
    admin.run("migrate", "--remove")
    assert not triggers(sql)


def test_a_table_with_a_hidden_parent_is_bypassed(new_node, sql):
    make_reviews(sql, "ON DELETE CASCADE")
    new_node(**REVIEWS).migrate()
    node = new_node(**REVIEWS, mysql=sql.add_user("SELECT ON review", "SELECT ON brand", *GRANTS), local=UNCOPIED)
    node.allow_log("is read from MySQL")
    assert "this user cannot see" in node.start().bypass_reason("review")
    assert f"Grant SELECT on `{sql.name}`.`product`" in node.run("check")
    sql(f"GRANT SELECT ON product TO {sql.name}@localhost")
    cache(node, "/review/1")


def test_a_user_with_column_privileges_goes_by_what_migrate_saw(new_node, sql):
    new_node(shop=dict(columns="name")).migrate()
    node = new_node(shop=dict(columns="name"), mysql=sql.add_user("SELECT (id, name) ON tb_shop", *GRANTS),
                    local=UNCOPIED).start()
    cache(node, "/shop/1")
    sql.rename(1, "new")
    assert not cached(node, "/shop/1")


def test_a_table_with_a_parent_in_another_database_gets_no_triggers(new_node, sql):
    other = Database(sql.server)
    sql(f"CREATE TABLE child (id INT PRIMARY KEY, shop BIGINT UNSIGNED, "
        f"FOREIGN KEY (shop) REFERENCES {other.name}.tb_shop (id) ON DELETE CASCADE)")
    node = new_node(child=dict(table="child", columns="*"))
    node.allow_log("child is read from MySQL")
    assert re.search("child gets no triggers.*another database. Set feed = binlog", node.run("migrate", status=1))
    assert node.start().bypassed().keys() == {"child"} and "Set feed = binlog" in node.run("check")


def test_a_cascade_added_by_a_parents_second_alter_in_one_second_is_noticed(start_node, sql):
    sql("""CREATE TABLE brand (id INT PRIMARY KEY); CREATE TABLE product (id INT PRIMARY KEY, brand INT, KEY (brand));
           CREATE TABLE review (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES product (id) ON DELETE CASCADE);
           INSERT INTO brand VALUES (1); INSERT INTO product VALUES (1, 1); INSERT INTO review VALUES (1, 1)""")
    node = start_node(shop=None, review=dict(table="review", columns="*", audit_every="off"))
    node.allow_log("is read from MySQL")
    assert node.get("/review/1").status == 200
    sql("DO SLEEP(1.05 - MICROSECOND(NOW(6)) / 1e6); ALTER TABLE product ADD extra INT")
    node.sync()
    sql("ALTER TABLE product ADD FOREIGN KEY (brand) REFERENCES brand (id) ON DELETE CASCADE")
    wait_until(lambda: "review" in node.bypassed())
    sql("DELETE FROM brand")
    wait_until(lambda: node.get("/review/1").status == 404)
