#include "base/signals.h"

#include "base/base.h"

#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t handled(void)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void signals_block(void)
{
    sigset_t set = handled();
    sigprocmask(SIG_BLOCK, &set, NULL);
    /* If our parent left SIGCHLD ignored, the kernel would reap our children unseen. */
    signal(SIGCHLD, SIG_DFL);
}

int signals_open(void)
{
    sigset_t set = handled();
    int descriptor = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (descriptor < 0)
        abort();
    return descriptor;
}

int signals_take(int descriptor)
{
    struct signalfd_siginfo info;
    return read(descriptor, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}
