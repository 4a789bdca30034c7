"""The configuration that `init` prints."""

import re

import pytest

from node import shopcache
from servers import Database, wait_until


def uncommented(text):
    """Follows the advice above a table that is commented out."""
    return re.sub(r"(?s)# This looks like a table.*?below.\n(.*?)(?=\n\n|$)",
                  lambda found: re.sub(r"(?m)^#", "", found[1]), text)


def titles(text):
    return re.findall(r"(?m)^\[((?:entity|list|lookup) .*)]", text)


def relations(text):
    return dict(re.findall(r"(?m)^\[entity (.*)]\n(?:.+\n)*?relations = (.*)", text))


def serve(node, text):
    """Runs a printed file, whose lists and lookups `check` has to find indexed and recorded."""
    node.use(text)
    assert not re.search("warning.*(index|record)", node.migrate().run("check"))
    return node.start()


def test_it_works_and_hides_secrets(new_node, sql):
    sql("""CREATE TABLE tb_trip (id INT PRIMARY KEY, passenger TEXT, `a #, b` INT, hashtag TEXT, password TEXT,
           apiKey TEXT, pwd_hash TEXT, 密码 TEXT, PasswordSalt TEXT, margin INT INVISIBLE);
           CREATE TABLE 表 (n INT PRIMARY KEY); INSERT INTO tb_trip VALUES (1, 'p', 2, 'h', 's', 's', 's', 's', 's')""")
    node = new_node()
    text = node.run("init", "tb_trip", "表", "tb_shop_type")
    assert "test-token" not in text and text.count("looks like a secret") == 5
    assert '# Left out: "margin", which is INVISIBLE.' in text
    node.use(text).migrate().start()
    assert node.get("/trip/1").data == {"id": 1, "passenger": "p", "a #, b": 2, "hashtag": "h"}
    assert node.get("/shop-type/4").name == "KTV" and node.get("/table_2/1").refusal(404) == "not found"


def test_doubtful_columns_are_left_out_by_name(new_node, sql):
    doubtful = """user_activation_key post_password comment_author_email comment_author_IP comment_agent salt
                  refresh_token accessToken session_key phone phonenumber mobile receiver_phone tel weixin_openid
                  id_card birthday login_ip 手机号 client_secret api_key reset_code userpass hashedpw SMTPPass
                  pswd privkey cellno payment_address_1 shipping_postcode transaction_id""".split()
    harmless = "title keywords description hotel shipping zip_code monkey author basalt pinyin".split()
    sql(f"CREATE TABLE mixed (id INT PRIMARY KEY, {' TEXT, '.join(doubtful + harmless)} TEXT)")
    text = uncommented(new_node().run("init", "mixed"))
    assert re.findall(r'(?m)^# Left out: "(\w+)", which looks like', text) == doubtful
    assert f"\ncolumns = id, {', '.join(harmless)}\n" in text


@pytest.mark.parametrize("table, columns", [
    ("wp_users", "user_pass TEXT, user_activation_key TEXT"), ("wp_usermeta", "token TEXT"), ("wp_options", "pwd TEXT"),
    ("ums_member", "phone TEXT"), ("oauth_access_tokens", "secret TEXT"), ("crew", "email TEXT, salt TEXT"),
    ("oc_order", "phone TEXT"), ("wp_postmeta", "meta_key TEXT")])
def test_a_table_of_users_or_credentials_starts_commented_out(new_node, sql, table, columns):
    sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, title TEXT, {columns}); "
        f"INSERT INTO {table} (id, title) VALUES (1, 't')")
    node, route = new_node(), f"/{table.replace('_', '-')}/1"
    text = node.run("init", table, "tb_shop_type")
    node.use(text)
    assert node.migrate().start().get(route).refusal(404) == "there is no such route"
    node.use(uncommented(text))
    node.migrate().reload()
    assert wait_until(lambda: node.get(route).json.get("data")) == {"id": 1, "title": "t"}


def test_a_table_of_keys_and_values_starts_commented_out(new_node, sql):
    sql("CREATE TABLE extras (id INT PRIMARY KEY, extra_key TEXT, extra_value TEXT)")
    assert "\n#[entity extras]" in new_node().run("init", "extras")


def test_tables_that_cannot_be_served_are_named_and_the_rest_is_printed(new_node, sql):
    sql("""CREATE TABLE quoted (`a"b` INT PRIMARY KEY); CREATE TABLE ticks (at TIMESTAMP PRIMARY KEY, x DOUBLE UNIQUE);
           CREATE TABLE heap (a INT); CREATE VIEW names AS SELECT id, name FROM tb_shop""")
    node = new_node().migrate()
    tables = [name for name, in sql("SHOW TABLES")]
    for more, status in (([], 0), (["absent\n[entity x]"], 1)):
        result = shopcache("init", "-c", node.config, *tables, *more)
        reasons = dict(re.findall(r'(?m)^# Left out: table "(\w+).*?": (.+)', result.stdout))
        assert reasons.keys() - {"absent"} == {"quoted", "ticks", "heap", "names", "shopcache_changes"}
        assert "`at`" in reasons["ticks"] and "no exact spelling" in reasons["ticks"]
        assert result.stderr.count("Left out") == len(reasons) == 5 + status
        assert re.findall(r"(?m)^\[entity (.*)]", result.stdout) == ["shop", "shop-type"]
        assert result.returncode == status
    node.use(result.stdout)
    node.migrate().run("check")


def test_entities_that_are_named_after_their_tables_are_kept_apart(new_node, sql):
    sql("""CREATE TABLE tasks (task_id INT PRIMARY KEY, user_id INT); INSERT INTO tasks VALUES (1, 7), (2, 1);
           CREATE TABLE desks (code CHAR(2) PRIMARY KEY, user_id INT UNIQUE); INSERT INTO desks VALUES ('a', 1)""")
    node = new_node()
    node.use(node.run("init", "tasks", "desks"))
    node.migrate().start()
    assert node.get("/tasks/1").data == {"taskId": 1, "userId": 7}
    assert node.get("/desks/a").data == {"code": "a", "userId": 1}


def test_init_needs_no_file(sql):
    options = ["--address", f"127.0.0.1:{sql.server.port}", "--user", "root", "--database", sql.name]
    assert "[entity shop]\ntable = tb_shop\n" in shopcache("init", *options, "tb_shop").stdout
    for tables, status, cause in ((["absent"], 1, "doesn't exist"), ([], 2, "name the tables")):
        result = shopcache("init", *options, *tables)
        assert (result.returncode, result.stdout) == (status, "") and cause in result.stderr


def test_init_gives_a_prefix_to_a_database_that_is_not_hm_dianpings(new_node, sql):
    node = new_node()
    assert f"prefix = {sql.name}:\n" in node.run("init", "tb_shop_type")
    assert "prefix" not in node.run("init", "tb_shop_type", "tb_shop")
    node.configure(redis=dict(prefix="mine:"))
    assert "prefix = mine:\n" in node.run("init", "tb_shop_type")


STORE = """
    CREATE TABLE brand (id INT PRIMARY KEY, slug VARCHAR(20) UNIQUE);
    CREATE TABLE category (id INT PRIMARY KEY, parent_id INT, FOREIGN KEY (parent_id) REFERENCES category (id));
    CREATE TABLE product (id INT PRIMARY KEY, brand_id INT, category_id INT,
        FOREIGN KEY (brand_id) REFERENCES brand (id), FOREIGN KEY (category_id) REFERENCES category (id));
    CREATE TABLE product_detail (product_id INT PRIMARY KEY, FOREIGN KEY (product_id) REFERENCES product (id));
    CREATE TABLE logo (id INT PRIMARY KEY, brand_slug VARCHAR(20) UNIQUE,
        FOREIGN KEY (brand_slug) REFERENCES brand (slug));
    CREATE TABLE sku (id INT PRIMARY KEY, product_id INT, CHECK (id > 0),
        FOREIGN KEY (product_id) REFERENCES product (id) ON DELETE CASCADE);
    INSERT INTO brand VALUES (1, 'acme'); INSERT INTO category VALUES (1, NULL), (2, 1);
    INSERT INTO product VALUES (5, 1, 2); INSERT INTO product_detail VALUES (5);
    INSERT INTO logo VALUES (3, 'acme'); INSERT INTO sku VALUES (7, 5), (8, 5)"""
STORE_TABLES = ["sku", "product", "product_detail", "brand", "logo", "category"]


def test_foreign_keys_become_lists_and_relations(new_node, sql):
    sql(STORE)
    node = new_node()
    text = node.run("init", *STORE_TABLES)
    assert relations(text) == {
        "sku": "product(product_id)",
        "product": "brand(brand_id), category(category_id), skus: sku-by-product(id), detail: product-detail(id)",
        "product-detail": "product(product_id)",
        "brand": "products: product-by-brand(id), logo: logo-by-brand-slug(slug)",
        "logo": "brand: brand-by-slug(brand_slug)",
        "category": "parent: category(parent_id), products: product-by-category(id), children: category-by-parent(id)"}
    assert serve(node, text).get("/product/5?include=brand.logo,category.parent,skus,detail").data == {
        "id": 5, "brandId": 1, "categoryId": 2, "detail": {"productId": 5},
        "brand": {"id": 1, "slug": "acme", "logo": {"id": 3, "brandSlug": "acme"}},
        "category": {"id": 2, "parentId": 1, "parent": {"id": 1}},
        "skus": [{"id": 7, "productId": 5}, {"id": 8, "productId": 5}]}
    assert node.get("/category/1?include=children").data["children"] == [{"id": 2, "parentId": 1}]
    assert node.get("/logo/3?include=brand").data["brand"] == node.get("/brand-by-slug/acme").data
    sql("DELETE FROM sku WHERE id = 7")
    wait_until(lambda: node.get("/sku-by-product/5").data == [{"id": 8, "productId": 5}])


def test_a_user_who_may_only_select_gets_the_same_relations(new_node, sql):
    sql(STORE)
    reader = new_node(mysql=sql.add_user(f"SELECT ON {sql.name}.*"))
    assert relations(reader.run("init", *STORE_TABLES)) == relations(new_node().run("init", *STORE_TABLES)) != {}


def test_a_user_with_rights_on_columns_still_gets_the_entity(new_node, sql):
    sql(STORE)
    assert titles(new_node(mysql=sql.add_user("SELECT (id) ON sku")).run("init", "sku")) == ["entity sku"]


def test_a_key_to_a_table_that_is_not_printed_gives_nothing(new_node, sql):
    other = Database(sql.server)
    other.connection.close()
    sql(f"""{STORE}; CREATE TABLE visit (id INT PRIMARY KEY, shop_id BIGINT UNSIGNED,
            FOREIGN KEY (shop_id) REFERENCES {other.name}.tb_shop (id)); CREATE TABLE Product (id INT PRIMARY KEY)""")
    text = new_node().run("init", "sku", "Product", "visit", "tb_shop")
    assert titles(text) == ["entity sku", "entity product", "entity visit", "entity shop"] and not relations(text)


@pytest.mark.slow
def test_a_parent_is_found_in_any_letter_case_where_the_server_does_so(new_node, new_mysql):
    sql = Database(new_mysql("--lower-case-table-names=1"))
    sql(STORE)
    sql.connection.close()
    assert relations(new_node(mysql=sql.settings).run("init", "SKU", "Product"))["sku"] == "product(product_id)"


def test_composite_keys_are_given_in_the_order_of_their_target(new_node, sql):
    sql("""CREATE TABLE ports (code CHAR(3), country CHAR(2), PRIMARY KEY (country, code), UNIQUE (code, country));
           CREATE TABLE voyages (id INT PRIMARY KEY, from_country CHAR(2), from_code CHAR(3), to_country CHAR(2),
               to_code CHAR(3), FOREIGN KEY (from_country, from_code) REFERENCES ports (country, code),
               FOREIGN KEY (to_code, to_country) REFERENCES ports (code, country),
               FOREIGN KEY (to_country, to_code) REFERENCES ports (country, code));
           INSERT INTO ports VALUES ('HAM', 'DE'), ('RTM', 'NL');
           INSERT INTO voyages VALUES (1, 'DE', 'HAM', 'NL', 'RTM')""")
    node = new_node()
    text = node.run("init", "ports", "voyages")
    assert titles(text) == ["entity ports", "entity voyages", "list voyages-by-from", "list voyages-by-to"]
    assert relations(text)["voyages"] == "from: ports(from_country, from_code), to: ports(to_country, to_code)"
    voyage = serve(node, text).get("/voyages/1?include=from,to").data
    assert (voyage.pop("from")["code"], voyage.pop("to")["code"]) == ("HAM", "RTM")
    assert node.get("/ports/NL,RTM?include=voyagesByFrom,voyagesByTo").data == {
        "code": "RTM", "country": "NL", "voyagesByFrom": [], "voyagesByTo": [voyage]}


def test_names_give_way_to_columns_and_to_other_sections(new_node, sql):
    sql("""CREATE TABLE country (id INT PRIMARY KEY, cities INT, a_b INT, aB INT);
           CREATE TABLE city_by_country (id INT PRIMARY KEY);
           CREATE TABLE city (id INT PRIMARY KEY, country INT, founded_by INT, pid INT,
               CONSTRAINT a FOREIGN KEY (country) REFERENCES country (id),
               CONSTRAINT b FOREIGN KEY (founded_by) REFERENCES country (id),
               CONSTRAINT c FOREIGN KEY (pid) REFERENCES city (id))""")
    node = new_node()
    text = node.run("init", "country", "city", "city_by_country")
    assert relations(text) == {
        "country": "cities_by_country: city-by-country-2(id), cities_founded_by: city-by-founded-by(id)",
        "city": "countryRow: country(country), foundedByCountry: country(founded_by), parent: city(pid), "
                "children: city-by-parent(id)"}
    serve(node, text)


def test_long_and_odd_names_still_give_a_file_that_works(new_node, sql):
    child = "a_table_with_a_name_of_forty_characters_"
    columns = ["x" * 60 + "_a", "x" * 60 + "_b", "品牌", "类别", "a #, b", "c (d)", "wide\u3000space", "_", "e`f"]
    quoted = ["`" + column.replace("`", "``") + "`" for column in columns]
    keys = [f"{name} INT, CONSTRAINT `{n}``` FOREIGN KEY ({name}) REFERENCES `父` (id)" for n, name in enumerate(quoted)]
    sql(f"""CREATE TABLE `父` (id INT PRIMARY KEY); CREATE TABLE {child} (id INT PRIMARY KEY, {", ".join(keys)});
            INSERT INTO `父` VALUES (1); INSERT INTO {child} VALUES (1{", 1" * len(columns)})""")
    node = new_node()
    text = node.run("init", "父", child)
    serve(node, text)
    for entity, count in zip(relations(text), (8, 7)):
        fields = re.findall(r"(\w+): ", relations(text)[entity])
        row = node.get(f"/{entity}/1?include={','.join(fields)}").data
        assert len(fields) == count and all(len(field) <= 40 and row[field] for field in fields)


def test_unique_indexes_of_published_exact_columns_become_lookups(new_node, sql):
    sql("""CREATE TABLE item (id INT PRIMARY KEY, code VARCHAR(9) UNIQUE, shelf_id INT, slot INT, weight DOUBLE UNIQUE,
               share_token CHAR(9) UNIQUE, margin INT INVISIBLE UNIQUE, twice INT AS (slot * 2) UNIQUE,
               UNIQUE (shelf_id, slot), UNIQUE (slot, shelf_id), UNIQUE (slot, share_token), KEY (slot));
           INSERT INTO item (id, code, shelf_id, slot) VALUES (1, 'tea', 2, 3)""")
    node = new_node()
    text = node.run("init", "item")
    assert sorted(titles(text)[1:]) == ["lookup item-by-code", "lookup item-by-shelf-slot", "lookup item-by-twice"]
    serve(node, text)
    assert [node.get(f"/item-by-{path}").data["id"] for path in ("code/tea", "twice/6", "shelf-slot/2,3")] == [1] * 3


def test_nothing_leads_to_or_from_a_column_that_is_left_out(new_node, sql):
    sql("""CREATE TABLE venue (id INT PRIMARY KEY, phone CHAR(9) UNIQUE);
           CREATE TABLE gig (id INT PRIMARY KEY, line CHAR(9), receiver_id INT,
               FOREIGN KEY (line) REFERENCES venue (phone), FOREIGN KEY (receiver_id) REFERENCES venue (id))""")
    text = new_node().run("init", "venue", "gig")
    assert titles(text) == ["entity venue", "entity gig"] and "relations" not in text


def test_what_needs_a_table_that_is_commented_out_is_commented_out_with_it(new_node, sql):
    sql("""CREATE TABLE users (id INT PRIMARY KEY, handle CHAR(9) UNIQUE);
           CREATE TABLE review (id INT PRIMARY KEY, user_id INT, FOREIGN KEY (user_id) REFERENCES users (id));
           CREATE TABLE orders (id INT PRIMARY KEY, user_id INT, FOREIGN KEY (user_id) REFERENCES users (id));
           INSERT INTO users VALUES (1, 'ann'); INSERT INTO review VALUES (2, 1)""")
    node = new_node()
    text = node.run("init", "users", "review", "orders")
    assert titles(text) == ["entity review"] and not relations(text)
    assert "\n# Once users is published, relations can have user: users(user_id)\n" in text
    serve(node, text)
    blocks = text.split("\n\n")
    for chosen in (block for block in blocks if block.startswith("# This looks")):
        node.use(text.replace(chosen, uncommented(chosen)))
        node.run("check", "--offline")
    node.use(uncommented(text))
    node.migrate().reload()
    user = wait_until(lambda: node.get("/users-by-handle/ann?include=reviews").json.get("data"))
    assert user["reviews"] == [{"id": 2, "userId": 1}]


@pytest.mark.parametrize("columns", ["session_id CHAR(9) PRIMARY KEY", "n INT, token CHAR(9), PRIMARY KEY (n, token)",
                                     "email VARCHAR(99) UNIQUE"])
def test_a_table_whose_key_is_doubtful_starts_commented_out(new_node, sql, columns):
    sql(f"CREATE TABLE basket ({columns})")
    text = new_node().run("init", "basket")
    assert not titles(text) and "whose key is a secret" in text and titles(uncommented(text)) == ["entity basket"]


def test_without_a_usable_primary_key_the_first_exact_unique_index_is_the_key(new_node, sql):
    sql("""CREATE TABLE tick (at TIMESTAMP PRIMARY KEY, x DOUBLE UNIQUE, a INT, b CHAR(2), n INT,
               UNIQUE (b, a), UNIQUE (n));
           CREATE TABLE heap (n INT, code CHAR(2) UNIQUE, KEY (n));
           INSERT INTO tick VALUES (NOW(), 0.5, 1, 'b', 9); INSERT INTO heap VALUES (4, 'c')""")
    node = new_node()
    text = node.run("init", "tick", "heap")
    assert re.findall(r"(?m)^key = (.*)", text) == ["b, a", "code"]
    assert serve(node, text).get("/tick/b,1").data == node.get("/tick-by-n/9").data
    assert node.get("/heap/c").data == {"n": 4, "code": "c"}


# A column, the condition proposed for it, a value that is shown and one that is hidden.
FLAGS = [
    ("deleted TINYINT NOT NULL", "deleted = 0", "0", "1"),
    ("delete_status INT", "(delete_status = 0 OR delete_status IS NULL)", "NULL", "1"),
    ("isDeleted BIT(1) NOT NULL", "isDeleted = 0", "0", "1"),
    ("del_flag CHAR(1) NOT NULL DEFAULT '0'", "del_flag = '0'", "'0'", "'2'"),
    ("is_del CHAR(1) NOT NULL", "is_del IN ('0', 'N')", "'N'", "'Y'"),
    ("deleted_at TIMESTAMP NULL", "deleted_at IS NULL", "NULL", "NOW()"),
    ("deleted_at DATETIME NOT NULL", "YEAR(deleted_at) <= 1970", "'1970-01-01'", "NOW()"),
    ("delete_time INT NOT NULL", "delete_time = 0", "0", "1700000000"),
    ("published_at DATE", "published_at IS NOT NULL", "'2020-01-01'", "NULL"),
    ("publish_status INT", "publish_status = 1", "1", "NULL"),
    ("`is on sale` BOOL", "`is on sale` = 1", "1", "0"),
    ("active ENUM('No', 'Yes')", "active = 'Yes'", "'Yes'", "'No'"),
    ("enabled CHAR(1) DEFAULT 'N'", "enabled = 'Y'", "'Y'", "'N'"),
    ("post_status VARCHAR(20)", "post_status = 'publish'", "'publish'", "'draft'"),
    ("status ENUM('draft', 'Published')", "status = 'Published'", "'Published'", "'draft'"),
    ("is_on_sale BOOL, deleted BOOL NOT NULL", "is_on_sale = 1 AND deleted = 0", "1, 0", "1, 1"),
]


def test_a_where_is_proposed_for_flags_and_works_once_the_hash_is_off(new_node, sql):
    tables = [f"f{n}" for n in range(len(FLAGS))]
    for table, (column, _, shown, hidden) in zip(tables, FLAGS):
        sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, {column}); "
            f"INSERT INTO {table} VALUES (1, {shown}), (2, {hidden})")
    node = new_node()
    text = node.run("init", *tables)
    assert re.findall(r"(?m)^#where = (.*)", text) == [where for _, where, *_ in FLAGS]
    serve(node, text.replace("#where", "where"))
    for table in tables:
        assert [row and row["id"] for row in node.get(f"/{table}?id=1&id=2").data] == [1, None], table


def test_no_where_is_proposed_where_there_is_no_telling(new_node, sql):
    sql("""CREATE TABLE plain (id INT PRIMARY KEY, status INT, state CHAR(2), can_delete BOOL, deleted_by INT,
           last_active DATETIME, model INT, enabled JSON, published_at DATE NOT NULL, active ENUM('a', 'b'))""")
    assert "where" not in new_node().run("init", "plain")


@pytest.mark.slow
def test_a_thousand_tables_fill_the_file_and_no_more(new_node, sql):
    key, tables = "k" * 60, [f"n{n}" for n in range(1000)]
    sql(f"CREATE TABLE hub ({key} INT PRIMARY KEY)")
    for table in tables:
        sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, up INT, FOREIGN KEY (id) REFERENCES hub ({key}), "
            f"FOREIGN KEY (up) REFERENCES {table} (id))")
    node = new_node()
    result = shopcache("init", "-c", node.config, "hub", *tables)
    assert result.returncode == 0
    assert len(titles(result.stdout)) == 1024 and "room for no more sections" in result.stderr
    node.use(result.stdout)
    node.run("check", "--offline")
    sql(f"DROP DATABASE {sql.name}")
