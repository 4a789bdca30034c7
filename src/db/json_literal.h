/* A JSON document as a value in SQL, so that the server stores each of its numbers exactly. */
#pragma once

#include "db/match.h"

/* A number in the document that Oracle's server cannot hold, or nothing. MariaDB keeps the text. */
struct span json_literal_find_unfit(struct span document);

/* Appends the document, which has to last until the statement has run. */
void json_literal_add(struct match *match, struct span document, bool is_mariadb);
