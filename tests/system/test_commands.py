"""The command line."""

import json

import pytest

from entries import hot_name, now_ms, read_hot
from node import shopcache
from servers import CLOSED_PORT, ROOT, wait_until


def test_help_version_and_bad_usage():
    assert shopcache("--version").stdout.startswith("shopcache 0.")
    for command in ("init", "serve", "check", "migrate", "warm", "cool", "purge", "status"):
        assert f"  {command} " in shopcache("--help").stdout
        assert shopcache(command, "--help").stdout.startswith(f"Usage: shopcache {command} ")
    for arguments, cause in (([], "Usage"), (["wram"], "wram"), (["serve", "--nope"], "nope"),
                             (["cool", "--for", "1s"], "--for"), (["check", "a.conf"], "-c FILE"),
                             (["check", "-c", "/absent"], "/absent")):
        result = shopcache(*arguments)
        assert result.returncode == 2 and cause in result.stderr and not result.stdout


def test_the_shipped_configuration_is_valid():
    assert shopcache("check", "--offline", "-c", ROOT / "etc/shopcache.conf").returncode == 0


def test_warm_pins_ids_for_their_first_ttl(new_node, redis):
    node = new_node()
    redis.set("cache:shop:2", "plain")
    output = node.run("warm", "shop", "2-3", "-", "--for", "1h", input="5, 999\n")
    assert output == "warmed 4 shop ids; 1 with no row, pinned as not found\n"
    assert set(redis.keys("cache:*")) == {f"cache:shop:hot:{id}" for id in (2, 3, 5, 999)}
    assert 3_500_000 < read_hot(redis, 2)["expireTime"] - now_ms() <= 3_600_000
    assert redis.ttl("cache:shop:hot:2") == -1 and read_hot(redis, 999).keys() == {"expireTime"}


def test_warm_shows_progress_on_a_long_list(new_node, redis, sql, to_mysql):
    sql.add_shops(11_000)
    lines = new_node().run("warm", "shop", "1-11000").splitlines()
    assert lines == ["warmed 11000 shop ids", "warmed 5120 of 11000", "warmed 10112 of 11000"]
    assert hot_name(redis, 11_000) == "Shop 11000" and to_mysql.selects == 86


def test_warm_refuses_bad_arguments_before_it_does_anything(new_node, redis):
    node = new_node()
    for arguments, cause in (
            (["shop"], "no ids"), (["1"], 'no entity "1"'), (["shop", "1", "x"], '"x" is not an id'),
            (["shop", "1,000"], "thousands"), (["shop", "9-1"], "backwards"),
            (["shop", "0-1000000"], "more than 1000000"), (["shop", "1", "--for", "20"], "--for")):
        assert cause in node.run("warm", *arguments, status=2)
        assert redis.keys() == [], arguments


def test_cool_makes_an_id_ordinary(start_node, redis):
    node = start_node(local=dict(max_age="1h"), shop=dict(hot_rate="off"))
    node.run("warm", "shop", 1)
    assert node.shop(1).source == "redis"
    assert node.run("cool", "shop", 1) == "cooled 1 shop id\n"
    node.sync()
    assert node.shop(1).source == "loaded"
    assert redis.keys("cache:*") == ["cache:shop:1"]


def test_cool_counts_only_what_it_has_cooled(new_node, redis):
    node = new_node(shop=dict(pin=2), old=dict(table="tb_shop", columns="*", layout="logical"))
    node.run("warm", "shop", "1-2", "--until", "+1h")
    assert node.run("cool", "shop", "1-2").startswith("cooled 1 shop id; 1 still hot: the pin setting has it")
    assert sorted(redis.keys()) == ["cache:shop:hot:2", "shopcache:token", "shopcache:{shop}:lease",
                                    "shopcache:{shop}:pinned"]
    node.run("warm", "old", 1)
    assert node.run("cool", "old", 1).startswith("cooled 0 old ids; 1 still hot: with layout = logical")
    assert sorted(redis.keys("*old*")) == ["cache:old:1", "shopcache:{old}:lease"]


@pytest.mark.each_feed
def test_purge_invalidates_and_keeps_hot_ids_hot(start_node, sql, redis):
    node = start_node(local=dict(max_age="1h"))
    redis.set("cache:shop:1", '{"id":1,"name":"wrong"}')
    redis.set("cache:shop:hot:2", '{"expireTime":9999999999999,"data":{"id":2,"name":"wrong"}}')
    assert [node.shop(id).name for id in (1, 2)] == ["wrong", "wrong"]
    node.run("purge", "shop", "1-2")
    node.sync()
    names = [name for name, in sql("SELECT name FROM tb_shop WHERE id <= 2 ORDER BY id")]
    assert [node.shop(id).name for id in (1, 2)] == names
    assert wait_until(lambda: hot_name(redis, 2)) == names[1]


def test_a_hot_entry_gets_the_invalidated_flag_once_and_long_ids_keep_their_digits(new_node, redis):
    id = 2 ** 63 - 1
    redis.set(f"cache:shop:hot:{id}", json.dumps({"expireTime": 5, "data": {"id": id}}))
    node = new_node()
    for _ in range(2):
        node.run("purge", "shop", id)
    assert redis.get(f"cache:shop:hot:{id}").count("revoked") == 1
    assert read_hot(redis, id) == {"revoked": True, "expireTime": 5, "data": {"id": id}}


def test_check_warns_of_a_user_that_serve_would_refuse(new_node):
    assert 'there is no user "nobody-at-all"' in new_node(server=dict(user="nobody-at-all")).prepare().run("check")


@pytest.mark.each_feed
def test_check_passes_a_working_setup(new_node):
    assert "shop: table `tb_shop`, key `id`, 15 of 15 columns" in new_node().prepare().run("check")


@pytest.mark.parametrize("sections, cause", [
    (dict(redis=dict(address=f"127.0.0.1:{CLOSED_PORT}")), "Connection refused"),
    (dict(redis=dict(password="hunter2")), "password in [redis]"),
    (dict(mysql=dict(password="hunter2")), "Access denied"),
    (dict(shop=dict(table="absent")), "absent' doesn't exist"),
    (dict(shop=dict(columns="name, adress")), 'no column "adress"')])
def test_check_says_what_to_fix(new_node, sections, cause):
    node = new_node(**sections)
    output = node.run("check", status=1)
    assert cause in output and "hunter2" not in output
    node.run("check", "--offline")
