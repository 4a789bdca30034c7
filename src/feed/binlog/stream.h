/*
 * The binlog's events, as the server sends them to a replica. Neither client library can wait for
 * an event with a deadline, so each stream has a thread that reads into a bounded queue. Only one
 * other thread may call a stream's functions.
 */
#pragma once

#include "feed/binlog/server.h"

struct stream;

enum stream_state {
    STREAM_OPEN,
    STREAM_BROKEN,  /* it may be opened again at the same position */
    STREAM_DENIED,  /* the user lacks REPLICATION SLAVE */
    STREAM_REFUSED, /* the server cannot go on from there: purged, reset or damaged */
};

/*
 * Starts a thread that connects and asks for the events after `from`. It does not block, and never
 * returns NULL; a failure shows later in stream_state. Unless `server` (from struct primacy) is 0,
 * reaching another server breaks the stream. `config` must outlive the stream.
 */
struct stream *stream_open(const struct mysql_config *config, uint64_t server,
                           const struct binlog_end *from);

/*
 * Stops the thread, waits for it, and frees the stream. If the thread is still connecting, the wait
 * lasts until that succeeds or times out.
 */
void stream_close(struct stream *stream);

/* Waits up to `patience` ms for an event. False if none has come, or the stream has ended. */
bool stream_wait(struct stream *stream, int64_t patience);

/*
 * Takes the next event, or the next piece of a large one. Call it once after each stream_wait that
 * returned true. The stream owns the bytes, which are valid until the next stream_wait.
 */
struct span stream_take(struct stream *stream);

/*
 * Returns STREAM_OPEN until the stream has ended and stream_wait has run out of queued events.
 * After that it returns the kind of end, and `*why` is a message that the stream owns.
 */
enum stream_state stream_state(const struct stream *stream, const char **why);

/*
 * Tests whether the binlog can be read: opens a stream at its end, blocks until the first event or
 * a failure, and closes the stream. Returns STREAM_OPEN on success; otherwise `error` says why.
 */
enum stream_state stream_try(struct db *db, struct error *error);
