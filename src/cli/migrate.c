#include "base/log.h"
#include "cli/cli.h"
#include "feed/choice.h"
#include "feed/triggers/migration.h"

#include <stdio.h>

/* Says why there is nothing to create. Returns NULL if the feed needs the change table. */
static const char *excuse(enum feed_kind configured, enum feed_kind chosen)
{
    if (chosen == FEED_NONE)
        return "with feed = none there is nothing to create";
    if (chosen != FEED_BINLOG)
        return NULL;
    return configured == FEED_BINLOG ? "with feed = binlog there is nothing to create"
                                     : "the binlog works, so there is nothing to create; to have "
                                       "triggers instead, set feed = triggers under [mysql]";
}

static enum exit_status migrate(const struct invocation *invocation)
{
    if (invocation->options[OPTION_REMOVE] && invocation->options[OPTION_NO_TRIGGERS]) {
        log_error("--remove cannot leave the triggers: without their tables, they record nothing");
        return EXIT_USAGE;
    }
    if (invocation->options[OPTION_ALL] && !invocation->options[OPTION_REMOVE]) {
        log_error("--all goes with --remove");
        return EXIT_USAGE;
    }
    struct migration migration = {invocation->backends->db, invocation->entities,
                                  invocation->options[OPTION_PRINT]};
    if (invocation->options[OPTION_REMOVE])
        return migration_remove(&migration, invocation->options[OPTION_ALL]) ? EXIT_DONE
                                                                             : EXIT_FAILED;
    enum feed_kind kind = FEED_AUTO;
    if (!choice_make(migration.db, &kind)) {
        log_error("%s", db_error(migration.db));
        return EXIT_FAILED;
    }
    const char *reason = excuse((enum feed_kind)invocation->config->mysql.feed, kind);
    if (reason)
        printf("%s%s\n", migration.only_prints ? "-- " : "", reason);
    return reason || migration_install(&migration, !invocation->options[OPTION_NO_TRIGGERS])
               ? EXIT_DONE
               : EXIT_FAILED;
}

const struct command migrate_command = {
    .name = "migrate",
    .usage = " [--print] [--no-triggers] [--remove [--all]]",
    .summary = "Create or upgrade the change table and its triggers; safe to repeat",
    .details =
        "\n  --print            print the SQL instead of running it\n"
        "  --no-triggers      only the table: changes made by others then go unseen\n"
        "  --remove           drop this file's triggers, then the table if nothing else uses it\n"
        "  --all              with --remove: other files' triggers too, and the table\n",
    .options =
        1U << OPTION_PRINT | 1U << OPTION_NO_TRIGGERS | 1U << OPTION_REMOVE | 1U << OPTION_ALL,
    .uses_backends = true,
    .run = migrate,
};
