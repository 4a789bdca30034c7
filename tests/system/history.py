"""What the chaos test's clients saw, and the checker that holds it against the guarantees."""

import bisect
import collections
import functools
import itertools

# Each id has one writer, so its versions are applied in order. `node` is None for plain SQL.
# `ended` is None if the write was not acknowledged; it may have been made all the same.
# `is_invalidated` says that Redis took the invalidation; if not, other nodes learn of it from the feed.
Write = collections.namedtuple("Write", "id version node began ended is_invalidated")

# `version` is None for "not found", and REFUSED for a 503 or a broken connection.
# `is_stale` is "fwd=stale". `list` names the list that had the row, or lacked it.
Read = collections.namedtuple("Read", "id version node began ended is_stale list", defaults=[None])
REFUSED = "refused"

# What the test did to a part: "MySQL", "Redis", "keeper" or "worker".
# During a "restore" the table itself lacks rows. "triggers" is the moment at which they stop recording.
Fault = collections.namedtuple("Fault", "part began ended")

# The rows come in blocks. These are the first block's, and each further block adds BLOCK to both.
IDS = range(1, 25)
LISTS = range(101, 107)  # values of type_id that no other shop has
BLOCK = 100

# Seconds. Both are far above what a node needs, so that a busy machine is no violation.
FEED_DELAY = 2  # from a commit to its invalidation
RECOVERY = 2.5  # from the end of a fault until the node has got over it

# Seconds. Whatever max_age is, a copy lasts this long at most unless the keeper confirms it.
UNCONFIRMED_TTL = 1


def is_deletion(id, version):
    """Only some ids are ever deleted, so that "not found" is always false for the others."""
    return id % 4 == 0 and version % 5 == 4


def ids_of(blocks):
    return [BLOCK * block + id for block in blocks for id in IDS]


def lists_of(id):
    block, id = divmod(id, BLOCK)
    return [BLOCK * block + LISTS[each % len(LISTS)] for each in (id, id + 1)]


@functools.cache
def candidates_of(number):
    """The ids that this list has at one time or another."""
    return [id for id in ids_of([(number - LISTS[0]) // BLOCK]) if number in lists_of(id)]


def list_of(id, version):
    """A row moves from one of its two lists to the other with every third version."""
    return lists_of(id)[version // 3 % 2]


def is_absent(read, version):
    return is_deletion(read.id, version) or read.list not in (None, list_of(read.id, version))


def body_of(id, version):
    return dict(id=id, name=f"{id}:{version}", typeId=list_of(id, version), images="",
                address=f"{version}:{id}:" + "址" * (version % 200), x=1, y=2, sold=version, comments=3, score=4)


def version_of(id, data):
    """Fails on a row that is torn, or is another shop's. Its two times are MySQL's, and are not compared."""
    times = dict(createTime=data["createTime"], updateTime=data["updateTime"])
    assert data == dict(body_of(id, data["sold"]), **times), (id, data)
    return data["sold"]


class Floor:
    """The highest version that is owed from each moment on."""

    def __init__(self, moments_and_versions):
        pairs = sorted(moments_and_versions)
        self.moments = [moment for moment, _ in pairs]
        self.versions = [0, *itertools.accumulate((version for _, version in pairs), max)]

    def at(self, moment):
        return self.versions[bisect.bisect_left(self.moments, moment)]


class Outages:
    """The stretches of time in which these parts had a fault, or the node was getting over one."""

    def __init__(self, faults, *parts):
        pairs = sorted((fault.began, fault.ended + RECOVERY) for fault in faults if fault.part in parts)
        self.starts = [began for began, _ in pairs]
        self.ends = [float("-inf"), *itertools.accumulate((ended for _, ended in pairs), max)]

    def end_of_last_before(self, moment):
        return self.ends[bisect.bisect_right(self.starts, moment)]

    def touch(self, read):
        return self.end_of_last_before(read.ended) >= read.began

    def calm_for(self, seconds, since):
        """When there has first been that long a stretch with no outage."""
        while (end := self.end_of_last_before(since + seconds)) > since:
            since = end
        return since + seconds


def entries_changed(write, previous):
    """The row, and the lists that it was in before and after. An earlier move is owed by the write that made it."""
    versions = [each.version for each in (previous, write) if each.ended]
    return {None, *(list_of(write.id, each) for each in versions if not is_deletion(write.id, each))}


def may_outlast_max_lag(read, faults, max_lag):
    """A read that went to Redis just before a keeper's lag reached max_lag is rightly marked when it comes back.
    The lag may have begun before the fault, so this is true of any read in the fault's first max_lag."""
    return any(fault.part == "keeper" and read.began <= fault.began + max_lag and fault.began <= read.ended
               for fault in faults)


def violations(writes, reads, faults, max_age, max_lag):
    """Judges by the clients' own clocks and the faults that the test made. The feed's own state plays no part."""
    no_feed, no_mysql = Outages(faults, "MySQL", "keeper", "restore"), Outages(faults, "MySQL")
    no_response, no_redis = Outages(faults, "MySQL", "worker"), Outages(faults, "Redis")
    no_table = Outages(faults, "restore")
    # A keeper looks at the triggers once a second, and confirms copies until then. Only a max_age ends those sooner.
    unrecorded = Outages(faults if max_age >= UNCONFIRMED_TTL else [], "triggers", "restore")
    owed, begun = collections.defaultdict(list), collections.defaultdict(list)
    latest, first = {}, Write(None, 0, None, -2, -1, False)
    for write in writes:
        entries, latest[write.id] = entries_changed(write, latest.get(write.id, first)), write
        begun[write.id].append((write.began, write.version))
        if write.ended is None:
            continue
        due = no_feed.calm_for(FEED_DELAY, write.ended) + max_age
        for entry in entries if write.node is not None else []:
            owed["its own node's write", write.id, entry, write.node].append((write.ended, write.version))
            # A Redis that fails before the feed has the change may lose its invalidation.
            if (write.is_invalidated and no_redis.end_of_last_before(due) < write.began + RECOVERY
                    and not unrecorded.touch(write)):
                owed["another node's write", write.id, entry].append((write.ended + max_age, write.version))
        owed["a committed change", write.id].append((due, write.version))
        owed["max_lag", write.id].append((write.ended + max_lag, write.version))
    floors, ceilings = ({key: Floor(pairs) for key, pairs in each.items()} for each in (owed, begun))
    unwritten = Floor([])

    for read in reads:
        own = "its own node's write", read.id, read.list, read.node
        if read.version in (None, REFUSED) and no_table.touch(read):
            # The node may still hold an absence from the restore, until a write through it ends that entry.
            floor, restored = floors.get(own, unwritten), no_table.end_of_last_before(read.ended) - RECOVERY
            if read.version is REFUSED or floor.at(read.began) <= floor.at(restored):
                continue
        if read.version is REFUSED:
            if not no_response.touch(read):
                yield f"refused while MySQL and the workers were well: {read}"
            continue
        if read.is_stale and not no_mysql.touch(read) and not may_outlast_max_lag(read, faults, max_lag):
            yield f"marked stale while MySQL was well: {read}"
        keys = [own, ("a committed change", read.id)]
        if not read.is_stale:
            keys.append(("max_lag", read.id))
        # With MySQL down, a node cannot tell an entry that another node has deleted from one that Redis has lost.
        if not (read.is_stale and no_mysql.touch(read)):
            keys.append(("another node's write", read.id, read.list))
        least, why = max((floors.get(key, unwritten).at(read.began), key[0]) for key in keys)
        most = ceilings.get(read.id, unwritten).at(read.ended)
        if read.version is None:
            if not any(is_absent(read, version) for version in range(least, most + 1)):
                yield f"false absence: {read}, with versions {least} ({why}) to {most}"
        elif read.version < least:
            yield f"older than {why}, version {least}: {read}"
        elif read.version > most:
            yield f"a version that nobody had written: {read}"
