/* The rows of a prepared statement, as text. */
#pragma once

#include "db/db.h"

#include <mysql.h>

/* Hands each row to `statement->on_row`, one at a time. On failure the handle has the error. */
MUST_CHECK bool result_read(MYSQL_STMT *handle, const struct db_statement *statement);
