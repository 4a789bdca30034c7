#include "entity/version.h"

static const char digits[] = "0123456789abcdef";

struct version_id version_id(uint64_t name)
{
    struct version_id id = {VERSION_PREFIX};
    for (size_t i = sizeof id.text - 1; i-- > strlen(VERSION_PREFIX); name >>= 4)
        id.text[i] = digits[name % 16];
    return id;
}

bool version_take_number(struct span *text, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < 16; i++) {
        const char *digit =
            text->length && *text->data ? strchr(digits, *span_take_front(text, 1).data) : NULL;
        if (!digit)
            return false;
        *number = *number << 4 | (uint64_t)(digit - digits);
    }
    return true;
}
