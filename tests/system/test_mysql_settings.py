"""MySQL servers that are not set up as ours are, and what may stand before them."""

import re

import pytest

from change_table import GRANTS
from entries import NEW_SHOP
from node import shopcache
from proxy import FROM
from servers import MYSQL8, Database, mysql_tls_options
from test_schema import outlast_creation_second


def go_through_everything(node, sql):
    """From `init` to `migrate --remove`, with each sort of statement that a node sends."""
    table = node.sections["shop"]["table"]
    assert "columns = id, name, type_id," in node.run("init", table)
    if sql.feed == "triggers":
        assert node.migrate().run("migrate") == "the database is up to date\n"
    report = node.run("check")
    assert ("triggers and their definer" in report) == (sql.feed == "triggers")
    assert not re.search("warning(?!.*LOCK TABLES).*trigger", report)  # Other tests share the server.
    node.start().wait_for_health()
    assert node.get("/readyz").data["feed"] == "on"
    assert node.shop(1).source == "loaded" and node.shop(1).source != "loaded"
    sql("UPDATE tb_shop SET name = 'Café 茶', area = '' WHERE id = 1")
    node.sync()
    assert node.shop(1).name == "Café 茶"
    assert node.put(id=1, name='a"\\b', address="").status == 200
    assert [node.shop(1).data[field] for field in ("name", "area", "address")] == ['a"\\b', "", ""]
    assert node.request("POST", "/shop", NEW_SHOP).data == 61 and node.request("DELETE", "/shop/2").status == 200
    assert sql("SELECT id FROM tb_shop WHERE id IN (2, 61)") == ((61,),) and node.shop(2).status == 404
    for path, count in [("/shop/of/name?name=%22%5C", 1), ("/shop/of/type?typeId=1", 5),
                        ("/shop/of/type?typeId=1&x=120.15&y=30.32", 5)]:
        assert len(node.get(path).data) == count
    node.run("warm", "shop", 3)
    node.run("purge", "shop", "--all")
    node.sync()
    node.stop()
    node.run("migrate", "--remove")
    assert not sql("SHOW TRIGGERS") and not sql("SHOW TABLES LIKE 'shopcache%'")


MODES = "ANSI,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE,PAD_CHAR_TO_FULL_LENGTH,TRADITIONAL"
SETTINGS = [
    dict(sql_mode=MODES + ("" if MYSQL8 else ",ORACLE,EMPTY_STRING_IS_NULL")),
    dict(autocommit=0, completion_type="RELEASE", sql_auto_is_null=1),
    dict(sql_safe_updates=1, sql_select_limit=0, max_join_size=1, sql_big_selects=0),
    dict(lc_messages="de_DE", time_zone="+08:00", sql_quote_show_create=0, character_set_server="latin1"),
    {"transaction_isolation" if MYSQL8 else "tx_isolation": "SERIALIZABLE"},
    {"transaction_read_only" if MYSQL8 else "tx_read_only": 1},
    *([dict(sql_require_primary_key=1, default_storage_engine="MyISAM")] if MYSQL8 else
      [dict(default_storage_engine="MyISAM")])]


@pytest.mark.each_feed
def test_server_wide_settings_change_nothing(new_node, sql, set_global):
    for settings in SETTINGS:
        set_global(**settings)
    go_through_everything(new_node(), sql)


@pytest.mark.slow
@pytest.mark.triggers
@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: next(iter(settings)))
def test_no_server_wide_setting_hides_the_effect_of_another(new_node, sql, set_global, settings):
    set_global(**settings)
    go_through_everything(new_node(), sql)


def test_the_servers_rules_on_values_bind_writes_too(set_global, start_node, sql):
    set_global(sql_mode="NO_ZERO_DATE,NO_ZERO_IN_DATE")
    sql("ALTER TABLE tb_shop ADD opened DATE")
    node = start_node()
    assert node.put(id=1, opened="0000-00-00").refusal(400).startswith("opened ")
    assert node.put(id=1, sold=-1).refusal(400).startswith("sold ")


@pytest.mark.slow
@pytest.mark.triggers
def test_a_table_is_found_in_any_case_where_the_server_ignores_case(new_node, new_mysql):
    sql = Database(new_mysql("--lower-case-table-names=1"))
    settings = dict(sql.settings, database=sql.name.upper())
    go_through_everything(new_node(mysql=settings, shop=dict(table="Tb_Shop")), sql)

    new_node(mysql=settings, shop=dict(table="Tb_Shop")).migrate()
    user = sql.add_user("SELECT ON tb_shop", *GRANTS)
    node = new_node(mysql=settings | user, shop=dict(table="TB_SHOP")).start()
    node.allow_log("is read from MySQL")
    node.wait_for_health()
    outlast_creation_second(sql)
    sql("ALTER TABLE tb_shop ADD motto TEXT, FORCE")
    node.sync()
    assert "altered" in node.get("/readyz").data["bypassed"]["shop"]


@pytest.mark.slow
@pytest.mark.triggers
def test_a_write_invalidates_a_list_whose_table_is_named_in_another_case(new_node, new_mysql):
    sql = Database(new_mysql("--lower-case-table-names=1"))
    node = new_node(mysql=sql.settings, local=dict(max_age="1h"), other=dict(table="TB_Shop", columns="name"),
                    **{"list all": dict(entity="other", limit=1)}).migrate().start()
    node.wait_for_health()
    assert node.get("/other/1").name == node.get("/all").data[0]["name"]
    keeper = node.pause("keeper")
    node.rename(1, "new")
    names = node.get("/other/1").name, node.get("/all").data[0]["name"]
    keeper.resume()
    assert names == ("new", "new")


@pytest.mark.triggers
def test_tables_whose_names_differ_in_case_are_kept_apart(new_node, sql):
    sql("CREATE TABLE Tb_Shop (id INT PRIMARY KEY, v INT) ENGINE MyISAM; INSERT INTO Tb_Shop VALUES (1, 7)")
    new_node(shop=dict(table="Tb_Shop")).run("migrate", status=1)
    go_through_everything(new_node(), sql)
    assert "TB_SHOP' doesn't exist" in new_node(shop=dict(table="TB_SHOP")).run("check", status=1)


@pytest.mark.each_feed
@pytest.mark.parametrize("version", [
    b"8.0.11", *(pytest.param(each, marks=pytest.mark.slow) for each in (b"5.5.30", b"5.5.5-10.6.0-MariaDB"))])
def test_a_proxy_may_greet_with_a_version_of_its_own(new_node, sql, to_mysql, version):
    to_mysql.version = version
    sql("ALTER TABLE tb_shop ADD tags JSON; UPDATE tb_shop SET tags = '[1]'")
    node = new_node()
    go_through_everything(node, sql)
    assert node.prepare().start().shop(5).data["tags"] == [1]


@pytest.mark.slow
@pytest.mark.triggers
def test_tls_needs_no_authority(new_node, new_mysql, certificates):
    sql = Database(new_mysql(*mysql_tls_options(certificates, "other")))
    sql("CREATE USER app@localhost IDENTIFIED BY 'pw' REQUIRE SSL; GRANT ALL ON *.* TO app@localhost")
    sql("SET GLOBAL require_secure_transport = ON")
    settings = dict(sql.settings, user="app", password="pw")
    go_through_everything(new_node(mysql=settings), sql)
    new_node(mysql=dict(settings, tls="required")).migrate().run("check")
    assert "tls in [mysql]" in new_node(mysql=dict(settings, tls="off")).run("check", status=1)


def test_required_tls_never_falls_back_to_plain_text(new_node, to_mysql):
    report = new_node(mysql=dict(tls="required")).run("check", status=1)
    assert ("TLS" in report or "SSL" in report) and not to_mysql.requests
    node = new_node(mysql=dict(tls="off", tls_ca="/dev/null"))
    assert "tls = off and a tls_ca" in shopcache("check", "-c", node.config).stderr


def test_nothing_fails_because_a_firewall_has_dropped_an_idle_connection(start_node, to_mysql, clock):
    node = start_node(server=dict(workers=1), mysql=dict(timeout="4s"), shop=dict(audit_every="off"))
    for request in (lambda id: node.shop(id), lambda id: node.put(id=id, name="new"),
                    lambda id: node.get(f"/shop/of/type?typeId={id}")):
        assert request(1).status == 200
        clock.advance(1.2)
        assert to_mysql.forget_links_that_sent(f"{FROM} `tb_shop` WHERE|^COMMIT".encode())
        assert request(2).status == 200
