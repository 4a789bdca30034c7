/* Reads that are more than one row by its id: lists, lookups, batches and related rows. */
#pragma once

#include "worker/direct.h"
#include "worker/fastcgi.h"

#define COMPOUND_MAX_ROWS 5000
#define COMPOUND_MAX_BYTES (8 << 20)

/* How far into a list a client can page. MySQL has to step over every row before the page. */
#define COMPOUND_MAX_OFFSET 10000

/*
 * Answers a read of `request->entity`, which has been described, by its query string: for
 * `request->id` if `has_id`, and otherwise for a batch.
 */
void compound_respond(struct request *request, bool has_id);

/* Answers with just `size` rows of the list `request->id`, after its first `offset`. */
void compound_respond_rows(struct request *request, size_t offset, size_t size);
