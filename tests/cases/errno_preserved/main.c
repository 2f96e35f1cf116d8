#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>

#define NOINLINE __attribute__((noinline))

static volatile int damaged;

NOINLINE int read_errno(void)
{
    return errno;
}
NOINLINE void set_errno(int value)
{
    errno = value;
}
NOINLINE double halve(double x)
{
    return x / 2;
}
NOINLINE long double widen(long double x)
{
    return x * 4;
}

__attribute__((no_instrument_function)) static void *check(void *arg)
{
    if (dlopen("./missing.so", RTLD_NOW))
        damaged |= 32;
    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 5000; i++) {
        errno = 1000 + i;
        if (read_errno() != 1000 + i)
            damaged |= 1;
        set_errno(i);
        if (errno != i)
            damaged |= 2;
        /* All of this arithmetic is exact and raises no flag. */
        if (halve(2.0 * i) != i || widen(i) != 4 * i)
            damaged |= 4;
    }
    if (fetestexcept(FE_ALL_EXCEPT))
        damaged |= 8;
    if (!dlerror())
        damaged |= 16;
    return arg;
}

int main(void)
{
    pthread_t t;
    struct rlimit old, none;
    check(NULL);
    getrlimit(RLIMIT_NOFILE, &old);
    none = old;
    none.rlim_cur = 3;
    setrlimit(RLIMIT_NOFILE, &none);
    pthread_create(&t, NULL, check, NULL);
    pthread_join(t, NULL);
    setrlimit(RLIMIT_NOFILE, &old);
    printf("damaged %d\n", damaged);
    return damaged;
}
