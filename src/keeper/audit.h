/* Compares a few cached entries with MySQL, and repairs those that are wrong. It blocks. */
#pragma once

#include "cache/backends.h"
#include "redis/scan.h"

/* Audits one sample: partly ids that have just been read, and partly the next keys of `scan`. */
void audit_step(struct scan *scan, struct backends *backends, struct entity *entity);
