"""/openapi.json, and real responses against it."""

import json
import re
import signal
from urllib.parse import quote

import jsonschema
import pytest

from client import TOKEN
from entries import NEW_SHOP
from node import SHOP_TYPES
from servers import wait_until

OWNER, READER = {"Authorization": f"Bearer {TOKEN}"}, {"Authorization": "Bearer reader"}
METHODS = ("get", "put", "post", "patch", "delete")

TABLES = """
    CREATE TABLE t_brand (code VARCHAR(20) PRIMARY KEY, name TEXT);
    CREATE TABLE t_product (id INT AUTO_INCREMENT PRIMARY KEY, brand_code VARCHAR(20), name VARCHAR(8),
        price DECIMAL(8, 2), twice DECIMAL(9, 2) AS (2 * price), t_shelf INT DEFAULT 7, t_draft INT DEFAULT 0);
    CREATE TABLE t_stock (product_id INT, size CHAR(2), count INT, PRIMARY KEY (product_id, size));
    CREATE TABLE t_margin (id INT PRIMARY KEY, markup INT);
    INSERT t_brand VALUES ('a/b', 'Acme');
    INSERT t_product (brand_code, name, price) VALUES ('a/b', 'Hat', 9.5), (NULL, NULL, NULL);
    INSERT t_stock VALUES (1, 'S', 3), (1, 'M', 0);
    INSERT t_margin VALUES (1, 40)"""
STORE = {
    "brand": dict(table="t_brand", columns="name"),
    "product": dict(table="t_product", columns="brand_code, name, price, twice", where="t_draft <> 4711",
                    writable="on", relations="brand(brand_code), stocks(id), margin(id), rivals: margins()"),
    "stock": dict(table="t_stock", columns="count", writable="on"),
    "margin": dict(table="t_margin", columns="markup", readers="token"),
    "list stocks": dict(entity="stock", by="product_id", limit=20),
    "list products": dict(entity="product"),
    "list shelved": dict(entity="product", by="t_shelf", order="t_draft"),
    "list margins": dict(entity="margin"),
    "lookup named": dict(entity="product", by="name"),
    "lookup margin_of": dict(entity="margin", by="markup"),
}


@pytest.fixture
def node(start_node):
    return start_node(**SHOP_TYPES)


def without_repeats(pairs):
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def as_json_schema(value):
    """Encodes "nullable" as JSON Schema does, and refuses fields that a row's schema does not name."""
    if isinstance(value, list):
        return [as_json_schema(each) for each in value]
    if not isinstance(value, dict):
        return value
    value = {name: as_json_schema(each) for name, each in value.items()}
    if "allOf" in value:
        return value["allOf"][1]
    if value.get("nullable"):
        value["type"] = [value["type"], "null"]
    return {"additionalProperties": False, **value} if "properties" in value else value


class Document:
    """The document for one token. Its references, names and parameters are checked as it is read."""

    def __init__(self, node, headers=None):
        self.node, self.headers = node, headers or {}
        self.response = node.get("/openapi.json", self.headers)
        assert self.response.status == 200 and self.response.headers["Content-Type"] == "application/json"
        self.text = self.response.body.decode()
        self.json = json.loads(self.text, object_pairs_hook=without_repeats)
        self.paths, self.schemas = self.json["paths"], self.json["components"]["schemas"]
        self.operations = {(method, path): item[method] for path, item in self.paths.items()
                           for method in METHODS if method in item}
        for reference in set(re.findall(r'"\$ref":"([^"]*)"', self.text)):
            self.resolve({"$ref": reference})
        for names in (self.schemas, [each["operationId"] for each in self.operations.values()]):
            assert all(re.fullmatch("[A-Za-z][A-Za-z0-9]*", name) for name in names)
            assert len({name.lower() for name in names}) == len(names)
        for method, path in self.operations:
            parameters = self.parameters(method, path)
            assert [name for name, each in parameters.items() if each["in"] == "path"] == re.findall("{(.*?)}", path)
            assert len({re.sub("[-_]", "", name.lower()) for name in parameters}) == len(parameters)

    def resolve(self, value):
        if "$ref" not in value:
            return value
        kind, name = value["$ref"].removeprefix("#/components/").split("/")
        return self.json["components"][kind][name]

    def parameters(self, method, path):
        declared = self.paths[path].get("parameters", []) + self.operations[method, path].get("parameters", [])
        return without_repeats([(each["name"], each) for each in map(self.resolve, declared)])

    def check(self, value, holder):
        components = as_json_schema({"schemas": self.schemas})
        if "FoundShop" in self.schemas:
            components["schemas"]["FoundShop"]["properties"].update(components["schemas"]["ShopRow"]["properties"])
        schema = self.resolve(holder)["content"]["application/json"]["schema"]
        jsonschema.Draft4Validator({"allOf": [schema], "components": components}).validate(value)

    def call(self, method, path, *key, query="", body=None, headers=None):
        """Sends a request that the document allows, and checks the response."""
        operation, parameters = self.operations[method, path], self.parameters(method, path)
        assert {*re.findall(r"(\w+)=", query), *(headers or {})} <= parameters.keys()
        for part, parameter in zip(key, parameters.values()):
            jsonschema.Draft4Validator(parameter["schema"]).validate(part)
        if body is not None:
            self.check(body, operation["requestBody"])
        url = re.sub("{.*?}", "{}", path).format(*(quote(str(part), safe="") for part in key))
        response = self.node.request(method.upper(), f"/api{url}?{query}", body, {**self.headers, **(headers or {})})
        declared = operation["responses"].get(str(response.status), operation["responses"]["default"])
        if response.status != 304:
            self.check(response.json, declared)
        return response


@pytest.fixture
def store(new_node, sql):
    sql(TABLES)
    return new_node(server=dict(read_token="reader"), shop=None, **STORE).prepare()


def test_the_document_is_the_same_bare_and_under_api(node):
    document = Document(node)
    assert document.json["openapi"] == "3.0.3" and document.json["servers"] == [{"url": "."}]
    assert node.get("/api/openapi.json").body == document.response.body
    assert document.paths.keys() == {"/shop", "/shop/{id}", "/shop/of/type", "/shop/of/name",
                                     "/shop-type", "/shop-type/{id}", "/shop-type/list"}
    assert node.request("HEAD", "/openapi.json").status == 200
    assert node.request("POST", "/openapi.json").refusal(405)


def test_reads_fit_the_document(store):
    call = Document(store.start(), READER).call
    hat = call("get", "/product/{id}", 1, query="include=brand,stocks,margin,rivals")
    assert hat.data["brand"]["name"] == "Acme" and len(hat.data["stocks"]) == 2
    assert call("get", "/product/{id}", 2, query="include=brand,stocks").data == {"id": 2, "brand": None, "stocks": []}
    assert call("get", "/product/{id}", 3).status == 404
    assert call("get", "/product", query="id=3&id=1&include=brand").data[0] is None
    brand = call("get", "/brand/{code}", "a/b")
    assert call("get", "/brand/{code}", "a/b", headers={"If-None-Match": brand.headers["ETag"]}).status == 304
    assert call("get", "/stock/{productId},{key2}", 1, "S").data["count"] == 3
    assert call("get", "/stock", query="id=1,S&id=1,L").data[1] is None
    assert call("get", "/stocks/{productId}", 1, query="current=1&size=1").json["more"]
    assert call("get", "/stocks", query="id=2&id=1").data[0] == []
    assert len(call("get", "/products", query="include=brand").data) == len(call("get", "/shelved/{key1}", 7).data) == 2
    assert call("get", "/named/{name}", "Hat").data["id"] == 1
    assert call("get", "/named", query="id=Cap").data == [None]


def test_writes_fit_the_document(store):
    document = Document(store.start(), OWNER)
    call = document.call
    assert call("post", "/product", body={"name": "Cap", "price": 2}).data == 3
    assert call("post", "/stock", body={"productId": 3, "size": "XL"}).data == "3,XL"
    read = call("get", "/product/{id}", 3)
    tag = {"If-Match": read.headers["ETag"]}
    assert call("put", "/product", body={**read.data, "price": 3}, headers=tag).status == 200
    assert call("patch", "/product/{id}", 3, body={"name": None}, headers=tag).status == 412
    assert call("patch", "/product/{id}", 3, body={"name": None}).status == 200
    assert call("delete", "/stock/{productId},{key2}", 3, "XL", headers={"If-Match": "*"}).status == 200
    for method, path, body in (("put", "/product", {"name": "Cap"}), ("post", "/stock", {"size": "S"}),
                               ("patch", "/product/{id}", {"id": None}), ("patch", "/product/{id}", {"brand": None}),
                               ("post", "/product", {"name": "Too long a name"})):
        assert store.request(method.upper(), path.format(id=1), body).refusal(400)
        with pytest.raises(jsonschema.ValidationError):
            call(method, path, 1, body=body)


def test_each_column_type_has_its_schema(start_node, sql):
    columns = [("TINYINT(1)", "1", "int32"), ("INT", "-1", "int32"), ("INT UNSIGNED", "4294967295", "int64"),
               ("BIGINT", str(2 ** 62 + 1), None), ("DECIMAL(30, 2)", str(10 ** 20 + 1), None), ("BIGINT", "1", None),
               ("TIMESTAMP NULL", "NOW()", None), ("YEAR", "2021", "int32"), ("BIT(40)", "5", "int64"),
               ("DECIMAL(9, 2)", "1.5", None), ("FLOAT", "1e20", "double"), ("CHAR(2)", "'好好'", None),
               ("SET('a', 'b')", "'a,b'", None), ("BLOB", "'x'", "byte"), ("POINT", "POINT(1, 2)", "byte"),
               ("JSON", "'[1, {}]'", None), ("JSON", "'null'", None), ("DATE", "'2021-12-22'", None),
               ("DATETIME(3)", "NOW()", None), ("TIME", "'-100:00:00'", None)]
    types, values, formats = zip(*columns)
    sql(f"CREATE TABLE t (id BINARY(2) PRIMARY KEY, {', '.join(f'c{n} {each}' for n, each in enumerate(types))});"
        f"INSERT t VALUES (0xabcd, {', '.join(values)})")
    document = Document(start_node(kinds=dict(table="t", columns="*")))
    row = document.schemas["KindsRow"]
    assert document.call("get", "/kinds/{id}", "abcd").data.keys() == row["properties"].keys()
    assert [each.get("format") for each in row["properties"].values()] == ["byte", *formats]
    assert row["required"] == ["id"]


def test_the_fields_that_a_post_needs_and_a_row_always_has_are_required(start_node, sql):
    sql("""CREATE TABLE tea (id INT AUTO_INCREMENT PRIMARY KEY, name TEXT NOT NULL, stock INT NOT NULL DEFAULT 0,
           note TEXT, size ENUM('s', 'l') NOT NULL, price INT NOT NULL, twice INT AS (price * 2))""")
    node = start_node(tea=dict(table="tea", columns="*", writable="on"))
    document = Document(node, OWNER)
    assert {use: document.schemas["Tea" + use].get("required") for use in ("Row", "New", "Update", "Patch")} == dict(
        Row=["id", "name", "stock", "size", "price"], New=["name", "price"], Update=["id"], Patch=None)
    least = dict(name="Sencha", price=3)
    assert document.call("post", "/tea", body=dict(least, note=None)).data == 1
    assert document.call("put", "/tea", body=dict(id=1, stock=2)).status == 200
    assert document.call("get", "/tea/{id}", 1).data["stock"] == 2
    for name in least:
        body = {other: value for other, value in least.items() if other != name}
        assert node.request("POST", "/tea", body).refusal(400) == f"{name} is required"


def test_what_has_no_route_is_only_in_the_schemas_that_need_it(store):
    store.configure(brand=dict(route="off"), stock=dict(route="off"), unused=dict(table="t_brand", columns="name",
                                                                                  route="off"))
    document = Document(store.migrate().start(), OWNER)
    assert not [path for path in document.paths if re.match("/(brand|stock)", path)] and "nused" not in document.text
    assert document.call("get", "/product/{id}", 1, query="include=brand,stocks").data["brand"]["name"] == "Acme"
    assert "stocksMore" in document.schemas["ProductRow"]["properties"]


def test_the_document_is_built_once_and_can_be_revalidated(new_node, to_mysql):
    node = new_node(server=dict(workers=1)).prepare()
    node.configure(gone=dict(table="gone", columns="*"))
    node.allow_log("gone")
    tag = node.start().get("/openapi.json").headers["ETag"]
    keeper = node.pause("keeper")
    tries = to_mysql.count("`gone`")
    assert {node.get("/openapi.json", {"If-None-Match": tag}).status for _ in range(20)} == {304}
    keeper.resume()
    assert to_mysql.count("`gone`") - tries < 10


def test_with_errors_200_a_failure_fits_the_responses_schema(start_node):
    call = Document(start_node(server=dict(errors=200)), OWNER).call
    for response in (call("get", "/shop/{id}", 999), call("delete", "/shop/{id}", 999),
                     call("post", "/shop", body=dict(NEW_SHOP, id=1))):
        assert response.status == 200 and response.json["errorMsg"]


def test_each_token_sees_only_what_it_can_use(store):
    store.start()
    public, reader, owner = (Document(store, headers) for headers in (None, READER, OWNER))
    assert not re.search("margin|markup|rivals|patch|If-Match", public.text, re.I)
    assert Document(store, {"Authorization": "Bearer wrong"}).text == public.text
    assert {path for _, path in reader.operations.keys() - public.operations.keys()} == {
        "/margin", "/margin/{id}", "/margins", "/margin_of", "/margin_of/{markup}"}
    assert {method for method, _ in reader.operations} == {"get"}
    assert sorted(owner.operations[each]["operationId"] for each in owner.operations.keys() - reader.operations) == [
        verb + noun for verb in ("create", "delete", "patch", "update") for noun in ("Product", "Stock")]
    for each, operation in owner.operations.items():
        assert operation.get("security") == (None if each in public.operations else [{"bearer": []}])
    assert not re.search(r"\bt_|shelf|draft|4711", owner.text, re.I)


def test_hidden_sections_change_nothing_in_the_public_document(new_node):
    types = dict(table="tb_shop_type", columns="name")
    alone = new_node(shop=None, a_b=types).prepare().start()
    beside = new_node(shop=dict(readers="token"), **{"a-b": dict(types, readers="token")},
                      a_b=dict(types, relations="shop(id)")).migrate().start()
    assert Document(beside).text == Document(alone).text
    assert Document(beside, OWNER).operations["get", "/a_b/{id}"]["operationId"] == "getAB"


def test_no_shared_cache_keeps_a_fuller_document(store):
    store.nginx.use_microcache()
    store.start()
    for headers in (OWNER, None, READER, None, OWNER):
        response = store.get("/openapi.json", headers)
        assert (b"margin" in response.body, b'"put"' in response.body) == (headers is not None, headers is OWNER)
        assert response.headers["Cache-Control"] == ("private, no-cache" if headers else "no-cache")
        assert response.headers["Vary"] == "Authorization"


def test_awkward_names_stay_apart(start_node, sql):
    fields = ["编号", "c {d}", "it's \"x\" \\", "a_b", "aB", "include", "key1", "key"]
    names = ", ".join(f"`{each}`" for each in fields)
    sql(f"CREATE TABLE t ({', '.join(f'`{each}` INT' for each in fields)}, PRIMARY KEY ({names}));"
        "INSERT t VALUES (1, 2, 3, 4, 5, 6, 7, 8)")
    types = dict(table="tb_shop_type", columns="name", writable="on")
    entities = ["a-b", "a_b", "ab", "a__b", "_", "-", "2fa", "n2fa", "a_b_row", "failure", "found", "shop_", "x" * 40]
    document = Document(start_node(odd=dict(table="t", columns="*", names="column"),
                                   **dict.fromkeys(entities, types)), OWNER)
    for name in entities:
        assert document.call("get", f"/{name}/{{id}}", 4).name == "KTV"
    row = document.call("get", "/odd/{key1},{key2},{key3},{a_b},{key5},{key6},{key7},{key}", *range(1, 9)).data
    assert list(row) == document.schemas["OddRow"]["required"] == fields


def test_hm_dianpings_lists_fit_the_document(node):
    call = Document(node).call
    assert "distance" in call("get", "/shop/of/type", query="typeId=1&x=120.15&y=30.33&current=1&sortBy=score").data[0]
    assert call("get", "/shop/of/name", query="name=a").data and call("get", "/shop-type/list").data


def test_hm_dianpings_lists_are_shown_as_far_as_they_can_be_used(start_node):
    node = start_node(shop=dict(columns="type_id, score"),
                      kind=dict(table="tb_shop_type", columns="*", readers="token"))
    document = Document(node)
    assert document.paths.keys() == {"/shop", "/shop/{id}", "/shop/of/type"}
    parameters = document.parameters("get", "/shop/of/type")
    assert parameters["sortBy"]["schema"]["enum"] == ["score"] and "x" not in parameters
    assert Document(node, OWNER).operations["get", "/shop-type/list"]["security"]


def test_a_table_that_cannot_be_described_is_left_out(store, sql):
    sql("DROP TABLE t_stock")
    store.allow_log("t_stock", "stock")
    document = Document(store.start())
    assert "stock" not in document.text.lower()
    assert document.call("get", "/product/{id}", 1, query="include=brand").name == "Hat"


@pytest.mark.triggers
def test_the_document_is_whole_before_the_keeper_has_seen_the_tables(store, to_mysql):
    hold = to_mysql.hold("shopcache_")
    early = Document(store.start(awaits_keeper=False))
    hold.release()
    store.wait_for_health()
    assert early.text == Document(store).text and "/stocks" in early.paths


def test_the_document_follows_the_columns_and_outlasts_mysql(node, sql, to_mysql):
    workers = node.connect_to_each_worker()
    assert [b"motto" in each.get("/openapi.json").body for each in workers] == [False, False]
    sql("ALTER TABLE tb_shop ADD motto TEXT")
    node.sync()
    assert [b"motto" in each.get("/openapi.json").body for each in workers] == [True, True]
    node.allow_log("MySQL", "mysql")
    to_mysql.refuse()
    assert "motto" in Document(node).text


@pytest.mark.slow
def test_a_document_that_is_too_large_is_refused(new_node, sql):
    sql(f"CREATE TABLE t (id INT PRIMARY KEY, {', '.join(f'c{n:060} INT' for n in range(300))})")
    node = new_node(server=dict(workers=1), shop=None,
                    **{f"e{n}": dict(table="tb_shop", columns="*") for n in range(20)},
                    **{f"w{n}": dict(table="t", columns="*", readers="token", writable="on") for n in range(400)})
    node.allow_log("max_lag", "migrate", "buffered to a temporary file")
    node.start(awaits_keeper=False)
    wait_until(lambda: node.get("/openapi.json", OWNER).status == 503, 120)
    assert "larger than 32 MiB" in node.get("/openapi.json", OWNER).refusal(503)
    assert len(Document(node).paths) == 2 * 20
    node.stop(signal.SIGINT)  # The keeper may still be describing the wide tables.
