/* For LD_PRELOAD. Pauses after each write, so that the peer's answer is there at the next read. */
#include <dlfcn.h>
#include <unistd.h>

ssize_t write(int file, const void *data, size_t size)
{
    ssize_t written = ((__typeof__(write) *)dlsym(RTLD_NEXT, "write"))(file, data, size);
    if (written > 0)
        usleep(100000);
    return written;
}
