/*
 * The binlog's events, as the server sends them to a replica. Neither client library can wait for
 * one with a deadline, so a thread of its own reads them into a queue of bounded size.
 */
#pragma once

#include "db/binlog.h"

struct stream;

enum stream_state {
    STREAM_OPEN,
    STREAM_BROKEN,  /* it may be opened again at the same position */
    STREAM_DENIED,  /* the user lacks REPLICATION SLAVE */
    STREAM_REFUSED, /* the server cannot go on from there: purged, reset or damaged */
};

/* Asks for what follows `from`. It does not wait. `server` is from struct primacy. */
struct stream *stream_open(const struct mysql_config *config, uint64_t server,
                           const struct binlog_end *from);
void stream_close(struct stream *stream);

/* Waits for an event. False if none has come within `patience`, or the stream has ended. */
bool stream_wait(struct stream *stream, int64_t patience);

/* Takes the event that stream_wait has found. It lasts until that is called again. */
struct span stream_take(struct stream *stream);

/* STREAM_OPEN until stream_wait has found no more events. Then `*why` says what ended it. */
enum stream_state stream_state(const struct stream *stream, const char **why);

/* Opens a stream at the binlog's end, to see whether its first event comes. */
enum stream_state stream_try(struct db *db, struct error *error);
