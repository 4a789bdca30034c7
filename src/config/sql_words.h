/* The words that a query's SQL may have. Each list has a space on both sides of every word. */
#pragma once

#include "config/token.h"

/* Reserved words, which MySQL never reads as a name. */
#define SQL_KEYWORDS                                                                               \
    TOKEN_OPERATORS                                                                                \
    "SELECT DISTINCT ALL FROM WHERE GROUP BY HAVING ORDER ASC DESC LIMIT UNION EXCEPT INTERSECT "  \
    "AS ON USING JOIN INNER LEFT RIGHT OUTER CROSS STRAIGHT_JOIN EXISTS INTERVAL COLLATE LEADING " \
    "TRAILING BOTH FOR PARTITION RANGE SEPARATOR UNSIGNED CHAR CHARACTER SET VARCHAR DECIMAL "     \
    "DOUBLE FLOAT INT INTEGER BIGINT DUAL YEAR_MONTH DAY_HOUR DAY_MINUTE DAY_SECOND HOUR_MINUTE "  \
    "HOUR_SECOND MINUTE_SECOND "

/* Keywords that can also name a column. They stay bare, and count as a use of such a column. */
#define SQL_SOFT_WORDS                                                                             \
    " END ESCAPE OFFSET OVER WINDOW ROWS ROW CURRENT UNBOUNDED PRECEDING FOLLOWING ANY SOME "      \
    "SIGNED DATE DATETIME TIME TIMESTAMP JSON TEXT YEAR QUARTER MONTH WEEK DAY HOUR MINUTE "       \
    "SECOND MICROSECOND COLUMNS PATH ORDINALITY NESTED DEFAULT EMPTY ERROR "

#define SQL_JSON_FUNCTIONS                                                                         \
    " JSON_ARRAY JSON_ARRAYAGG JSON_ARRAY_APPEND JSON_ARRAY_INSERT JSON_EXTRACT JSON_INSERT "      \
    "JSON_KEYS JSON_MERGE_PATCH JSON_MERGE_PRESERVE JSON_OBJECT JSON_OBJECTAGG JSON_REMOVE "       \
    "JSON_REPLACE JSON_SEARCH JSON_SET "

/*
 * Functions whose result depends on their arguments alone, in a fixed time zone. MySQL and MariaDB
 * both have each one built in: a server that lacked one would look for a stored function.
 */
#define SQL_FUNCTIONS                                                                              \
    TOKEN_ROW_FUNCTIONS SQL_JSON_FUNCTIONS                                                         \
        "AVG BIT_AND BIT_OR BIT_XOR COUNT GROUP_CONCAT MAX MIN STD STDDEV STDDEV_POP STDDEV_SAMP " \
        "SUM VARIANCE VAR_POP VAR_SAMP "                                                           \
        "CUME_DIST DENSE_RANK FIRST_VALUE LAG LAST_VALUE LEAD NTH_VALUE NTILE PERCENT_RANK RANK "  \
        "ROW_NUMBER "                                                                              \
        "ACOS ASIN ATAN ATAN2 BIT_COUNT CEIL CEILING CONV COS COT CRC32 DEGREES EXP FLOOR LN LOG " \
        "LOG10 LOG2 MOD PI POW POWER RADIANS ROUND SIGN SIN SQRT TAN TRUNCATE "                    \
        "ASCII CAST CHARACTER_LENGTH CONCAT_WS CONVERT ELT FIELD FORMAT HEX INSTR LCASE LOCATE "   \
        "LPAD LTRIM MID POSITION REGEXP_INSTR REGEXP_REPLACE REGEXP_SUBSTR REPEAT REPLACE "        \
        "REVERSE RPAD RTRIM SHA2 STRCMP SUBSTR SUBSTRING_INDEX TO_BASE64 UCASE UNHEX "             \
        "ADDDATE ADDTIME CONVERT_TZ DATEDIFF DATE_ADD DATE_FORMAT DATE_SUB DAY DAYOFMONTH "        \
        "DAYOFWEEK DAYOFYEAR EXTRACT FROM_DAYS FROM_UNIXTIME HOUR LAST_DAY MAKEDATE MINUTE MONTH " \
        "QUARTER SECOND SEC_TO_TIME STR_TO_DATE SUBDATE SUBTIME TIME TIMEDIFF TIMESTAMP "          \
        "TIMESTAMPADD TIMESTAMPDIFF TIME_FORMAT TIME_TO_SEC TO_DAYS UNIX_TIMESTAMP WEEK WEEKDAY "  \
        "WEEKOFYEAR YEARWEEK "                                                                     \
        "JSON_CONTAINS_PATH JSON_DEPTH JSON_QUOTE JSON_TYPE JSON_VALID POINT ST_DISTANCE_SPHERE "  \
        "ST_X ST_Y "

/* Words that are refused, each with what to write instead. */
static const struct {
    const char *words;
    const char *advice;
} sql_refusals[] = {
    {TOKEN_CLOCKS, "reads the clock; write :now, or DATE(:now)"},
    {" CURRENT_USER CURRENT_ROLE ", "depends on the session; pass the value as a parameter"},
    {" NATURAL ", "joins by columns that the SQL does not name; write JOIN ... USING (column)"},
    {" WITH ", "cannot be used; write a subquery in FROM, or for a ROLLUP a UNION ALL"},
    {" TABLE VALUES ",
     "cannot be used; write SELECT ... FROM an input, or SELECT 1 UNION SELECT 2"},
    {" INTO INSERT UPDATE DELETE DROP CREATE ALTER CALL LOCK PROCEDURE ",
     "cannot be used; a query is one SELECT that changes and locks nothing"},
    {" USE FORCE IGNORE ", "cannot be used; leave index hints out"},
    {" SQL_CACHE SQL_NO_CACHE SQL_SMALL_RESULT SQL_BIG_RESULT SQL_BUFFER_RESULT ",
     "cannot be used; leave it out"},
    {" MATCH ", "ranks by rows that are outside the inputs; write LIKE"},
    {" SQL_CALC_FOUND_ROWS ", "cannot be used; set total = on"},
};
