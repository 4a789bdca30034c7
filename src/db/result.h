/* The rows of a statement, as text. */
#pragma once

#include "db/db.h"

#include <mysql.h>

/* Hands each row to `statement->on_row`, one at a time. On failure the handle has the error. */
MUST_CHECK bool result_read(MYSQL_STMT *handle, const struct db_statement *statement);

/* The same for a statement that was not prepared. */
void result_read_text(MYSQL_RES *result, const struct db_statement *statement);
