/* The rows of a statement, as text. */
#pragma once

#include "db/db.h"

#include <mysql.h>

/*
 * Fetches the rows of an executed prepared statement, blocking, and passes each to
 * `statement->on_row` if that is set. Returns false on failure, possibly after some rows. The error
 * is then in `handle` or, with MariaDB's library, may be in the connection.
 */
MUST_CHECK bool result_read(MYSQL_STMT *handle, const struct db_statement *statement);

/*
 * Passes each row of an unprepared statement's stored result to `statement->on_row`, which must be
 * set. The caller frees `result`.
 */
void result_read_text(MYSQL_RES *result, const struct db_statement *statement);
