/* Ties lists, lookups and relations to their entities, once the whole file has been read. */
#pragma once

#include "config/config.h"

/* Also adds the built-in lists. On failure, `*line` is that of the section at fault. */
MUST_CHECK bool lists_link(struct config *config, int *line, struct error *error);
