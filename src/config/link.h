/* Ties the sections to each other, once the whole file has been read. */
#pragma once

#include "config/config.h"

/*
 * Adds an entity for each table that a query reads, and sorts `config->entities` so that the
 * entities come first. Then sets each `source` and `stored_name`, a query's `inputs`, and what each
 * relation leads to. Fails if a section names something that does not exist or does not fit.
 * `*line` is then the line at fault, and is 0 after a success. Call it only once for each `config`.
 */
MUST_CHECK bool link_sections(struct config *config, int *line, struct error *error);
