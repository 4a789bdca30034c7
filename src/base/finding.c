#include "base/finding.h"

#include <stdarg.h>
#include <stdio.h>

bool finding_report(enum finding finding, const char *format, ...)
{
    static const char *const words[] = {"ok", "warning", "FAILED"};
    va_list arguments;
    va_start(arguments, format);
    printf("%-8s", words[finding]);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    return finding != FAILED;
}
