/* The subcommands. */
#pragma once

#include "cache/backends.h"

#define DEFAULT_CONFIG SYSCONFDIR "/shopcache/shopcache.conf"

enum exit_status {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE
};

enum option_name {
    OPTION_FOR,
    OPTION_AT,
    OPTION_UNTIL,
    OPTION_JSON,
    OPTION_ADDRESS,
    OPTION_USER,
    OPTION_DATABASE,
    OPTION_PASSWORD_FILE,
    OPTION_PUBLIC,
    OPTION_OFFLINE,
    OPTION_PRINT,
    OPTION_NO_TRIGGERS,
    OPTION_REMOVE,
    OPTION_ALL,
    OPTION_COUNT
};

struct invocation {
    const char *config_path;
    struct config *config;
    const char *options[OPTION_COUNT]; /* NULL unless given; "" for one that takes no value */
    char **arguments;
    size_t argument_count;
    /*
     * Set for a command that `uses_backends`. These belong to the command's own process, and are
     * not shared with a running node.
     */
    struct entities *entities;
    struct backends *backends;
};

struct command {
    const char *name;
    const char *usage; /* what follows "-c FILE" */
    const char *summary;
    const char *details;
    unsigned options; /* a bit for each option_name that it takes */
    bool takes_arguments;
    bool uses_backends;
    /* the command reads the file itself: `config` is NULL, and so is `config_path` without -c */
    bool loads_config;
    enum exit_status (*run)(const struct invocation *invocation);
};

extern const struct command serve_command, check_command, migrate_command, warm_command,
    cool_command, purge_command, status_command, init_command, reload_command;
