/*
 * Listens for the ids that other nodes and commands publish, and moves their generations. That only
 * ends local copies sooner than the feed would, so a notice that is lost needs no repair.
 */
#pragma once

#include "entity/entity.h"
#include "shm/node.h"

#include <event2/event.h>

struct notices;

struct notices *notices_new(const struct config *config, struct entities *entities,
                            struct node *node, struct health *health, struct event_base *loop);
void notices_free(struct notices *notices);

/* Whether the first attempt to subscribe has ended, one way or the other. */
bool notices_have_begun(const struct notices *notices);
