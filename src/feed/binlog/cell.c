#include "feed/binlog/cell.h"

/* MySQL's column type codes. Each of the two client libraries' headers lacks some of them. */
enum {
    TYPE_TINY = 1,
    TYPE_SHORT = 2,
    TYPE_LONG = 3,
    TYPE_FLOAT = 4,
    TYPE_DOUBLE = 5,
    TYPE_LONGLONG = 8,
    TYPE_INT24 = 9,
    TYPE_DATE = 10,
    TYPE_YEAR = 13,
    TYPE_VARCHAR = 15,
    TYPE_BIT = 16,
    TYPE_TIMESTAMP = 17,
    TYPE_DATETIME = 18,
    TYPE_TIME = 19,
    TYPE_COMPRESSED_BLOB = 140,
    TYPE_COMPRESSED_VARCHAR = 141,
    TYPE_VECTOR = 242,
    TYPE_DECIMAL = 246,
    TYPE_ENUM = 247,
    TYPE_SET = 248,
    TYPE_BLOB = 252,
    TYPE_STRING = 254,
    TYPE_GEOMETRY = 255,
};

/* A DECIMAL is stored in groups of up to nine digits. */
#define GROUP 9
#define DECIMAL_MAX_DIGITS 65

static size_t digits_size(size_t digits)
{
    static const size_t sizes[GROUP] = {0, 1, 1, 2, 2, 3, 3, 4, 4};
    return digits / GROUP * 4 + sizes[digits % GROUP];
}

/*
 * Reads the two metadata bytes of a CHAR, BINARY, ENUM or SET. The first byte is the real type,
 * except that its bits 0x30, inverted, are the top two bits of a CHAR's length.
 */
static bool read_string(struct storage *storage, struct bytes *metadata)
{
    uint64_t first = bytes_little(metadata, 1);
    storage->size = (uint16_t)(bytes_little(metadata, 1) | (~first & 0x30) << 4);
    storage->type = (uint8_t)(first | 0x30);
    if (storage->type == TYPE_STRING)
        storage->prefix = storage->size > UINT8_MAX ? 2 : 1;
    return storage->prefix ||
           ((storage->type == TYPE_ENUM || storage->type == TYPE_SET) && storage->size <= 8);
}

/*
 * The temporal types from before MySQL 5.6 are refused, because MariaDB stores them in more than
 * one size.
 */
bool cell_read_storage(struct storage *storage, uint8_t type, struct bytes *metadata)
{
    static const uint8_t sizes[UINT8_MAX + 1] = {
        [TYPE_TINY] = 1,      [TYPE_SHORT] = 2,    [TYPE_INT24] = 3, [TYPE_LONG] = 4,
        [TYPE_LONGLONG] = 8,  [TYPE_YEAR] = 1,     [TYPE_DATE] = 3,  [TYPE_TIME] = 3,
        [TYPE_TIMESTAMP] = 4, [TYPE_DATETIME] = 5, [TYPE_FLOAT] = 4, [TYPE_DOUBLE] = 8};
    *storage = (struct storage){type, .size = sizes[type]};
    switch (type) {
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return bytes_little(metadata, 1) == storage->size;
    case TYPE_TIMESTAMP:
    case TYPE_DATETIME:
    case TYPE_TIME:
        storage->scale = (uint8_t)bytes_little(metadata, 1);
        storage->size += (uint16_t)((storage->scale + 1) / 2);
        return storage->scale <= 6;
    case TYPE_BIT:
        storage->size = bytes_little(metadata, 1) > 0;
        storage->size += (uint16_t)bytes_little(metadata, 1);
        return storage->size <= 8;
    case TYPE_DECIMAL:
        storage->precision = (uint8_t)bytes_little(metadata, 1);
        storage->scale = (uint8_t)bytes_little(metadata, 1);
        if (storage->scale > storage->precision || storage->precision > DECIMAL_MAX_DIGITS)
            return false;
        storage->size = (uint16_t)(digits_size((size_t)(storage->precision - storage->scale)) +
                                   digits_size(storage->scale));
        return storage->size;
    case TYPE_VARCHAR:
    case TYPE_COMPRESSED_VARCHAR:
        storage->prefix = bytes_little(metadata, 2) > UINT8_MAX ? 2 : 1;
        return true;
    case TYPE_BLOB:
    case TYPE_COMPRESSED_BLOB:
    case TYPE_GEOMETRY:
    case TYPE_VECTOR:
    case CELL_JSON:
        storage->prefix = (uint8_t)bytes_little(metadata, 1);
        return storage->prefix >= 1 && storage->prefix <= 4;
    case TYPE_STRING:
        return read_string(storage, metadata);
    default:
        return storage->size;
    }
}

bool cell_fits(const struct storage *storage, const struct column *column)
{
    switch (storage->type) {
    case TYPE_TINY:
    case TYPE_SHORT:
    case TYPE_INT24:
    case TYPE_LONG:
    case TYPE_LONGLONG:
        return column->kind == COLUMN_INTEGER && column->bits == 8U * storage->size;
    case TYPE_YEAR:
        return column->is_year;
    case TYPE_BIT:
        return column->kind == COLUMN_BIT;
    case TYPE_DECIMAL:
        return column->kind == COLUMN_DECIMAL && column->scale == storage->scale;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return column->kind == COLUMN_REAL;
    case TYPE_DATE:
        return column->kind == COLUMN_DATE;
    case TYPE_DATETIME:
        return column->kind == COLUMN_DATETIME;
    case TYPE_TIME:
        return column->kind == COLUMN_TIME;
    case TYPE_TIMESTAMP:
        return column->is_timestamp;
    case TYPE_ENUM:
    case TYPE_SET:
        return column->labels.count;
    default:
        return column->kind == COLUMN_TEXT || column->kind == COLUMN_BINARY ||
               column->kind == COLUMN_JSON;
    }
}

static uint64_t first_bit(struct span number)
{
    assert(number.length >= 1 && number.length <= sizeof(uint64_t));
    return UINT64_C(1) << (8 * number.length - 1);
}

static void encode_integer(struct buf *out, const struct column *column, struct span value)
{
    uint64_t number = bytes_little(&(struct bytes){value, false}, value.length);
    uint64_t sign = first_bit(value);
    if (column->is_unsigned && number > INT64_MAX)
        buf_printf(out, "%" PRIu64, number);
    else
        buf_add_integer(out, (int64_t)(column->is_unsigned ? number : (number ^ sign) - sign));
}

static void add_group(struct buf *out, struct bytes *value, size_t digits)
{
    if (digits)
        buf_printf(out, "%0*" PRIu64, (int)digits, bytes_big(value, digits_size(digits)));
}

/*
 * A DECIMAL's first bit is set if the number is not negative. In a negative number all the other
 * bits are inverted too.
 */
static void encode_decimal(struct buf *out, const struct storage *storage, struct span value)
{
    char plain[DECIMAL_MAX_DIGITS];
    bool is_negative = !(value.data[0] & 0x80);
    for (size_t i = 0; i < value.length; i++)
        plain[i] = (char)(value.data[i] ^ (is_negative ? 0xFF : 0) ^ (i ? 0 : 0x80));
    struct bytes bytes = {{plain, value.length}, false};
    size_t whole = (size_t)(storage->precision - storage->scale);
    buf_add(out, is_negative ? SPAN("-0") : SPAN("0"));
    add_group(out, &bytes, whole % GROUP);
    for (size_t i = 0; i < whole / GROUP; i++)
        add_group(out, &bytes, GROUP);
    buf_add(out, storage->scale ? SPAN(".") : SPAN(""));
    for (size_t i = 0; i < storage->scale / GROUP; i++)
        add_group(out, &bytes, GROUP);
    add_group(out, &bytes, storage->scale % GROUP);
}

static void add_date(struct buf *out, uint64_t year, uint64_t month, uint64_t day)
{
    buf_printf(out, "%04" PRIu64 "-%02" PRIu64 "-%02" PRIu64, year, month, day);
}

/*
 * A TIME or DATETIME is one big-endian number whose first bit is inverted. Its last bytes hold the
 * fraction of a second, one byte for every two digits.
 */
static void encode_time(struct buf *out, const struct storage *storage, struct span value)
{
    unsigned decimals = (storage->scale + 1U) / 2;
    uint64_t zero = first_bit(value);
    uint64_t number = bytes_big(&(struct bytes){value, false}, value.length);
    buf_add(out, number < zero ? SPAN("-") : SPAN(""));
    number = number < zero ? zero - number : number - zero;
    uint64_t whole = number >> 8 * decimals;
    if (storage->type == TYPE_DATETIME) {
        add_date(out, (whole >> 22) / 13, (whole >> 22) % 13, whole >> 17 & 31);
        buf_add(out, SPAN(" "));
        whole &= (1 << 17) - 1;
    }
    buf_printf(out, "%02" PRIu64 ":%02" PRIu64 ":%02" PRIu64, whole >> 12, whole >> 6 & 63,
               whole & 63);
    if (decimals)
        buf_printf(out, ".%0*" PRIu64, (int)(2 * decimals), number & ((1U << 8 * decimals) - 1));
}

/* A TIMESTAMP is four bytes of seconds since the epoch, then a byte for every two decimals. */
static void encode_instant(struct buf *out, struct bytes value)
{
    buf_printf(out, "@%" PRIu64, bytes_big(&value, 4));
    size_t decimals = value.rest.length;
    if (decimals)
        buf_printf(out, ".%0*" PRIu64, (int)(2 * decimals), bytes_big(&value, decimals));
}

/* The binlog omits the trailing zero bytes of a BINARY and of MariaDB's UUID, so add them back. */
static bool encode_string(struct buf *out, const struct storage *storage,
                          const struct column *column, struct span value)
{
    if (column->kind == COLUMN_BINARY) {
        buf_add(out, value);
        for (size_t i = value.length; i < storage->size; i++)
            buf_add(out, (struct span){"", 1});
        return true;
    }
    if (!column->is_uuid) {
        buf_add(out, value);
        return column_is_collated(column);
    }
    for (size_t i = 0; i < 16; i++) {
        buf_add(out, i >= 4 && i <= 10 && i % 2 == 0 ? SPAN("-") : SPAN(""));
        buf_add_hex(out, (struct span){i < value.length ? value.data + i : "", 1});
    }
    return storage->size == 16;
}

/*
 * Appends the label of an ENUM or SET member. Labels come from SHOW COLUMNS, which prints "?" for a
 * character of more than three bytes and escapes with backslashes. A label with a "?" or a
 * backslash may therefore be wrong, and is refused.
 */
static bool add_label(struct buf *out, const struct column *column, uint64_t index)
{
    if (index >= column->labels.count || strpbrk(column->labels.items[index], "?\\"))
        return false;
    buf_add(out, span_of(column->labels.items[index]));
    return true;
}

static bool encode_set(struct buf *out, const struct column *column, uint64_t members)
{
    size_t start = out->length;
    for (uint64_t index = 0; members; members >>= 1, index++) {
        if (!(members & 1))
            continue;
        if (!add_label(out, column, index) || out->length == start)
            return false;
        buf_add(out, members > 1 ? SPAN(",") : SPAN(""));
    }
    return true;
}

static bool encode(struct buf *out, const struct storage *storage, const struct column *column,
                   struct span value)
{
    struct bytes bytes = {value, false};
    uint64_t number = bytes_little(&(struct bytes){value, false}, MIN(value.length, 8));
    switch (storage->type) {
    case TYPE_TINY:
    case TYPE_SHORT:
    case TYPE_INT24:
    case TYPE_LONG:
    case TYPE_LONGLONG:
        encode_integer(out, column, value);
        return true;
    case TYPE_YEAR:
        buf_add_integer(out, number ? 1900 + (int64_t)number : 0);
        return column->scale != 2; /* a YEAR(2) is printed in two digits */
    case TYPE_BIT:
        buf_printf(out, "%" PRIu64, bytes_big(&bytes, value.length));
        return true;
    case TYPE_DECIMAL:
        encode_decimal(out, storage, value);
        return true;
    case TYPE_DATE:
        add_date(out, number >> 9, number >> 5 & 15, number & 31);
        return true;
    case TYPE_DATETIME:
    case TYPE_TIME:
        encode_time(out, storage, value);
        return true;
    case TYPE_TIMESTAMP:
        encode_instant(out, bytes);
        return column->kind == COLUMN_INSTANT;
    case TYPE_ENUM:
        return !number || add_label(out, column, number - 1);
    case TYPE_SET:
        return encode_set(out, column, number);
    case TYPE_STRING:
    case TYPE_VARCHAR:
    case TYPE_BLOB:
        return encode_string(out, storage, column, value);
    default:
        return false;
    }
}

/* The system's conversion tables differ from MySQL's in places, so only the server converts text.
 */
enum value cell_encode(struct buf *out, const struct storage *storage, const struct column *column,
                       struct span value)
{
    if (!encode(out, storage, column, value))
        return VALUE_UNKNOWN;
    return column_is_collated(column) && !column->labels.count && value.length &&
                   strncmp(column->collation, "utf8", strlen("utf8")) != 0
               ? VALUE_RAW
               : VALUE_KNOWN;
}
