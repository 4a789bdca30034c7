/* Names as words with _ between them. Each result is the caller's to free. */
#pragma once

#include "base/span.h"

/* BrandId, BRAND_ID and brand-id all become brand_id. */
char *words_snake(const char *name);

/* The same with only a to z, digits, and one _ between words. It can be empty. */
char *words_plain(const char *name);

/* These go by the regular English endings, and keep a word that has the form already. */
char *words_singular(const char *words);
char *words_plural(const char *words);

/* Removes `ending` if it is there, and is not all there is. */
bool words_drop_ending(char *words, const char *ending);
