/* The routes of `request->entity`. A write has been admitted already. */
#pragma once

#include "worker/request.h"

void rows_read(struct request *request, int64_t id);
void rows_update(struct request *request);
void rows_insert(struct request *request);
void rows_delete(struct request *request, int64_t id);
