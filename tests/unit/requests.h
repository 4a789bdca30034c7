/* Requests for compound responses in the world of core.h. With no `id`, each asks for a batch. */
#pragma once

#include "core.h"

#define DATA(data) "{\"success\":true,\"data\":" data "}"

/* Gives a list of `stock` this many empty rows. */
void fill_stock(const char *id, size_t count);

struct request *new_request(struct entity *entity, const char *id, const char *query);
void start_request(struct entity *entity, const char *id, const char *query);

/* Each settles, and returns the body of the one response. */
const char *finish_request(void);
const char *get(struct entity *entity, const char *id, const char *query);

void expect_failure(const char *body, int status, const char *message);
