#include "cli/sensitive.h"

#include "cli/words.h"

#include <regex.h>

/* These match names in snake case. Short words match only when whole. */
#define WORD(words) "(^|_)(" words ")s?[0-9]*(_|$)"

// clang-format off
#define SECRETS \
    "pass_?(word|wd|phrase|code|hash)|(pass|pw)(_|$)|pwd|pswd|secret|token|credential|session|cookie|nonce|signature|" \
    "(api|app|access|priv|private|license|auth|encryption|signing|master|ssh|activation|reset)key|" \
    "(recovery|backup|verify|verification|reset|auth|sms|invite|invitation|activation|confirm|" \
    "confirmation|security|access)_?(code|answer|question|stamp)|authori[sz]ation|two_?factor|" \
    "captcha|webhook|encrypted|密码|密钥|秘钥|口令|令牌|验证码|盐|" \
    WORD("key|pass|pw|psw|pin|salt|hash|digest|otp|totp|mfa|2fa|jwt|cvv|cvc|csrf|dsn")

#define PERSONAL \
    "phone|mobile|e_?mail|birth|id_?(card|no|number)(_|$)|idcard|identity|credit_?card|" \
    "card_?(no|num)|(bank|pay|alipay)_?(account|card|no)|account_?(no|num)|passport|" \
    "tax_?(id|no|num)|social_?security|national_?id|open_?id|union_?id|ip_?addr|user_?agent|" \
    "salary|(real|first|last|full|sur|true)_?name|receiver|recipient|consignee|" \
    "(shipping|billing|payment|home|delivery|street|detail|user|member|customer|contact)_?" \
    "(addr|street|post_?code|postal|zip)|cell_?(no|num)|(transaction|trade)_?(id|no)|" \
    "手机|电话|邮箱|身份证|生日|姓名|银行卡|收货|" \
    WORD("tel|fax|mail|ip|ipv[46]|ssn|iban|dob|qq|wechat|weixin|agent|contact")

#define PRIVATE_TABLES \
    "user|member|customer|account|admin|staff|employee|login|session|token|credential|passw|" \
    "secret|oauth|meta(data)?$|用户|会员|账号|员工|订单|" \
    WORD("people|person|order|payment|invoice") "|" \
    WORD("auth|key|client|subscriber|signup|address(es)?|option|config|configuration|setting")
// clang-format on

enum look {
    LOOK_SECRET,
    LOOK_PERSONAL,
    LOOK_VALUE,
    LOOK_TABLE
};

static bool matches(const char *name, enum look look)
{
    static const char *const patterns[] = {SECRETS, PERSONAL, WORD("value|val"), PRIVATE_TABLES};
    static regex_t compiled[COUNT_OF(patterns)]; /* once, since a schema has thousands of columns */
    static size_t count;
    for (; count < COUNT_OF(patterns); count++)
        if (regcomp(&compiled[count], patterns[count], REG_EXTENDED | REG_NOSUB))
            abort();

    char *snake = words_snake(name);
    bool is_match = regexec(&compiled[look], snake, 0, NULL, 0) == 0;
    free(snake);
    return is_match;
}

const char *sensitive_column(const struct column *column)
{
    return matches(column->name, LOOK_SECRET)     ? "looks like a secret"
           : matches(column->name, LOOK_PERSONAL) ? "looks like personal data"
                                                  : NULL;
}

/*
 * Whatever its name, a table with a secret and a way to reach someone holds accounts. One with a
 * key and a value may hold anything.
 */
bool sensitive_table(const char *name, const struct table *table)
{
    bool has_secret = false;
    bool has_personal = false;
    bool has_value = false;
    for (size_t i = 0; i < table->column_count; i++) {
        has_secret |= matches(table->columns[i].name, LOOK_SECRET);
        has_personal |= matches(table->columns[i].name, LOOK_PERSONAL);
        has_value |= matches(table->columns[i].name, LOOK_VALUE);
    }
    return (has_secret && (has_personal || has_value)) || matches(name, LOOK_TABLE);
}
