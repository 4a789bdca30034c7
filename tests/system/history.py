"""What the chaos test's clients saw, and the checker that holds it against the promises."""

import bisect
import collections
import itertools

# Each id has one writer, so its versions are applied in order. `node` is None for plain SQL.
# `ended` is None if the write was not acknowledged; it may have been made all the same.
# `is_revoked` says that Redis took the revocation; if not, other nodes learn of it from the feed.
Write = collections.namedtuple("Write", "id version node began ended is_revoked")

# `version` is None for "not found". `excused` is an answer marked stale while both stores were away.
Read = collections.namedtuple("Read", "id version node began ended excused")

# By `done`, the change table showed every change committed before `began` as revoked.
Barrier = collections.namedtuple("Barrier", "began done")


def is_deletion(id, version):
    """Only some ids are ever deleted, so that "not found" is always false for the others."""
    return id % 4 == 0 and version % 5 == 4


def body_of(id, version):
    return dict(name=f"{id}:{version}", address=f"{version}:{id}:" + "址" * (version % 200), sold=version)


def version_of(id, data):
    """Fails on a body that is torn, or is another shop's."""
    assert data["id"] == id and body_of(id, data["sold"]).items() <= data.items(), (id, data)
    return data["sold"]


class Floor:
    """The highest version that is owed from each moment on."""

    def __init__(self, moments_and_versions):
        pairs = sorted(moments_and_versions)
        self.moments = [moment for moment, _ in pairs]
        self.versions = [0, *itertools.accumulate((version for _, version in pairs), max)]

    def at(self, moment):
        return self.versions[bisect.bisect_left(self.moments, moment)]


def violations(writes, reads, barriers, max_age):
    starts = [barrier.began for barrier in barriers]
    owed, begun = collections.defaultdict(list), collections.defaultdict(list)
    for write in writes:
        begun[write.id].append((write.began, write.version))
        if write.ended is None:
            continue
        if write.node is not None:
            owed["its own node's write", write.id, write.node].append((write.ended, write.version))
            if write.is_revoked:
                owed["another node's write", write.id].append((write.ended + max_age, write.version))
        if (after := bisect.bisect_left(starts, write.ended)) < len(barriers):
            owed["a change in the feed", write.id].append((barriers[after].done + max_age, write.version))
    floors = collections.defaultdict(lambda: Floor([]), {key: Floor(owed[key]) for key in owed})
    ceilings = collections.defaultdict(lambda: Floor([]), {id: Floor(begun[id]) for id in begun})

    for read in reads:
        keys = [("its own node's write", read.id, read.node)]
        if not read.excused:
            keys += [("another node's write", read.id), ("a change in the feed", read.id)]
        least, why = max((floors[key].at(read.began), key[0]) for key in keys)
        most = ceilings[read.id].at(read.ended)
        if read.version is None:
            if not any(is_deletion(read.id, version) for version in range(least, most + 1)):
                yield f"false 404: {read}, with versions {least} to {most}"
        elif read.version < least:
            yield f"older than {why}, version {least}: {read}"
        elif read.version > most:
            yield f"a version that nobody had written: {read}"
