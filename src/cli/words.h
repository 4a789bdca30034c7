/* Names as words joined by underscores. The caller frees each string that is returned. */
#pragma once

#include "base/span.h"

/* BrandId, BRAND_ID and brand-id all become brand_id. */
char *words_snake(const char *name);

/* Like words_snake, but keeps only a to z and digits, with one _ between words. May return "". */
char *words_plain(const char *name);

/*
 * These two inflect the last word by the regular English endings and a few exceptions. A word that
 * already has the wanted form is unchanged. `words` must be lowercase.
 */
char *words_singular(const char *words);
char *words_plural(const char *words);

/* Removes `ending` from `words` in place, unless nothing would be left. True if it was removed. */
bool words_drop_ending(char *words, const char *ending);
