"""The long checked run, for "make soak". SOAK_READS and CHAOS_SEED vary it."""

import collections
import os
import re
import shutil
import subprocess
from pathlib import Path
from time import monotonic as now, sleep

import pytest

from breakable import OneRedis, ThreePrimaries
from chaos import DECKS, mysql_server, start_chaos  # noqa: F401
from history import IDS, UNCONFIRMED_TTL, ids_of
from readers import batches_of, paths_of
from servers import FEEDS, ROOT, USES_MODULE
from traffic import KINDS, Readers, Workload

READS = int(os.environ.get("SOAK_READS", 100_000_000))
TOPOLOGIES = dict(single=OneRedis, cluster=ThreePrimaries)

# Of 24, 240, 2,400 and 100,008 rows. A flush comes every few seconds, so the larger the set, the more of its reads
# miss, and the fewer it gets. The batches make up for that: they have every row checked a few times a round.
SPANS = [1, 10, 100, 4167]
READERS = [*(Readers(f"among {blocks * len(IDS):,} rows", paths_of(blocks), count, depth, pause_ms)
             for blocks, count, depth, pause_ms in zip(SPANS, (3, 2, 1, 1), (100, 100, 50, 10), (0, 0, 100, 50))),
           Readers("among all rows, 100 at a time", batches_of(SPANS[-1]), count=1, depth=1, pause_ms=75)]

# The shipped defaults, in place of the tests' long timeouts, and the dialect of any entity that is not named "shop".
# A long rest lets the caches refill, and ends the time in which the last fault excuses a read.
DEFAULTS = Workload(dict(redis=dict(timeout=None), mysql=dict(timeout=None), docs=dict(hot_ttl=None),
                         shop=dict(dialect="standard")),
                    max_age=UNCONFIRMED_TTL, max_lag=5, mysql_timeout=3, readers=READERS, spans=SPANS,
                    write_pause=0.25, rest=(0.5, 5))

# A leak shows only in a process that lives on, so the faults that replace some come before the rounds.
REPLACING = ("killed", "shorten_ttl", "publish_column")
LEAST_ROUNDS = 3
# The readers pick at random, so three rounds may leave a row unread. One that is unread after six is a failure.
ROUNDS_TO_READ_ALL = 6

# Resident memory moves by megabytes with what malloc keeps of the large rows. The heap in use shows a leak.
SLACK = {"heap KiB": 512, "resident KiB": 16 << 10, "shared KiB": 0, "descriptors": 2}
# A worker's four loaders and its rebuild thread. Each has a link to MySQL and to each primary, from its first use.
BLOCKING_THREADS = 5

# A rule, the violation to expect without it, and the edit that takes it out.
RULES = {
    "a_write_invalidates_the_modules_responses": (
        r"older than its own node's write.* node=0,", "src/shm/node.c",
        "response_cache_invalidate_id(health->response_cache, index);", ""),
    "a_write_invalidates_the_list_that_its_row_left": (
        r"older than its own node's write.* list=\d", "src/worker/write.c",
        "write->kind == MODIFY_INSERT || look_at_row(write, backends, &look);", "look.is_found = true;"),
    "the_feed_invalidates_the_list_that_a_row_joins": (
        r"false absence.* list=\d", "src/query/change.c", "if (!change->has_row[side])",
        "if (!change->has_row[side] || (side && change->keeps && change->has_row[SIDE_BEFORE]))"),
    "the_feed_ends_local_copies": (
        r"older than (a committed change|max_lag|another node's write)", "src/feed/follow.c",
        "            node_move_generation(backends", "            if (false) node_move_generation(backends"),
    "a_response_past_max_lag_says_so": (
        r"older than max_lag", "src/worker/query.c",
        "(is_cached && copies_may_be_stale(worker, entity, stamp, now))", "false"),
}

# What a copy of the source does without, to be built anew. build-aux stays.
LEFT_OUT = (".git", "build", "build-[!a]*", "config.status", "*.o")

# The build whose clock can be moved. With the plain one, the fault that steps a clock would do nothing.
PROGRAM = "tests/clock/shopcache"


def run_round(chaos, decks, is_wanted=lambda name: True):
    """Returns the seconds of reading and of judging."""
    for node in chaos.traffic.nodes:  # The servers and the faults come before the hits.
        os.setpriority(os.PRIO_PROCESS, dict(processes(node))["nginx"], 1)
    began = now()
    with chaos.traffic.running():
        chaos.play(decks, is_wanted)
    ended = now()
    chaos.traffic.assert_guarantees_kept(refused_share=0.5)
    return collections.Counter(reading=ended - began, judging=now() - ended)


def links_of(folder):
    """Its TCP sockets, with those that the server has closed."""
    return sum(os.readlink(each).startswith("socket:") and os.getxattr(each, "system.sockprotoname") == b"TCP\0"
               for each in (folder / "fd").iterdir())


def measure(node, role, pid, primaries):
    folder = Path(f"/proc/{pid}")
    shared = re.findall(r"(?m)^(\w+)-(\w+) ...s ", (folder / "maps").read_text())
    sample = {"resident KiB": int(re.search(r"RssAnon:\s+(\d+)", (folder / "status").read_text())[1]),
              "shared KiB": sum(int(end, 16) - int(start, 16) for start, end in shared) // 1024,
              "descriptors": len(os.listdir(folder / "fd"))}
    if role == "worker":  # Its links come and go, so they have a ceiling in place of a floor.
        links = links_of(folder)
        assert links <= BLOCKING_THREADS + (BLOCKING_THREADS + 1) * primaries  # The event loop has none to MySQL.
        sample["descriptors"] -= links
    if role in ("keeper", "worker"):  # The least since the last sample: at any one time, a link may hold a large row.
        reports = node.folder / f"heap.{pid}"
        sample["heap KiB"] = min(map(int, reports.read_text().split()))
        reports.unlink()
    return sample


def processes(node):
    proxy, = subprocess.check_output(["pgrep", "-P", str(node.nginx.process.pid)]).split()
    return [("master", node.process.pid), ("nginx", int(proxy)),
            *((role, pid) for role in ("keeper", "worker") for pid in node.pids(role))]


def measure_all(chaos):
    sleep(3)  # nginx closes its idle connections to the workers after 2 s.
    return {(number, role, pid): measure(node, role, pid, len(chaos.breaker.redis.proxies))
            for number, node in enumerate(chaos.traffic.nodes) for role, pid in processes(node)}


def growth(samples):
    """For each role, the most by which a process's lowest sample rose from the first half of its rounds to the
    second. A leak raises that floor. Peaks do not tell: a link to MySQL keeps the buffer of its largest row."""
    gains = collections.defaultdict(list)
    for (number, role, _), series in samples.items():
        for name in series[0]:
            values = [sample[name] for sample in series]
            gains[role, name].append(min(values[len(values) // 2:]) - min(values[:len(values) // 2]))
            print(f"node {number}, {role}, {name}:", *values)
    return {key: max(each) for key, each in gains.items()}


@pytest.fixture(scope="module")
def build_without(scratch):
    folder = scratch("source")
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(*LEFT_OUT))
    subprocess.run(["./configure", "--quiet", "--without-nginx-source"], cwd=folder, check=True)

    def build(rule):
        _, name, old, new = RULES[rule]
        text = (folder / name).read_text()
        assert text.count(old) == 1
        (folder / name).write_text(text.replace(old, new))
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", PROGRAM], cwd=folder, check=True, capture_output=True)
        (folder / name).write_text(text)
        return folder / PROGRAM
    return build


@pytest.mark.binlog
@pytest.mark.parametrize("rule", RULES)
def test_a_build_is_caught_without_the_rule_that(start_chaos, build_without, rule):  # noqa: F811
    chaos = start_chaos("servers", DEFAULTS, program=build_without(rule))
    for node in chaos.traffic.nodes:
        node.allow_log("differed from MySQL")
    with pytest.raises(AssertionError, match=r"(?m)^" + RULES[rule][0]) as caught:
        for _ in range(5):
            run_round(chaos, "servers")
    print(f"\nwithout the rule that {rule}:", *str(caught.value).splitlines()[:2], chaos, sep="\n  ")


@pytest.mark.each_feed
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_nothing_is_wrong_and_nothing_grows(start_chaos, feed, topology, monkeypatch):  # noqa: F811
    # What a thread's cache holds would count as in use.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
    assert USES_MODULE, "the soak needs nginx's module"
    chaos = start_chaos(DECKS, DEFAULTS, TOPOLOGIES[topology], preloads=["heap_report"])
    tally, samples = chaos.traffic.tally, collections.defaultdict(list)
    ids = set(ids_of(range(SPANS[-1])))
    count, seconds = 0, run_round(chaos, DECKS, lambda name: name in REPLACING)
    measure_all(chaos)  # Leaves out the time in which the processes started.
    while ((count := count + 1) <= (LEAST_ROUNDS if chaos.traffic.ids_read == ids else ROUNDS_TO_READ_ALL)
           or tally["checked"] < READS / len(FEEDS) / len(TOPOLOGIES)):
        seconds += run_round(chaos, DECKS, lambda name: name not in REPLACING)
        for process, sample in measure_all(chaos).items():
            samples[process].append(sample)
        print(f"\n{feed}, {topology}, round {count}:", *(f"{each:.0f} s {name}," for name, each in seconds.items()),
              chaos, flush=True)
    assert all(tally[name] for name in (*KINDS.values(), "by the module", "marked stale"))
    assert chaos.traffic.ids_read == ids
    assert len(samples) == 5 * len(chaos.traffic.nodes), "a process was replaced"
    gains = growth(samples)
    print(gains)
    assert {key: gain for key, gain in gains.items() if gain > SLACK[key[1]]} == {}
