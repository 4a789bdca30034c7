#include "offset.h"

#include "base/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static struct clock_offsets private_offsets;
struct clock_offsets *clock_offsets = &private_offsets;

/* It runs before nginx clears the environment for its workers. */
__attribute__((constructor)) static void map_offsets(void)
{
    const char *path = getenv("SHOPCACHE_TEST_CLOCK");
    if (!path)
        return;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    clock_offsets = mmap(NULL, sizeof *clock_offsets, PROT_READ, MAP_SHARED, file, 0);
    if (clock_offsets == MAP_FAILED)
        abort();
    close(file);
}

int64_t clock_offset(clockid_t clock)
{
    return clock == CLOCK_MONOTONIC ? clock_offsets->steady : clock_offsets->wall;
}
