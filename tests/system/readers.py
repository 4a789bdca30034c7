"""Runs tests/reader/reader.c against a node, and turns the responses that it saw into reads for history.py."""

import collections
import functools
import json
import subprocess
import tempfile

from history import IDS, LISTS, REFUSED, Read, list_of, lists_of, version_of
from servers import BUILD

PATHS = [*(f"/{name}/{id}" for name in ("shop", "fed") for id in IDS),
         *(f"/{name}/{id}" for name in ("shops", "feds") for id in LISTS),
         *(f"/shop/{id}?include=fed,shops" for id in IDS)]

# `first` and `last` are when those two reads began and ended.
Series = collections.namedtuple("Series", "node path status is_stale count from_nginx first last body")


class Reader:
    def __init__(self, node, number, seed, depth, pause_ms, paths):
        self.number, self.output = number, tempfile.TemporaryFile(dir=node.folder)
        # One that never pauses gets only the time that the servers and the faults leave.
        command = ["nice", "-n", 0 if pause_ms else 19, BUILD / "tests/reader/reader", node.port, depth,
                   pause_ms, seed, *paths]
        self.process = subprocess.Popen(map(str, command), stdin=subprocess.PIPE, stdout=self.output)

    def stop(self):
        self.process.stdin.close()
        assert self.process.wait(60) == 0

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
    return [(name, id, versions.get(id), number) for id in IDS if number in lists_of(id)]


@functools.cache
def facts_of(path, status, body):
    """What a response says, as (entity, id, version, list). It fails on one that is malformed."""
    name, id = path.partition("?")[0].split("/")[1:]
    if status in (0, 503):
        return [(name, int(id), REFUSED, None)]
    response = json.loads(body)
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
    for name, id, version, number in facts_of(series.path, series.status, series.body):
        for began, ended in [series.first, series.last][:series.count]:
            yield Read(id, version, series.node if name == "shop" else None, began, ended, series.is_stale, number)
