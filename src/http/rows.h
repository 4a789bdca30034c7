/* The routes of `request->entity`. A write has been admitted already. */
#pragma once

#include "worker/fastcgi.h"

/* Reads the row of `request->id`, with nothing related. */
void rows_read(struct request *request);

/* A delete and a patch are of `request->id`. The other kinds have theirs in the body. */
void rows_write(struct request *request, enum modify_kind kind);

/*
 * Answers a read whose data is `answer->row`, with its ETag and Cache-Status, or 304. If it found
 * no row or failed, sends the refusal that says so.
 */
void rows_reply(struct request *request, const struct read_result *result, bool has_more);
