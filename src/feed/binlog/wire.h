/*
 * Reads a binlog stream from a connection that the client library has opened.
 *
 * Both libraries hand over an event only when all of it is in memory, and one row of any database
 * on the server can make an event of 1 GiB. So the bytes are read here instead, a piece at a time:
 * from the socket, or through the OpenSSL connection that the library has made. Only a library with
 * another kind of TLS reads for itself, and then an event above WIRE_MAX_WHOLE ends the stream.
 */
#pragma once

#include "db/session.h"

#define WIRE_MAX_WHOLE (32 << 20)

struct wire;

/* Call it on the thread that will use the wire, before that opens its session. */
void wire_prepare(void);

/*
 * Asks for the events from `offset` in `file`, and never returns NULL. The session can only be
 * closed afterwards. It and `file` must outlive the wire.
 */
struct wire *wire_open(const struct session *session, const char *file, uint64_t offset,
                       int64_t timeout);

/*
 * Blocks for the next event, or the next piece of one above 64 KiB, which is valid until the next
 * call. Returns an empty span if the stream has ended, or has been silent for `timeout` ms.
 */
struct span wire_read(struct wire *wire);

/* Frees the wire, and says why the stream has ended. Returns MySQL's error number, or 0. */
unsigned wire_close(struct wire *wire, struct error *error);
