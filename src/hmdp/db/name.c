#include "hmdp/db/name.h"

#include <ctype.h>
#include <fnmatch.h>

/* In ASCII order. Each is three bytes of UTF-8, of which the first is WIDE_LEAD. */
#define WIDE                                                                                           \
    "！＂＃＄％＆＇（）＊＋，－．／０１２３４５６７８９：；＜＝＞？＠" \
    "ＡＢＣＤＥＦＧＨＩＪＫＬＭＮＯＰＱＲＳＴＵＶＷＸＹＺ［＼］＾＿｀" \
    "ａｂｃｄｅｆｇｈｉｊｋｌｍｎｏｐｑｒｓｔｕｖｗｘｙｚ｛｜｝～"
#define WIDE_LEAD "X'EF'"
#define SPACES                                                                                     \
    "\u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u200B"         \
    "\u2028\u2029\u202F\u205F\u3000\uFEFF"
#define APOSTROPHES "‘’‚‛ʼ′"
#define QUOTES "“”„‟″"

static struct span take_character(struct span *text)
{
    return span_take_front(text, span_utf8_next(*text));
}

/* The ASCII character that `character` is a variant of, or 0. */
static char plain_of(struct span character)
{
    static const char wide[] = WIDE;
    const char *found = memmem(wide, sizeof wide, character.data, character.length);
    return (char)(found                                    ? '!' + (found - wide) / 3
                  : span_has(SPAN(SPACES), character)      ? ' '
                  : span_has(SPAN(APOSTROPHES), character) ? '\''
                  : span_has(SPAN(QUOTES), character)      ? '"'
                                                           : 0);
}

void name_fold(struct buf *folded, struct span typed)
{
    while (typed.length) {
        struct span character = take_character(&typed);
        char plain = plain_of(character);
        buf_add(folded, plain ? (struct span){&plain, 1} : character);
    }
}

/*
 * Emoji lie past U+FFFF, or among the symbols from U+2100 to U+2BFF. U+FFFD counts too, because it
 * collates like an emoji.
 */
static bool has_emoji(const char *name)
{
    for (const char *c = name; *c; c++)
        if ((unsigned char)*c >= 0xF0 || (strcmp(c, "\u2100") >= 0 && strcmp(c, "\u2C00") < 0) ||
            !strncmp(c, "\uFFFD", 3))
            return true;
    return false;
}

/* Appends a pattern for LIKE. In a loose pattern, a space or punctuation matches any character. */
static void add_pattern(struct buf *pattern, const char *name, bool is_loose)
{
    buf_add(pattern, SPAN("%"));
    for (const char *c = name; *c; c++)
        if (is_loose && (*c == ' ' || ispunct((unsigned char)*c)))
            buf_add(pattern, SPAN("_"));
        else
            buf_printf(pattern, "%s%c", strchr("%_!", *c) ? "!" : "", *c);
    buf_add(pattern, SPAN("%"));
}

/* Appends SQL for the column as UTF-8, folding only variants of the characters in `name`. */
static void add_folded(struct match *match, const struct column *column, const char *name)
{
    size_t count = 0;
    for (struct span variants = SPAN(WIDE SPACES APOSTROPHES QUOTES); variants.length;) {
        struct span variant = take_character(&variants);
        const char *plain = strcasestr(name, (char[]){plain_of(variant), 0});
        if (plain) {
            buf_add(&match->sql, SPAN("REPLACE("));
            match_bind(match, (struct db_value){DB_BYTES, .text = variant});
            match_bind(match, (struct db_value){DB_BYTES, .text = {plain, 1}});
            count++;
        }
    }
    match_add_id_value(&match->sql, "", column);
    for (size_t i = 0; i < count; i++)
        buf_add(&match->sql, SPAN(", ?, ?)"));
}

static bool has_letter_or_digit(const char *name)
{
    while (*name && !isalnum((unsigned char)*name))
        name++;
    return *name;
}

/*
 * Folding in SQL is slow, so this cheap test comes first. It passes the rows that match the loose
 * pattern, or that have a full-width letter or digit.
 */
static void add_quick_test(struct match *match, const struct column *column, const char *name,
                           struct span loose)
{
    /* The usual column needs neither LOWER nor CONVERT, which cost time for every row. */
    bool is_usual = column->collation && fnmatch("utf8*_ci", column->collation, 0) == 0;
    buf_printf(&match->sql, "(%s(%s) LIKE LOWER(?) ESCAPE '!'", is_usual ? "" : "LOWER",
               column->sql_name);
    match_bind(match, (struct db_value){DB_TEXT, .text = loose});
    if (has_letter_or_digit(name)) {
        buf_printf(&match->sql,
                   is_usual ? " OR LOCATE(" WIDE_LEAD ", CAST(%s AS BINARY))"
                            : " OR LOCATE(" WIDE_LEAD
                              ", CAST(CONVERT(%s USING utf8mb4) AS BINARY))",
                   column->sql_name);
        buf_printf(&match->sql, " AND CONVERT(%s USING utf8mb4) REGEXP '[０-９Ａ-Ｚａ-ｚ]'",
                   column->sql_name);
    }
    buf_add(&match->sql, SPAN(")"));
}

void name_add_match(struct match *match, const struct column *column, const char *name,
                    struct buf *patterns)
{
    add_pattern(patterns, name, true);
    size_t loose_length = patterns->length;
    add_pattern(patterns, name, false);
    struct span exact = buf_span(patterns);
    add_quick_test(match, column, name, span_take_front(&exact, loose_length));

    /*
     * The column's collation decides whether accents matter. But many collations treat all emoji as
     * equal, so a name with an emoji is compared in binary.
     */
    const char *collation =
        column->collation && !has_emoji(name) ? column->collation : "utf8mb4_bin";
    buf_add(&match->sql, SPAN(" AND LOWER(CONVERT(CONVERT("));
    add_folded(match, column, name);
    buf_printf(&match->sql, " USING utf8mb4) USING %.*s) COLLATE %s) LIKE LOWER(?) ESCAPE '!'",
               (int)strcspn(collation, "_"), collation, collation);
    match_bind(match, (struct db_value){DB_TEXT, .text = exact});
}
