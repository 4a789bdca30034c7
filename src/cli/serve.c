#include "base/log.h"
#include "cache/lease.h"
#include "cache/rival.h"
#include "cli/cli.h"
#include "hmdp/cache/java_layout.h"
#include "server/master.h"

static enum exit_status serve(const struct invocation *invocation)
{
    struct account account;
    struct error error;
    if (!account_find(&account, &invocation->config->server, &error) ||
        java_layout_check(invocation->config, &error) == LAYOUT_CLASHES ||
        !rival_check(invocation->config, 0, NULL, &error)) {
        log_error("%s: %s", invocation->config_path, error.text);
        return EXIT_USAGE;
    }
    if (master_run(invocation->config, &account, &error))
        return EXIT_DONE;
    log_error("%s", error.text);
    return EXIT_FAILED;
}

const struct command serve_command = {
    .name = "serve",
    .usage = "",
    .summary = "Run the service in the foreground",
    .details =
        "It logs to standard error. \"shopcache reload\", or HUP, reloads the configuration. TERM\n"
        "and QUIT finish the requests in hand; INT stops at once.\n",
    .run = serve,
};
