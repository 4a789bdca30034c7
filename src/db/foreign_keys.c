#include "db/foreign_keys.h"

#include "base/buf.h"

/* Takes " (`a`, `b`)". */
static bool take_columns(struct span *text, struct texts *columns)
{
    struct buf name = {0};
    while (span_take_any(text, " (,").length && buf_take_quoted(&name, text, '`'))
        texts_add(columns, buf_span(&name));
    buf_free(&name);
    return span_take(text, SPAN(")"));
}

static enum rule find_rule(struct span rules, struct span cascades, struct span sets)
{
    return span_has(rules, cascades) ? RULE_CASCADE
           : span_has(rules, sets)   ? RULE_SET
                                     : RULE_REFUSE;
}

static bool parse(struct foreign_key *key, struct span text)
{
    struct buf name = {0};
    key->definition = span_copy(text);
    bool valid = buf_take_quoted(&name, &text, '`') && span_take(&text, SPAN(" FOREIGN KEY")) &&
                 take_columns(&text, &key->columns) && span_take(&text, SPAN(" REFERENCES ")) &&
                 buf_take_quoted(&name, &text, '`');
    if (span_take(&text, SPAN("."))) {
        key->database = span_copy(buf_span(&name));
        valid = valid && buf_take_quoted(&name, &text, '`');
    }
    key->parent = span_copy(buf_span(&name));
    valid = valid && take_columns(&text, &key->referenced);
    key->on_delete = find_rule(text, SPAN("DELETE CASCADE"), SPAN("DELETE SET"));
    key->on_update = find_rule(text, SPAN("UPDATE CASCADE"), SPAN("UPDATE SET"));
    buf_free(&name);
    return valid && key->columns.count && key->columns.count == key->referenced.count;
}

static void free_key(struct foreign_key *key)
{
    free(key->definition);
    free(key->parent);
    free(key->database);
    texts_free(&key->columns);
    texts_free(&key->referenced);
}

static void take_definition(const struct span *cells, void *argument)
{
    struct foreign_keys *keys = argument;
    for (struct span rest = cells[1]; rest.length;) {
        struct span line = span_trim(span_cut(&rest, '\n'));
        if (!keys->options && span_take(&line, SPAN(") ENGINE=")))
            keys->options = span_copy(line);
        keys->may_hide_columns |= span_has(line, SPAN(" WITH SYSTEM VERSIONING")) ||
                                  (span_has(line, SPAN("KEY `")) &&
                                   (span_has(line, SPAN(" USING HASH")) ||
                                    span_has(line, SPAN("((")) || span_has(line, SPAN(",("))));
        if (!span_take(&line, SPAN("CONSTRAINT ")))
            continue;
        line.length -= line.data[line.length - 1] == ',';
        struct foreign_key key = {0};
        if (parse(&key, line)) {
            keys->items = must_have(reallocarray(keys->items, keys->count + 1, sizeof key));
            keys->items[keys->count++] = key;
        } else {
            free_key(&key);
        }
    }
}

/*
 * This parses SHOW CREATE TABLE, because MariaDB's information_schema shows no foreign key to a
 * user who may only SELECT.
 */
bool foreign_keys_read(struct db *db, const char *sql_name, struct foreign_keys *keys)
{
    struct buf sql = {0};
    *keys = (struct foreign_keys){0};
    buf_printf(&sql, "SHOW CREATE TABLE %s", sql_name);
    bool done = db_query(
        db, &(struct db_statement){buf_text(&sql), .on_row = take_definition, .argument = keys});
    buf_free(&sql);
    return done || db_fault(db) == DB_DENIED;
}

void foreign_keys_free(struct foreign_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        free_key(&keys->items[i]);
    free(keys->items);
    free(keys->options);
}
