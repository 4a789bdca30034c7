/* A JSON document as a value in SQL, so that the server stores each of its numbers exactly. */
#pragma once

#include "db/match.h"

/*
 * Returns a number in `document` that MySQL's JSON type cannot hold exactly, or an empty span.
 * MariaDB needs no such check, because it stores the text.
 */
struct span json_literal_find_unfit(struct span document);

/*
 * Appends an SQL expression for `document`, which must be valid JSON. The document may be bound
 * without a copy, so it must stay valid until the statement has run.
 */
void json_literal_add(struct match *match, struct span document, bool is_mariadb);
