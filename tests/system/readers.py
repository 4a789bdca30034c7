"""Runs tests/reader/reader.c against a node, and turns the responses that it saw into reads for history.py."""

import collections
import functools
import json
import re
import subprocess
import tempfile

from history import BLOCK, LISTS, REFUSED, Read, candidates_of, ids_of, list_of, version_of
from servers import BUILD

# Two lists that share no row, as one query's two inputs.
PAIRS = list(zip(LISTS[:3], LISTS[3:]))
QUERIES = {f"query {name}-pairs": {
    "params": "one: int, other: int", "from": f"a: {name}(type_id = :one), b: {name}(type_id = :other)",
    "sql": "SELECT * FROM a UNION ALL SELECT * FROM b", "order": "id", "total": "on"} for name in ("shop", "fed")}

# `first` and `last` are when those two reads began and ended.
Series = collections.namedtuple("Series", "node path status is_stale count from_nginx first last body")


def paths_of(blocks):
    ids, shifts = ids_of(range(blocks)), range(0, BLOCK * blocks, BLOCK)
    return [*(f"/{name}/{id}" for name in ("shop", "fed") for id in ids),
            *(f"/{name}/{shift + number}" for name in ("shops", "feds") for shift in shifts for number in LISTS),
            *(f"/shop/{id}?include=fed,shops" for id in ids),
            *(f"/{name}-pairs/{shift + one},{shift + other}"
              for name in ("shop", "fed") for shift in shifts for one, other in PAIRS)]


def batches_of(blocks):
    ids = ids_of(range(blocks))
    return [f"/{name}?" + "&".join(f"id={id}" for id in ids[first:first + 100])
            for name in ("shop", "fed") for first in range(0, len(ids), 100)]


class Reader:
    def __init__(self, node, number, seed, depth, pause_ms, paths):
        self.number, self.output = number, tempfile.TemporaryFile(dir=node.folder)
        self.paths = tempfile.NamedTemporaryFile("w", dir=node.folder)
        print(*paths, sep="\n", file=self.paths, flush=True)
        # One that never pauses gets only the time that the servers and the faults leave.
        command = ["nice", "-n", 0 if pause_ms else 19, BUILD / "tests/reader/reader", node.port, depth,
                   pause_ms, seed, self.paths.name]
        self.process = subprocess.Popen(map(str, command), stdin=subprocess.PIPE, stdout=self.output)

    def stop(self):
        self.process.stdin.close()
        assert self.process.wait(60) == 0
        self.paths.close()

    def series(self):
        with self.output:
            self.output.seek(0)
            for line in self.output:
                path, *numbers, body = line.rstrip(b"\n").split(b" ", 9)
                status, is_stale, count, from_nginx, *micros = map(int, numbers)
                times = [each / 1e6 for each in micros]
                yield Series(self.number, path.decode(), status, bool(is_stale), count, from_nginx, times[:2],
                             times[2:], body)


def row_facts(name, id, row):
    return [(name, id, None if row is None else version_of(id, row), None)]


def list_facts(name, number, rows):
    """A list tells of each row that it has, and of each that it could have and lacks."""
    versions = {row["id"]: version_of(row["id"], row) for row in rows}
    assert [row["id"] for row in rows] == sorted(versions), rows
    assert all(list_of(id, version) == number for id, version in versions.items()), (number, rows)
    return [(name, id, versions.get(id), number) for id in candidates_of(number)]


def pair_facts(name, numbers, response):
    assert response.keys() == {"success", "data", "total"} and response["total"] == len(response["data"]), response
    rows = response["data"]
    assert rows == sorted(rows, key=lambda row: row["id"]) and {row["typeId"] for row in rows} <= {*numbers}, rows
    return [fact for number in numbers
            for fact in list_facts(name, number, [row for row in rows if row["typeId"] == number])]


def batch_facts(name, ids, status, body):
    if status in (0, 503):
        return [(name, ids[0], REFUSED, None)]
    response = json.loads(body)
    assert status == 200 and response.keys() == {"success", "data"}, (ids, status, response)
    return [fact for id, row in zip(ids, response["data"], strict=True) for fact in row_facts(name, id, row)]


@functools.lru_cache(5_000)
def facts_of(path, status, body):
    """What a response says, as (entity, id, version, list). It fails on one that is malformed."""
    name, *ids = re.split("[?&]id=", path[1:])
    if ids:
        return batch_facts(name, [*map(int, ids)], status, body)
    name, id = path.partition("?")[0].split("/")[1:]
    if status in (0, 503):
        return [(name, int(id.partition(",")[0]), REFUSED, None)]
    response = json.loads(body)
    if status == 200 and name.endswith("-pairs"):
        return pair_facts(name.removesuffix("-pairs"), [*map(int, id.split(","))], response)
    if status == 404 and name in ("shop", "fed"):
        assert response == dict(success=False, errorMsg="店铺不存在!" if name == "shop" else "not found"), response
        return row_facts(name, int(id), None)
    assert status == 200 and response.keys() == {"success", "data"}, (path, status, response)
    data = response["data"]
    if name in ("shops", "feds"):
        return list_facts(name.removesuffix("s"), int(id), data)
    related = []
    if "?" in path:
        related = row_facts("fed", int(id), data.pop("fed")) + list_facts("shop", data["typeId"], data.pop("shops"))
    return row_facts(name, int(id), data) + related


def reads_of(series):
    """What is owed only grows, and so does what may be shown. So a version that is right in the first and
    the last response of a series is right in those between them."""
    for _, id, version, number in facts_of(series.path, series.status, series.body):
        for began, ended in [series.first, series.last][:series.count]:
            yield Read(id, version, series.node, began, ended, series.is_stale, number)
