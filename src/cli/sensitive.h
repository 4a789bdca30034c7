/* The columns that `init` leaves out because their names suggest a secret. */
#pragma once

#include "entity/column.h"

/*
 * Does the column's name suggest a password, a token or a similar secret? Only the name is
 * examined, so false does not mean that the column is safe to publish.
 */
bool sensitive_is_secret(const struct column *column);
