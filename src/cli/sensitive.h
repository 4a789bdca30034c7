/* The columns that `init` leaves out as plain secrets. */
#pragma once

#include "entity/column.h"

/* Does its name say that it is a password, a token or the like? Names can tell no more than that.
 */
bool sensitive_is_secret(const struct column *column);
