#include "config/secrets.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#define MAX_SECRET 4096

const struct setting *secrets_find(enum section section, const char *name)
{
    const struct setting *setting = settings;
    while (setting_section(setting) != section || strcmp(setting->name, name) != 0)
        setting++;
    return setting;
}

bool secrets_store_file(struct config *config, const struct setting *setting, struct span path_text,
                        struct error *error)
{
    char secret[MAX_SECRET + 1];
    char *path = span_copy(path_text);
    FILE *file = fopen(path, "re");
    struct span text = {secret, file ? fread(secret, 1, sizeof secret, file) : 0};
    bool stored = file && !ferror(file);
    if (!stored)
        failure(error, "cannot read %s: %s", path, strerror(errno));
    bool too_long = text.length > MAX_SECRET;
    span_take(&text, SPAN("\uFEFF"));
    text = span_trim(text);
    if (stored && (too_long || !text.length || memchr(text.data, '\n', text.length) ||
                   memchr(text.data, '\0', text.length)))
        stored = failure(error, "%s has to hold one line of UTF-8, of at most %d bytes", path,
                         MAX_SECRET);
    if (file)
        fclose(file);
    texts_add(&config->secret_files, span_of(secrets_name_variable(setting).name));
    texts_add(&config->secret_files, path_text);
    free(path);
    return stored &&
           setting_store(setting, settings_section(config, setting_section(setting)), text, error);
}

/* `secret_files` holds a pair for each file that was read: the variable's name, then the path. */
const char *secrets_find_file(const struct config *config, const struct setting *setting)
{
    const struct texts *files = &config->secret_files;
    for (size_t i = files->count; i > 0; i -= 2)
        if (strcmp(files->items[i - 2], secrets_name_variable(setting).name) == 0)
            return files->items[i - 1];
    return NULL;
}

struct variable secrets_name_variable(const struct setting *setting)
{
    struct variable variable;
    snprintf(variable.name, sizeof variable.name, "shopcache_%s_%s",
             section_names[setting_section(setting)], setting->name);
    for (char *c = variable.name; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return variable;
}

bool secrets_store_environment(struct config *config, struct error *error)
{
    for (const struct setting *setting = settings; setting->name; setting++) {
        const char *value =
            setting->kind == SETTING_SECRET ? getenv(secrets_name_variable(setting).name) : NULL;
        if (value && *value &&
            !setting_store(setting, settings_section(config, setting_section(setting)),
                           span_of(value), error))
            return false;
    }
    return true;
}
