/*
 * For LD_PRELOAD. Like OpenSSL, it has data for each thread that used MySQL, and work to do at
 * exit. Its data is slow to destroy, and at exit it says how many threads are still at that.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

void mysql_thread_end(void);

static _Atomic int ending;

static void destroy(void *data)
{
    (void)data;
    ending++;
    usleep(500000);
    ending--;
}

void mysql_thread_end(void)
{
    pthread_key_t key;
    /* Only a detached thread can outlast its stop, and a wait for any other would hide that. */
    pthread_attr_t attributes;
    int state = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getdetachstate(&attributes, &state);
    pthread_attr_destroy(&attributes);
    if (state == PTHREAD_CREATE_DETACHED && !pthread_key_create(&key, destroy))
        pthread_setspecific(key, "");
    ((__typeof__(mysql_thread_end) *)dlsym(RTLD_NEXT, "mysql_thread_end"))();
}

__attribute__((destructor)) static void report(void)
{
    usleep(100000);
    fprintf(stderr, "threads ending at exit: %d\n", ending);
}
