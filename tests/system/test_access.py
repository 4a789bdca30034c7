"""Passwords, the least rights, and TLS."""

import re
import subprocess

import pytest

from entries import NEW_SHOP, hot_name
from servers import BUILD, ORACLE, ROOT, Database, MySQL, Redis, free_port, program, wait_until

MANUAL = (ROOT / "docs/install.md").read_text()
HAS_REDIS_TLS = "-DHAVE_REDIS_TLS" in (BUILD / "Makefile").read_text()


def test_the_rights_in_the_manual_are_enough(new_node, sql, redis):
    new_node().migrate()
    grants = re.search(r"```sql\n(.*?)```", MANUAL, re.S)[1]
    sql(grants.replace("hmdp.", f"{sql.name}.").replace("shopcache@", f"{sql.name}@"))
    redis.execute_command(*re.search(r"ACL SETUSER.*?(?=```)", MANUAL, re.S)[0].split())
    node = new_node(redis=dict(user="shopcache", password="secret"), mysql=dict(user=sql.name, password="secret"),
                    shop=dict(pin=2, hot_rate=2, cool_after="1s", hot_ttl="200ms", renew_on_read="on",
                              audit_every="50ms"), local=dict(size=0)).start()
    node.run("check")
    wait_until(lambda: node.shop(1) and hot_name(redis, 1))
    node.rename(1, "new")
    assert node.request("POST", "/shop", NEW_SHOP).data == 61 and node.request("DELETE", "/shop/3").status == 200
    for path in ("/shop-type/list", "/shop/of/name", "/admin/api/hot", "/admin/api/shop/1", "/shop/5", "/shop/5"):
        assert node.get(path).data
    for command in ("warm", "purge", "cool"):
        node.run(command, "shop", 4)
    wait_until(lambda: node.metric("demotions_total") and node.metric("audit_checked_total"))
    sql.wait_for_feed()
    assert redis.acl_log() == [] and "secret" not in node.log


def test_a_redis_password_from_a_file(new_node, redis):
    redis.config_set("requirepass", "p;a ss")
    node = new_node()
    assert "NOAUTH" in node.run("check", status=1)
    (node.folder / "password").write_text("p;a ss\n")
    node.configure(redis=dict(password_file=node.folder / "password"))
    node.run("check")


@pytest.fixture(scope="module")
def certificates(scratch):
    """"own" is for 127.0.0.1. "other" is for another name. Each is its own authority."""
    folder = scratch("tls")
    folder.mkdir()
    for name, subject, names in (("own", "127.0.0.1", "IP:127.0.0.1"), ("other", "db.invalid", "DNS:db.invalid")):
        subprocess.run([program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={subject}",
                        "-addext", f"subjectAltName={names}", "-keyout", f"{name}.key", "-out", f"{name}.pem"],
                       cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("shown, trusted, works", [("own", "own", True), ("own", "other", False),
                                                   ("other", "other", False)])
def test_mysql_over_tls_verifies_the_authority_and_the_name(new_node, scratch, certificates, shown, trusted, works):
    server = MySQL(scratch("mysql"), f"--ssl-cert={certificates}/{shown}.pem", f"--ssl-key={certificates}/{shown}.key",
                   *(["--tls-version=TLSv1.2,TLSv1.3"] if ORACLE else [])).start()
    try:
        sql = Database(server)
        sql("CREATE USER app@localhost IDENTIFIED BY 'pw' REQUIRE SSL; GRANT ALL ON *.* TO app@localhost")
        node = new_node(mysql=dict(address=f"127.0.0.1:{server.port}", user="app", password="pw", database=sql.name,
                                   tls_ca=certificates / f"{trusted}.pem"))
        if works:
            assert node.migrate().start().shop(1).status == 200
            node.stop()
        else:
            assert re.search("SSL|TLS", node.run("check", status=1))
    finally:
        server.stop()


def test_a_mysql_without_tls_is_not_used_in_plain_text(new_node, certificates, to_mysql):
    assert re.search("SSL|TLS", new_node(mysql=dict(tls_ca=certificates / "own.pem")).run("check", status=1))
    assert to_mysql.requests == []


@pytest.mark.parametrize("shown, trusted, works", [("own", "own", True), ("own", "other", False),
                                                   ("other", "other", False)])
def test_redis_over_tls_or_a_clear_refusal(new_node, scratch, certificates, shown, trusted, works):
    port = free_port()
    node = new_node(redis=dict(address=f"127.0.0.1:{port}", tls_ca=certificates / f"{trusted}.pem"), local=dict(size=0))
    if not HAS_REDIS_TLS:
        assert "no hiredis_ssl" in node.run("check", status=2)
        return
    server = Redis(scratch("redis"), "--tls-port", port, "--tls-auth-clients", "no", "--tls-cert-file",
                   certificates / f"{shown}.pem", "--tls-key-file", certificates / f"{shown}.key").start()
    try:
        if works:
            node.migrate().start()
            assert [node.shop(1).source for _ in range(2)] == ["loaded", "redis"]
            node.stop()
        else:
            assert "certificate verify failed" in node.run("check", status=1)
    finally:
        server.stop()
