#include "server/account.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

bool account_find(struct account *account, const struct server_config *config, struct error *error)
{
    *account = (struct account){NULL, geteuid(), getegid()};
    if (!config->user)
        return account->user != 0 ||
               failure(error, "started as root: set user in [server] to the account to run as");
    const struct passwd *entry = getpwnam(config->user);
    if (!entry)
        return failure(error, "[server] user: there is no user \"%s\"", config->user);
    if (entry->pw_uid == account->user)
        return true;
    if (account->user != 0)
        return failure(error, "[server] user: only root can switch to \"%s\"", config->user);
    *account = (struct account){config->user, entry->pw_uid, entry->pw_gid};
    return true;
}

bool account_enter(const struct account *account, struct error *error)
{
    if (!account->name)
        return true;
    if (initgroups(account->name, account->group) || setgid(account->group) ||
        setuid(account->user))
        return failure(error, "cannot switch to user %s: %s", account->name, strerror(errno));
    return setuid(0) != 0 ||
           failure(error, "root's privileges could be regained after dropping them");
}
