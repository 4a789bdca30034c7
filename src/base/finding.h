/* The lines that `check` prints. */
#pragma once

#include "base/base.h"

/* Starts a finding's next line, which says what to do. */
#define ADVICE "\n        "

enum finding {
    OK,
    WARNING,
    FAILED
};

/* Prints one finding to standard output. Returns false if `finding` is FAILED. */
bool finding_report(enum finding finding, const char *format, ...) PRINTF_LIKE(2, 3);
