#include "config_text.h"

#define ENTITY "[entity review]\ntable = review\ncolumns = *\n"

/* The SQL starts on line 7. */
#define QUERY ENTITY "[query q]\nparams = n: int\nfrom = r: review, u: `user`\nsql = "

static struct config *try_sql(const char *sql, struct error *error)
{
    struct buf text = {0};
    buf_printf(&text, QUERY "%s\n", sql);
    struct config *config = try_config(buf_text(&text), error);
    buf_free(&text);
    return config;
}

static struct config *accept_sql(const char *sql)
{
    struct error error;
    struct config *config = try_sql(sql, &error);
    if (!config)
        fail_msg("%s: %s", sql, error.text);
    return must_have(config);
}

static void expect_refusal(struct config *config, const char *text, const struct error *error,
                           const char *message)
{
    if (config)
        fail_msg("%.200s is accepted", text);
    assert_contains(error->text, message);
}

static void refuse_sql(const char *sql, const char *message)
{
    struct error error;
    expect_refusal(try_sql(sql, &error), sql, &error, message);
}

/* The markers. */
#define R "\1a"
#define U "\1b"
#define N "\2a"
#define N_ROWS "\3a"
#define NOW "\4b"

TEST(sql_is_written_anew_with_markers_and_quoted_names)
{
    static const char *const cases[][2] = {
        {"select a from R;", "select `a` from " R "`R` "},
        {"SELECT x.a FROM r x, `u` AS y", "SELECT `x`.`a` FROM " R " `x` , " U " AS `y` "},
        {"SELECT COUNT (*) FROM (r JOIN u USING (id))",
         "SELECT COUNT( * ) AS `COUNT(*)` FROM ( " R "`r` JOIN " U "`u` USING ( `id` ) ) "},
        {"SELECT a /* FROM t */ -- :x\n  # @y\n  FROM r WHERE 5--3",
         "SELECT `a` FROM " R "`r` WHERE 5 - - 3 "},
        {"SELECT 'it''s \\' -- ; @a :n ?' `/* `` */`",
         "SELECT 'it''s \\' -- ; @a :n ?' `/* `` */` "},
        {"SELECT 1 FROM .user", "SELECT 1 `FROM`.`user` AS `1FROM.user` "},
        {"SELECT r.from, r.1st, 价格 FROM r",
         "SELECT `r`.`from` , `r`.`1st` , `价格` FROM " R "`r` "},
        {"SELECT 1 a WHERE :n<=>.5e-3+0x1F+b'01' AND :now",
         "SELECT 1 `a` WHERE " N " <=> .5e-3 + 0x1F + b'01' AND " NOW " "},
        {"SELECT EXTRACT(DAY FROM t) d, SUBSTRING(a FROM 1 FOR :n) s FROM r",
         "SELECT EXTRACT( DAY FROM `t` ) `d` , SUBSTRING( `a` FROM 1 FOR " N " ) `s` FROM " R
         "`r` "},
        {"(SELECT a FROM r ORDER BY a, b LIMIT :n) UNION SELECT :n FROM DUAL",
         "( SELECT `a` FROM " R "`r` ORDER BY `a` , `b` LIMIT " N_ROWS " ) UNION SELECT " N
         " FROM DUAL "},
        {"SELECT RANK() OVER (ORDER BY a, b) k FROM r GROUP BY a, b",
         "SELECT RANK( ) OVER ( ORDER BY `a` , `b` ) `k` FROM " R "`r` GROUP BY `a` , `b` "},
        {"SELECT a FROM r, LATERAL (SELECT b FROM u) x",
         "SELECT `a` FROM " R "`r` , LATERAL ( SELECT `b` FROM " U "`u` ) `x` "},
        {"SELECT v FROM r, JSON_TABLE(j, '$[*]' COLUMNS (v INT PATH '$')) x",
         "SELECT `v` FROM " R "`r` , JSON_TABLE( `j` , '$[*]' COLUMNS ( `v` INT PATH '$' ) ) `x` "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct config *config = accept_sql(cases[i][0]);
        assert_string_equal(config_find(config, "q")->sql.text.rewritten, cases[i][1]);
        config_free(config);
    }
}

/* Each expected text has the columns of r, and after a slash those of u. */
TEST(an_input_is_used_for_the_columns_that_may_be_its_own)
{
    static const char *const cases[][2] = {
        {"SELECT r.a, b AS c FROM r JOIN u ON u.d", "a b /b d "},
        {"SELECT u.a FROM r u", "a u /"},
        {"SELECT r.* FROM r JOIN u ON u.a", "*/a "},
        {"SELECT * FROM r WHERE EXISTS (SELECT * FROM u)", "*/"},
        {"SELECT COUNT(*) * 2 FROM r, u", "/"},
        {"SELECT r.a FROM r, u\norder = r.b\norder.other = u.c DESC", "a b /c "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct config *config = accept_sql(cases[i][0]);
        const struct sql_use *uses = config_find(config, "q")->sql.uses;
        struct buf text = {0};
        for (const struct sql_use *use = uses; use < uses + 2; use++) {
            buf_printf(&text, "%s%s", use > uses ? "/" : "", use->has_star ? "*" : "");
            for (size_t each = 0; each < use->columns.count; each++)
                buf_printf(&text, "%s ", use->columns.items[each]);
        }
        assert_string_equal(buf_text(&text), cases[i][1]);
        buf_free(&text);
        config_free(config);
    }
}

TEST(only_an_input_may_stand_where_a_table_may)
{
    static const char *const places[][2] = {
        {"FROM ", ""},
        {"FROM r, ", ""},
        {"FROM r JOIN ", ""},
        {"FROM r LEFT OUTER JOIN ", " ON 1"},
        {"FROM r STRAIGHT_JOIN ", ""},
        {"FROM ((", "))"},
        {"FROM r JOIN (r x, ", ")"},
        {"FROM r JOIN r x ON r.a IN (1, 2), ", ""},
        {"FROM r JOIN r x ON x.where = x.limit, ", ""},
        {"FROM r JOIN r x USING (a, b), ", ""},
        {"FROM r window, ", ""},
        {"FROM DUAL, ", ""},
        {"FROM (SELECT 1 FROM r WHERE a) x, ", ""},
        {"FROM JSON_TABLE('1', '$' COLUMNS (a INT PATH '$')) x, ", ""},
        {"FROM r, LATERAL (SELECT 1 FROM ", ") x"},
        {"FROM r WHERE a = ANY (SELECT 1 FROM ", ")"},
        {"+ ABS((SELECT 1 FROM ", "))"},
        {"FROM r WHERE a UNION SELECT 1 FROM r, ", ""},
        {"FROM/**/", ""},
    };
    static const char *const tables[][2] = {
        {"u", NULL},
        {"user", ":7: sql: user is no input; from has r, u."},
        {"`review`", ":7: sql: `review` is no input"},
        {"u.user", ":7: sql: u would name a database"},
        {"`db` /**/ . u", ":7: sql: `db` would name a database"},
    };
    struct buf sql = {0};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        for (size_t each = 0; each < COUNT_OF(tables); each++, buf_clear(&sql)) {
            buf_printf(&sql, "SELECT 1 %s%s%s", places[i][0], tables[each][0], places[i][1]);
            if (tables[each][1])
                refuse_sql(buf_text(&sql), tables[each][1]);
            else
                config_free(accept_sql(buf_text(&sql)));
        }
    }
    buf_free(&sql);
}

TEST(refused_sql_gets_its_line_its_token_and_advice)
{
    static const char *const cases[][2] = {
        {"SELECT a\n\n  # why\n  FROM a_view", ":10: sql: a_view is no input"},
        {"SELECT a FROM r, .user", ". is no input"},
        {"SELECT a FROM a_view", "For a view, paste its SELECT here"},
        {"SELECT a FROM r, LATERAL (user)", "LATERAL is no input"},
        {"SELECT a FROM r, LATERAL user", "LATERAL is no input"},
        {"SELECT a FROM {OJ r LEFT JOIN user ON 1}", "cannot have \"{\""},
        {"SELECT {fn USER()}", "cannot have \"{\""},
        {"SELECT db.r.a FROM r", "r stands between a database and a column"},
        {"SELECT db.f(1)", "f is not among the functions"},
        {"SELECT db.ABS (1)", "ABS is not among the functions"},
        {"SELECT `ABS`(1)", "`ABS` is not among the functions"},
        {"SELECT db.:n", ". has to stand between an input and its column"},
        {"SELECT 1,\n  SLEEP/**/(1)", ":8: sql: SLEEP is not among the functions"},
        {"SELECT LOAD_FILE('a')", "LOAD_FILE is not among the functions"},
        {"SELECT RAND()", "RAND gives another result each time"},
        {"SELECT UUID()", "UUID gives another result each time"},
        {"SELECT NOW()", "NOW reads the clock; write :now"},
        {"SELECT current_date", "current_date reads the clock"},
        {"SELECT UNIX_TIMESTAMP( )", "write UNIX_TIMESTAMP(:now)"},
        {"SELECT CURRENT_USER", "CURRENT_USER depends on the session"},
        {"SELECT a FROM r WHERE MATCH (a) AGAINST ('b')", "MATCH ranks by rows"},
        {"SELECT 1,\n  @a", ":8: sql: @ reads a variable"},
        {"SELECT @@port", "@ reads a variable"},
        {"SELECT ?", "? has no name; write :name"},
        {"SELECT :m", ":m is no parameter"},
        {"SELECT 1 /*! FROM user */", "MySQL would run this comment"},
        {"SELECT 1 /*M!100000 FROM user */", "MySQL would run this comment"},
        {"SELECT 1\n  /*/", ":8: sql: a comment has no end"},
        {"SELECT 'a\\'", "a ' has no closing one"},
        {"SELECT \u2018a\u2019", "curly quote"},
        {"SELECT '\1b'", "control character"},
        {"SELECT a FROM r NATURAL JOIN u", "NATURAL joins by columns"},
        {"SELECT a FROM r USE INDEX (i)", "leave index hints out"},
        {"SELECT a FROM r INTO OUTFILE 'a'", "INTO cannot be used"},
        {"SELECT a FROM r FOR UPDATE", "FOR cannot be used here; a query locks nothing"},
        {"SELECT a FROM r LOCK IN SHARE MODE", "LOCK cannot be used"},
        {"SELECT 1; SELECT 2", "; would start another statement"},
        {"DELETE FROM r", "it has to start with SELECT"},
        {"TABLE user", "it has to start with SELECT"},
        {"(1)", "it has to start with SELECT"},
        {"SELECT 1 IN (TABLE user)", "TABLE cannot be used"},
        {"SELECT 1 UNION TABLE user", "TABLE cannot be used"},
        {"WITH r AS (SELECT 1) SELECT * FROM r", "WITH cannot be used; write a subquery"},
        {"SELECT 1 FROM (WITH r AS (SELECT 1) SELECT 1) x", "WITH cannot be used"},
        {"SELECT a FROM r\n  ORDER BY a", ":8: sql: ORDER BY belongs in the order setting"},
        {"SELECT a FROM r LIMIT 1", "LIMIT belongs in the limit setting"},
        {"SELECT a FROM r WHERE a = NULL", "write IS NULL"},
        {"SELECT 1,\n  u.* FROM u", ":8: sql: * would publish every column of the table `user`"},
        {"SELECT x.a FROM (SELECT * FROM u) x", "* would publish every column"},
        {"SELECT 1) UNION (SELECT 2", ") has no opening parenthesis"},
        {"SELECT (1", "a parenthesis is not closed"},
        {"SELECT a FROM r,", "it ends too early, after ,"},
        {"SELECT a FROM r\norder = a LIMIT 1", ":8: order: LIMIT is no part of an order"},
        {"SELECT a FROM r\norder = a\norder.b = (SELECT 1 FROM user)",
         ":9: order: user is no input"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refuse_sql(cases[i][0], cases[i][1]);
}

TEST(each_limit_is_exact)
{
    /* A file is its head, `most` pieces with their number for each #, as many closers, and its
     * tail. */
    static const struct {
        const char *head, *piece, *closer, *tail;
        size_t most;
        const char *message;
    } limits[] = {
        {QUERY "SELECT ", "1", "", "", SQL_MAX_BYTES - 7, ":7: sql: it can have 16 KiB at most"},
        {QUERY "SELECT ", "(", ")", "", 32, ":7: sql: parentheses can be 32 deep at most"},
        {QUERY "SELECT ", "ABS(", ")", "", 32, ":7: sql: parentheses can be 32 deep at most"},
        {QUERY "SELECT 1 FROM ", "r r#, ", "", "DUAL", 61,
         ":7: sql: it can read its inputs 61 times"},
        {ENTITY "[query q]\nsql = SELECT 1\nfrom = ", "r#: review, ", "", "", 16,
         ":4: [query q] can have 16 inputs"},
        {ENTITY "[query q]\nsql = SELECT 1\nparams = ", "p#: int, ", "", "", 16, ":6: params: "},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        for (size_t count = limits[i].most; count <= limits[i].most + 1; count++) {
            struct buf text = {0};
            struct error error;
            buf_add(&text, span_of(limits[i].head));
            for (size_t each = 0; each < count; each++)
                for (const char *c = limits[i].piece; *c; c++)
                    *c == '#' ? buf_printf(&text, "%zu", each)
                              : buf_add(&text, (struct span){c, 1});
            for (size_t each = 0; each < count; each++)
                buf_add(&text, span_of(limits[i].closer));
            buf_add(&text, span_of(limits[i].tail));
            if (count == limits[i].most)
                config_free(config_of_text(buf_text(&text)));
            else
                expect_refusal(try_config(buf_text(&text), &error), buf_text(&text), &error,
                               limits[i].message);
            buf_free(&text);
        }
    }
}

GROUP(sql, cmocka_unit_test(sql_is_written_anew_with_markers_and_quoted_names),
      cmocka_unit_test(an_input_is_used_for_the_columns_that_may_be_its_own),
      cmocka_unit_test(only_an_input_may_stand_where_a_table_may),
      cmocka_unit_test(refused_sql_gets_its_line_its_token_and_advice),
      cmocka_unit_test(each_limit_is_exact))
