/* A worker's side of the shelf: it leaves finished answers for nginx, and counts nginx's hits. */
#pragma once

#include "worker/fastcgi.h"

/* Notes that the request's answer will hold `answer`, that of the id. It has been admitted. */
void responses_note_part(struct request *request, const struct entity *entity, const char *id,
                         const struct read_result *result);

/* Leaves the body of a 200 for nginx, if each part that was noted may be kept. */
void responses_store(struct request *request, uint64_t tag, struct span body);

/* Adds the hits that no worker has taken yet to the metrics and to the ids' rates. */
void responses_count_hits(struct worker *worker);
