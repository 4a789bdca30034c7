/*
 * A client's link to one Redis primary. The link is opened on first use. No command is sent on it
 * until the login has succeeded and INFO has shown a primary that has loaded its data.
 */
#pragma once

#include "redis/link.h"

struct primary {
    const struct link_setup *setup;
    struct link *link; /* NULL while there is none */
    uint64_t serial;   /* incremented whenever a link ends */
    bool is_ready;
    struct link_calls parked; /* calls that wait for the link to be ready */
    struct error *error;      /* gets the reason before a failure ends the calls */
};

/* Does not connect. `setup` and `error` are borrowed for as long as `primary` is used. */
void primary_init(struct primary *primary, const struct link_setup *setup, struct error *error);

/*
 * Sends the call without waiting, first opening a link to `address` if there is none. An existing
 * link is used whatever `address` is, so call primary_close when the address changes. If the link
 * fails or the server is unfit, the call ends with a NULL reply, and `error` has the reason.
 */
void primary_send(struct primary *primary, const struct address *address, struct link_call *call);

/* Sends SCRIPT LOAD on the link, which must be ready. An error reply closes the link. */
void primary_load_script(struct primary *primary, const char *source);

/*
 * Closes the link, if there is one, and ends all its calls with a NULL reply before returning.
 * Their callbacks may call primary_send, which opens a new link.
 */
void primary_close(struct primary *primary);
