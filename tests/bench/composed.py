"""Whole pages: one with ?include=, and hm-dianping's home page while its shops are written and searched."""

import collections
import itertools
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import peers
from proxy import FROM, MySQLProxy
from throughput import MANY_SHOPS, MODULE, RETURN, WORKERS
from wrk import Entrant, compare, versus

PHP = """<?php
$db = new PDO('mysql:host=127.0.0.1;port=%d;dbname=%s;charset=utf8mb4', 'root', '', [PDO::ATTR_PERSISTENT => true]);
function rows($db, $sql, $id) {
    $statement = $db->prepare($sql);
    $statement->execute([$id]);
    return $statement->fetchAll(PDO::FETCH_ASSOC);
}
$id = (int) basename($_SERVER['DOCUMENT_URI']);
$product = rows($db, 'SELECT id, brand_id, name, price FROM product WHERE id = ? AND shown = 1', $id)[0];
$product['brand'] = rows($db, 'SELECT id, name, logo FROM brand WHERE id = ?', $product['brand_id'])[0];
$product['skus'] = rows($db, 'SELECT id, product_id, code, price, stock FROM sku WHERE product_id = ? '
    . 'ORDER BY price DESC, id LIMIT 100', $id);
$body = json_encode(['success' => true, 'data' => $product], JSON_UNESCAPED_SLASHES);
header('Content-Type: application/json');
header('Content-Length: ' . strlen($body));
echo $body;
"""

PAGE = dict(product=dict(table="product", columns="brand_id, name, price", names="column", where="shown = 1",
                         relations="brand(brand_id), skus(id)"),
            brand=dict(table="brand", columns="name, logo"), single=dict(table="single", columns="*"),
            sku=dict(table="sku", columns="product_id, code, price, stock", names="column"),
            **{"list skus": dict(entity="sku", by="product_id", order="price desc")})


def page(stack):
    stack.sql("CREATE TABLE brand (id INT PRIMARY KEY) SELECT seq id, CONCAT('Brand ', seq) name, "
              " CONCAT('/logos/', MD5(seq), '.png') logo FROM seq_1_to_100;"
              "CREATE TABLE product (id INT PRIMARY KEY) SELECT seq id, 1 + seq % 100 brand_id, "
              " CONCAT('Product ', MD5(seq)) name, 1999 price, 1 shown FROM seq_1_to_10000;"
              "CREATE TABLE sku (id INT PRIMARY KEY, product_id INT, KEY (product_id)) SELECT seq id, "
              " 1 + seq % 10000 product_id, LEFT(MD5(seq), 18) code, CRC32(seq) % 9999 price, seq % 500 stock "
              " FROM seq_1_to_200000;"
              "CREATE TABLE single (id INT PRIMARY KEY, body TEXT)")
    node = stack.node(shop=None, **PAGE).start()
    path = "/product/1?include=brand,skus"
    response = node.get(path)
    assert len(response.data["skus"]) == 20
    stack.sql("INSERT INTO single VALUES (1, REPEAT('x', %s))",
              len(response.body) - len('{"success":true,"data":{"id":1,"body":""}}'))
    assert len(node.get("/single/1").body) == len(response.body)
    sent = node.connect().send("GET", "/product/1", QUERY_STRING="include=brand,skus").result()
    php = peers.php(stack, PHP % (stack.mysql.port, stack.sql.name))
    ports = {RETURN: peers.nginx_return(stack, response),
             MODULE: stack.node(module=True, shop=None, **PAGE).start().port,
             "FastCGI ceiling": peers.ceiling(stack, node, sent), WORKERS: node.port}
    runs = compare(stack, f"A page of {len(response.body):,} bytes", {
        **{name: Entrant(port, path=path, body=response.json) for name, port in ports.items()},
        "shopcache, one row of that size": Entrant(node.port, path="/single/1", body=node.get("/single/1").json),
        "php-fpm + MySQL": Entrant(php, path="/shop/1", body=response.json)})
    for name in (MODULE, WORKERS):
        versus(runs, name, "php-fpm + MySQL")
    count_warm_queries(stack, path)


def count_warm_queries(stack, path):
    """Without the audit and the refresh of hot ids, which read MySQL whether or not anyone asks."""
    proxy = MySQLProxy(stack.mysql.port)
    stack.callback(proxy.close)
    quiet = {name: settings if " " in name else dict(settings, audit_every="off", hot_rate="off")
             for name, settings in PAGE.items()}
    node = stack.node(proxy.port, shop=None, redis=dict(prefix="quiet:"), **quiet).start()
    node.wait_for_health()
    node.get(path)
    before = proxy.count(reads := FROM + " `(product|brand|sku)`")
    assert all(node.get(path).data for _ in range(5000))
    print(f"5,000 warm pages make {proxy.count(reads) - before} queries")


def home(stack):
    """32 visitors, 20 writes a second to random shops, and 16 clients that search without a pause."""
    node = stack.node(kind=dict(table="tb_shop_type", columns="*")).start()
    node.wait_for_health(seconds=120)
    is_over, responses = threading.Event(), collections.defaultdict(list)

    def repeat(name, request, pause):
        while not is_over.wait(pause):
            began = time.monotonic()
            responses[name].append((request().status, time.monotonic() - began))

    words = itertools.count()
    jobs = [("type list", lambda: node.get("/shop-type/list"), 0.05)] * 16 + [
        ("pages of a type", lambda: node.get(
            f"/shop/of/type?typeId={random.randint(1, 10)}&current={random.randint(1, 3)}"), 0.05)] * 16 + [
        ("writes", lambda: node.put(id=random.randint(1, MANY_SHOPS), sold=random.randint(1, 9999)), 0.05)] + [
        ("searches", lambda: node.get(f"/shop/of/name?name=none{next(words)}"), 0)] * 16
    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(repeat, *job) for job in jobs]
        time.sleep(20)
        is_over.set()
        for each in running:
            each.result()
    print("\n| The home page, for 20 s | Requests | Refused | Median, ms | p99, ms |\n|---|--:|--:|--:|--:|")
    for name, each in responses.items():
        times = sorted(seconds * 1000 for _, seconds in each)
        print(f"| {name} | {len(each):,} | {sum(status != 200 for status, _ in each)} "
              f"| {statistics.median(times):.1f} | {times[len(times) * 99 // 100]:.1f} |")
