#include "cli/words.h"

#include "base/buf.h"

#include <ctype.h>

/* The first ending that fits is taken. */
static const struct {
    const char *singular;
    const char *plural;
} endings[] = {
    {"child", "children"},
    {"person", "people"},
    {"series", "series"},
    {"news", "news"},
    {"data", "data"},
    {"media", "media"},
    {"info", "info"},
    {"staff", "staff"},
    {"movie", "movies"},
    {"cache", "caches"},
    {"alias", "aliases"},
    {"tus", "tuses"},
    {"nus", "nuses"},
    {"pus", "puses"},
    {"ss", "sses"},
    {"ysis", "yses"},
    {"sh", "shes"},
    {"ch", "ches"},
    {"x", "xes"},
    {"ay", "ays"},
    {"ey", "eys"},
    {"oy", "oys"},
    {"uy", "uys"},
    {"y", "ies"},
    {"", "s"},
};

char *words_snake(const char *name)
{
    struct buf snake = {0};
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        if (isupper(*c) && snake.length && islower(c[-1]))
            buf_add(&snake, SPAN("_"));
        char letter = (char)(strchr(" -.", *c) ? '_' : tolower(*c));
        buf_add(&snake, (struct span){&letter, 1});
    }
    return buf_text(&snake);
}

char *words_plain(const char *name)
{
    char *words = words_snake(name);
    size_t length = 0;
    for (const char *c = words; *c; c++) {
        if (isalnum((unsigned char)*c))
            words[length++] = *c;
        else if (length && words[length - 1] != '_')
            words[length++] = '_';
    }
    words[length - (length && words[length - 1] == '_')] = '\0';
    return words;
}

static bool ends_with(const char *words, const char *ending)
{
    struct span rest = span_of(words);
    return span_take_end(&rest, span_of(ending));
}

static char *inflect(const char *words, bool is_plural)
{
    /* "menus" is a plural, so skip the rule for "nus", which is meant for "bonus". */
    for (size_t i = ends_with(words, "menus") ? COUNT_OF(endings) - 1 : 0;; i++) {
        const char *found = ends_with(words, endings[i].plural)     ? endings[i].plural
                            : ends_with(words, endings[i].singular) ? endings[i].singular
                                                                    : NULL;
        if (!found)
            continue;
        struct buf result = {0};
        buf_printf(&result, "%.*s%s", (int)(strlen(words) - strlen(found)), words,
                   is_plural ? endings[i].plural : endings[i].singular);
        if (!result.length)
            buf_add(&result, span_of(words));
        return buf_text(&result);
    }
}

char *words_singular(const char *words)
{
    return inflect(words, false);
}

char *words_plural(const char *words)
{
    return inflect(words, true);
}

bool words_drop_ending(char *words, const char *ending)
{
    bool is_there = strlen(words) > strlen(ending) && ends_with(words, ending);
    if (is_there)
        words[strlen(words) - strlen(ending)] = '\0';
    return is_there;
}
