"""Today's build, on what each release stored and with what its users' programs ask."""

import contextlib
import json
import re

import pytest

from release import RELEASES, Site
from servers import wait_until


@pytest.fixture(params=sorted(path.name for path in RELEASES.iterdir()))
def site(request, scratch):
    with contextlib.ExitStack() as stack:
        yield Site(request.param, scratch("site"), stack)


def differences(old, new, varies, path=""):
    """Where `new` lacks something that `old` had. It may have more members, unless it is a row."""
    if isinstance(old, dict) and isinstance(new, dict) and (varies or "id" not in old):
        for name in old:
            yield from differences(old[name], new.get(name), varies, f"{path}/{name}")
    elif isinstance(old, list) and isinstance(new, list) and varies and new:
        yield from differences(old[0], new[0], varies, f"{path}/0")
    elif len(set(map(kind_of if varies and path.startswith("/json") else json.dumps, (old, new)))) > 1:
        yield f"{path}: {old!r} has become {new!r}"


def kind_of(value):
    return "number" if type(value) in (int, float) else type(value) if value != [] else None


def test_the_old_routes_commands_and_flags_answer_as_before(site):
    site.restore()
    # The last question removes the change table under the running node.
    site.node.allow_log("shopcache migrate", "shopcache_changes' doesn't exist")
    site.node.start().wait_for_health()
    for question, old in site.read("answers.json"):
        new = site.ask(question)
        if "shows" in question:
            found = re.findall(question["shows"], new["text"])
            new["shows"] = [each for each in old["shows"] if each in found]
        assert list(differences(old, new, question.get("varies"))) == [], question


def test_nothing_that_was_stored_is_lost(site):
    stored, node, redis = site.restore(), site.node, site.redis
    changes = "SELECT seq, entity, old_id, new_id FROM shopcache_changes"
    before = site.sql(changes), site.sql("SELECT * FROM tb_shop")
    node.start().wait_for_health()

    def agenda(name):
        return dict(redis.zrange("hmdp:shopcache:{shop}:" + name, 0, -1, withscores=True))

    # Shop 6's plan has come due. The other plans lie centuries ahead.
    wait_until(lambda: "6" not in agenda("starts"))
    assert agenda("starts") == {"5": stored["hmdp:shopcache:{shop}:starts"]["5"]}
    assert agenda("ends") == stored["hmdp:shopcache:{shop}:ends"]
    assert agenda("pinned").keys() == {*stored["hmdp:shopcache:{shop}:pinned"], "6"} >= {"1", "3", "4", "998"}
    assert {redis.ttl(f"hmdp:cache:shop:hot:{id}") for id in agenda("pinned")} == {-1}
    assert set(before[0]) <= set(site.sql(changes)) and site.sql("SELECT * FROM tb_shop") == before[1]

    # The pending rows have been followed, and the old triggers still report to this build.
    assert {node.shop(id).name for id in (2, 7)} == {"Changed while no node ran"}
    assert [node.shop(id).status for id in (12, 61)] == [404, 200] and node.get("/kind/2").name == "Changed too"
    site.sql("UPDATE tb_shop SET name = 'after the upgrade' WHERE id IN (2, 3)")
    wait_until(lambda: {node.shop(id).name for id in (2, 3)} == {"after the upgrade"})


def test_each_kind_of_entry_is_still_read(site):
    """The entries are put back once the node is up, since a first start may drop what it cannot vouch for."""
    stored, node = site.restore(), site.node
    node.start().wait_for_health()
    wait_until(lambda: not site.sql("SELECT 1 FROM shopcache_changes WHERE done_at IS NULL"))
    for key, status in (("shop:10", 200), ("shop:999", 404), ("shop:hot:3", 200), ("shop:hot:9", 200),
                        ("shop:hot:998", 404), ("kind:1", 200)):
        value = stored["hmdp:cache:" + key].replace('"name":"', '"name":"cached ')
        site.redis.set("hmdp:cache:" + key, value)
        answer = node.get("/" + key.replace(":hot", "").replace(":", "/"))
        assert answer.status == status and answer.source in ("redis", "stale"), key
        assert status == 404 or answer.data == json.loads(value).get("data", json.loads(value))
