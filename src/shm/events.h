/*
 * The node's recent events, for the dashboard. They are in shared memory that outlives any worker
 * and any reload. Any thread may call these functions, and none takes a lock. No decision about the
 * cache depends on an event.
 *
 * An event with the same kind, entities and text as an earlier one takes that one's place and is
 * counted, so a fault that repeats cannot push the others out.
 */
#pragma once

#include "base/base.h"

#define EVENTS_MAX 100
#define EVENT_ID_BYTES 1032

enum event_kind {
    EVENT_FLUSH,
    EVENT_BYPASS,
    EVENT_UNSERVED,
    EVENT_CACHED, /* the end of either of those two */
    EVENT_RELOAD,
    EVENT_REFUSED_RELOAD,
    EVENT_REPAIR,
    EVENT_PURGE,
    EVENT_COLUMN,
    EVENT_FAILURE, /* of a read */
    EVENT_OUTAGE,
    EVENT_RECOVERY,
};

/* The entities that an event is about. */
struct event_names {
    char text[160]; /* each name is followed by a space */
    uint64_t more;  /* how many did not fit */
};
#define EVENT_NO_NAMES ((struct event_names){0})

struct recent_event {
    int64_t at; /* the last time, by clock_wall */
    uint64_t count;
    uint64_t order;          /* a later event has a higher one */
    char id[EVENT_ID_BYTES]; /* of the last time, or empty */
    struct event_topic {
        uint64_t kind;
        struct event_names names;
        char text[640];
    } topic;
};

/*
 * Switches to an empty list in shared memory. The master calls this once, before it forks. A
 * command never calls it, so a command's events stay private.
 */
void events_share(void);

void events_add_name(struct event_names *names, const char *name);

/* The names of an event about one entity. */
struct event_names events_name(const char *name);

/* Records an event. `id` may be NULL. What is too long is cut off. */
void events_add(enum event_kind kind, struct event_names names, const char *id, const char *format,
                ...) PRINTF_LIKE(4, 5);

/* Records an event of the whole node, and writes its text to the log at `level`. */
void events_log(enum event_kind kind, const char *level, const char *format, ...) PRINTF_LIKE(3, 4);

/* Copies the events to `out`, the latest first, and returns how many there are. */
size_t events_read(struct recent_event out[static EVENTS_MAX]);
