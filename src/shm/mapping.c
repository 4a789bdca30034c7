#include "shm/mapping.h"

#include <signal.h>
#include <unistd.h>

static LIST_HEAD(, mapping) mappings;
static struct sigaction usual_action;
static size_t page_size;

static void on_bus_error(int number, siginfo_t *info, UNUSED void *context)
{
    const struct mapping *each = NULL;
    LIST_FOREACH(each, &mappings, all) {
        size_t at = (uintptr_t)info->si_addr - (uintptr_t)each->memory;
        if (info->si_code == BUS_ADRERR && at < each->size &&
            mmap(each->memory + at - at % page_size, page_size, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    sigaction(number, &usual_action, NULL);
    raise(number);
}

bool mapping_open(struct mapping *mapping, int file, size_t size, int protection)
{
    if (!page_size) {
        page_size = (size_t)sysconf(_SC_PAGESIZE);
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  &usual_action);
    }
    void *memory = mmap(NULL, size, protection, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return false;
    *mapping = (struct mapping){memory, .size = size};
    LIST_INSERT_HEAD(&mappings, mapping, all);
    return true;
}

void mapping_close(struct mapping *mapping)
{
    if (!mapping->memory)
        return;
    LIST_REMOVE(mapping, all);
    munmap(mapping->memory, mapping->size);
    *mapping = (struct mapping){0};
}
