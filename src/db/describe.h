/* Reads the description of an entity's table from MySQL. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

/*
 * Reads the table's columns, key and time zone, and installs the description in the entity, its
 * source and the source's other lists. It blocks. Returns false if MySQL fails, or with DB_OTHER if
 * the table cannot be served as configured; db_error says why. Another list that does not fit the
 * description keeps its old table, without failing the call. A success also sets the source's
 * `described_at`.
 *
 * For a [query], it describes the table of each input, and then the result.
 */
MUST_CHECK bool describe_table(struct db *db, struct entity *entity);

/* Describes only the result of a [query], for its sources as they have last been described. */
MUST_CHECK bool describe_result(struct db *db, struct entity *query);
