/* Makes the files that a process has open, or is about to fill, share 12 MiB. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define ROOM (12 << 20)
#define DESCRIPTORS 64

int posix_fallocate64(int descriptor, off64_t offset, off64_t size)
{
    off64_t used = 0;
    struct stat status;
    for (int other = 0; other < DESCRIPTORS; other++)
        if (!fstat(other, &status) && S_ISREG(status.st_mode))
            used += status.st_size;
    int (*real)(int, off64_t, off64_t) = dlsym(RTLD_NEXT, "posix_fallocate64");
    return used + size > ROOM ? ENOSPC : real(descriptor, offset, size);
}
