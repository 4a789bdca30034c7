/* Compares a few cached entries with MySQL, and repairs those that are wrong. It blocks. */
#pragma once

#include "cache/stores.h"

/* The sample is partly ids that have just been read, and partly the next keys of `scan`. */
void audit_step(struct redis_scan *scan, struct stores *stores, struct entities *entities,
                struct entity *entity);
