"""The manual and the demo say what is true."""

import json
import os
import re
import signal
import subprocess

import pytest
import redis

from client import Pending
from node import is_running
from servers import BUILD, MODULE, ROOT, accepts, free_port, program, wait_until


def test_the_manual_lists_every_setting_with_its_default():
    socket, = re.findall("#define DEFAULT_SOCKET (.*)", (ROOT / "src/base/default_paths.h").read_text())
    source = (ROOT / "src/config/settings.c").read_text().replace("DEFAULT_SOCKET", socket)
    declared = set()
    for others, macro, key, default in re.findall(
            r'\{((?:1U << \w+[ |,]+)*)([A-Z_]*)[("](\w+)[)"], (?:offsetof\(.*?\), )?[^,}]+'
            r'(?:,\s+(?:\.initial = )?"([^"]*)")?', source):
        sections = re.findall(r"SECTION_(\w+)", others) + macro.split("_OR_")
        declared |= {(section.lower(), key, default) for section in sections if section}
    documented = {
        (part.split("]")[0].split()[0], key, default)
        for part in (ROOT / "docs/configuration.md").read_text().split("\n## [")[1:]
        for key, default in re.findall(r"(?m)^\| `(\w+)` \| (?:`([^`]*)` )?\|", part)}
    assert len(declared) > 20 and documented == declared


def test_the_manual_lists_every_metric(start_node):
    node = start_node(**{"list shops": dict(entity="shop")})
    exported = set(re.findall(r"# TYPE shopcache_(\w+)", node.get("/metrics").body.decode()))
    assert exported == set(re.findall(r"(?m)^\| `(\w+)` \|", (ROOT / "docs/monitoring.md").read_text()))


def blocks(language, page):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def words_of(macro):
    """The words in the strings of a macro, and of the macros that it names."""
    source = "".join((ROOT / "src/config" / name).read_text() for name in ("token.h", "sql_words.h"))
    body = re.search(rf"#define {macro} (.*)", source.replace("\\\n", ""))[1]
    return {word for text, name in re.findall(r'"(.*?)"|(\w+)', body)
            for word in (words_of(name) if name else text.split())}


def test_the_manual_lists_the_functions_that_where_takes():
    documented = re.search(r"\| Functions \|(.*)", (ROOT / "docs/pages.md").read_text())[1]
    assert set(re.findall(r"\w+", documented)) == words_of("TOKEN_ROW_FUNCTIONS")


def test_the_manual_lists_the_functions_that_a_query_takes():
    documented = re.search(r"### Functions\n(.*?)\n#", (ROOT / "docs/queries.md").read_text(), re.S)[1]
    assert set(re.findall(r"`(\w+)`", documented)) == words_of("SQL_FUNCTIONS")


@pytest.mark.slow
def test_the_demo_serves_the_walkthroughs_and_stops_cleanly(scratch):
    if BUILD not in (ROOT, ROOT / "build"):
        pytest.skip("the demo makes its own build, which the plain test run covers")
    for name in ("nginx", "mariadbd", "redis-server", "curl"):
        program(name)
    port, folder, hit = free_port(), scratch("demo"), "nginx" if MODULE.exists() else "local"

    def is_well():
        return Pending(port, "GET", "/readyz").result().json.get("data") == dict(redis="up", mysql="up", feed="on")

    def connect_to_redis():
        return redis.Redis(unix_socket_path=str(folder / "redis.sock"))

    with subprocess.Popen([ROOT / "scripts/demo", "--port", str(port), "--dir", folder],
                          stdout=subprocess.PIPE, text=True) as demo:
        try:
            exports = next(line for line in demo.stdout if "export DEMO" in line)
            wait_until(is_well)
            wait_until(lambda: Pending(port, "GET", "/shop/1").result().detail == hit)
            assert "feed =" not in (folder / "shopcache.conf").read_text()

            def run(script):
                return subprocess.run(["bash", "-ec", exports + script], check=True, cwd=ROOT, capture_output=True,
                                      text=True, errors="replace").stdout

            def kill_redis():
                os.kill(connect_to_redis().info()["process_id"], signal.SIGKILL)

            kill_redis()
            assert next(line for line in demo.stdout if "has stopped" in line).endswith("demo start redis\n")
            run("scripts/demo start redis")
            wait_until(lambda: is_well() and connect_to_redis().exists("cache:shop:hot:1"))
            output, pages = (run("".join(blocks("sh", page))) for page in ("walkthrough.md", "pages.md"))
            servers = subprocess.check_output(["pgrep", "-P", str(demo.pid)]).split()
            kill_redis()
        finally:
            demo.send_signal(signal.SIGTERM)
    assert re.match(r'detail=loaded\n(.*\n)(detail=(nginx|local)\n\1){2}detail=loaded\n"name":"Renamed by SQL"',
                    output), output
    assert re.search(r'detail=stale\n"name":"OLD .*detail=redis\n"name":"(?!OLD).*'
                     r'"name":"New name"\n\{"expireTime":\d+,"data":\{"id":3,"name":"New name"', output, re.S), output
    assert re.search(r'detail=loaded\n.*fwd=stale.*detail=stale\n.*database is unavailable.*\n"name":.*\n$', output)
    product, before, after = map(json.loads, pages.splitlines()[-3:])
    assert product == json.loads(blocks("json", "pages.md")[0])
    assert [len(each["data"]["products"]) for each in (before, after)] == [2, 1]
    assert set(blocks("ini", "pages.md")[0].splitlines()) <= set((folder / "store.conf").read_text().splitlines())
    assert demo.returncode == 0 and not accepts(port) and not list(folder.glob("*.sock"))
    assert len(servers) >= 4 and not any(is_running(int(pid)) for pid in servers)


def test_the_alert_rules_name_metrics_that_exist(node):
    named = set(re.findall(r"shopcache_\w+", (ROOT / "etc/shopcache.rules.yml").read_text()))
    assert "shopcache_entity_lag_seconds" in named
    assert named <= set(re.findall(r"# TYPE (\w+)", node.get("/metrics").body.decode()))


def test_the_manuals_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
            assert target.exists() and anchor in ["", *(re.sub(r"[^\w-]", "", each.lower().replace(" ", "-"))
                                                        for each in titles)], (page, path, anchor)
