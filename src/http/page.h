/* Reads that are more than one row by its id: lists, lookups, batches and related rows. */
#pragma once

#include "worker/direct.h"
#include "worker/fastcgi.h"

#define PAGE_MAX_ROWS 5000
#define PAGE_MAX_BYTES (8 << 20)

/* How far into a list a client can page. MySQL has to step over every row before the page. */
#define PAGE_MAX_DEPTH 10000

/*
 * Answers a read of `request->entity`, which has been described, by its query string: for
 * `request->id` if `has_id`, and otherwise for a batch.
 */
void page_answer(struct request *request, bool has_id);

/* Answers with just `size` rows of the list `request->id`, after its first `offset`. */
void page_answer_rows(struct request *request, size_t offset, size_t size);
