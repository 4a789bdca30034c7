/* The routes of `request->entity`. A write has been admitted already. */
#pragma once

#include "worker/fastcgi.h"

void rows_read(struct request *request, int64_t id);

/* `id` is that of a delete. The other kinds have theirs in the body. */
void rows_write(struct request *request, enum modify_kind kind, int64_t id);
