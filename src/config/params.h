/* A query's `params`. */
#pragma once

#include "base/span.h"

#define PARAMS_MAX 16

enum param_type {
    PARAM_INT,
    PARAM_DECIMAL,
    PARAM_TEXT,
    PARAM_DATE,
    PARAM_DATETIME,
    PARAM_TYPE_COUNT
};

extern const char *const params_type_names[PARAM_TYPE_COUNT];

struct param {
    char *name;
    enum param_type type;
    bool is_optional;
    char *initial; /* an optional one's default, or NULL for null; it is not checked here */
};

struct params {
    struct param *items;
    size_t count;
};

/*
 * Parses "product: int, word: text = null" into zeroed `params`. Call params_free even after a
 * failure.
 */
MUST_CHECK bool params_parse(struct params *params, struct span text, struct error *error);

/* Returns the index of the parameter with exactly this name, or `params->count`. */
size_t params_find(const struct params *params, struct span name);

/* Frees the contents, and leaves `params` zeroed. */
void params_free(struct params *params);
