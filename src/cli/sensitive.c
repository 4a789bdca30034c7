#include "cli/sensitive.h"

#include "cli/words.h"

#include <regex.h>

/* This matches names in snake case. It does not match token_count or secretary. */
// clang-format off
#define SECRETS \
    "pass_?(word|wd|phrase|code|hash)|pwd|pswd|密码|密钥|秘钥|口令|令牌|" \
    "(^|_|user|smtp|hashed)(pass|pw|psw)(_(hash|salt|digest))?$|" \
    "(^|_)(secrets?|credentials?|salt|otp|totp|cvv|cvc)(_|$)|" \
    "tokens?(_(hash|digest|value))?$|" \
    "(api|app|access|priv|private|secret|session|license|auth|encryption|signing|master|ssh|activation|reset)_?keys?$|" \
    "(recovery|backup|verification|reset|activation)_?codes?$"
// clang-format on

bool sensitive_is_secret(const struct column *column)
{
    static regex_t secrets; /* compiled once, since a schema has thousands of columns */
    static bool is_compiled;
    if (!is_compiled && regcomp(&secrets, SECRETS, REG_EXTENDED | REG_NOSUB))
        abort();
    is_compiled = true;
    char *snake = words_snake(column->name);
    bool is_secret = regexec(&secrets, snake, 0, NULL, 0) == 0;
    free(snake);
    return is_secret;
}
