/* Loads a configuration from a text, through a temporary file, and describes its tables. */
#pragma once

#include "unit.h"

#include "config/config.h"
#include "entity/entity.h"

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

/* `columns` are the COLUMNs of entity/table.h. A query's inputs have to be described first. */
static inline void adopt(struct entity *entity, const char *columns)
{
    const struct table *inputs[SQL_MAX_INPUTS];
    size_t count = entity->config->from.count;
    struct buf text = {0};
    struct error error;
    for (size_t i = 0; i < count; i++)
        inputs[i] = entity->inputs[i].table;
    buf_printf(&text, "[{\"name\":\"%s\"},%s]", table_name_result(inputs, count).text, columns);
    if (!entity_adopt(entity, buf_span(&text), &error))
        fail_msg("%s", error.text);
    buf_free(&text);
}
