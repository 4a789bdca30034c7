/* Loads a configuration from a text, through a temporary file. */
#pragma once

#include "unit.h"

#include "config/config.h"

#include <stdio.h>
#include <unistd.h>

/* Returns NULL if the text is refused. */
static inline struct config *try_config(const char *text, struct error *error)
{
    char path[] = "/tmp/shopcache-test-XXXXXX";
    FILE *file = must_have(fdopen(mkstemp(path), "w"));
    fputs(text, file);
    fclose(file);
    struct config *config = config_load(path, true, error);
    unlink(path);
    return config;
}

static inline struct config *config_of_text(const char *text)
{
    struct error error;
    struct config *config = try_config(text, &error);
    if (!config)
        fail_msg("%s", error.text);
    return must_have(config);
}
