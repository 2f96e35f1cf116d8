/* Makes known numbers of page faults and context switches. The first argument says what else it does. */
#include "../../scripted/script.h"
#include "case.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { PAGE_BYTES = 4096, FDS = 5000 };

NOINLINE static void touch(size_t pages)
{
    char *memory = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * PAGE_BYTES, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        ((volatile char *)memory)[i * PAGE_BYTES] = 1;
    munmap(memory, pages * PAGE_BYTES);
}

NOINLINE static void few(void)
{
    for (int i = 0; i < 10; i++)
        touch(3);
}

NOINLINE static void many(void)
{
    for (int i = 0; i < 4; i++)
        touch(500);
}

/* Each path is new, so the library touches hundreds of new pages meanwhile. */
#define BRANCH(name)                                                                                         \
    NOINLINE static void name(int depth)                                                                     \
    {                                                                                                        \
        for (int i = 0; depth && i < 4; i++)                                                                 \
            branches[i](depth - 1);                                                                          \
    }
static void (*branches[4])(int depth);
BRANCH(north)
BRANCH(south)
BRANCH(east)
BRANCH(west)

NOINLINE static void none(int depth)
{
    north(depth);
}

NOINLINE static void nap(void)
{
    for (int i = 0; i < 20; i++)
        usleep(1000);
}

NOINLINE static void compute(void)
{
    if (script_compute)
        script_compute(5000000);
    for (int i = 0; i < 5000000; i++)
        KEEP(i);
}

static void tidy_up(void *unused)
{
    (void)unused;
    touch(1);
}

/* The destructor runs after the library's own. */
static void *job(void *key)
{
    touch(7);
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

UNHOOKED int count_descriptors(int end)
{
    int count = 0;
    for (int fd = 0; fd < end; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

/* Every number then is the program's, and stands for one file that nobody may read or close. */
static void take_descriptors(void)
{
    REQUIRE(count_descriptors(700) == 3 && count_descriptors(FDS) == 4);
    closefrom(3);
    REQUIRE(open("/proc/self/exe", O_RDONLY) == 3);
    int end = 4;
    while (end < FDS && dup2(3, end) == end)
        end++;
    compute();
    pid_t child = fork();
    compute();
    REQUIRE(lseek(3, 0, SEEK_CUR) == 0 && count_descriptors(end) == end);
    if (!child)
        _exit(0);
    REQUIRE(ending_of(child) == 0);
    closefrom(3);
}

static void start_threads(void)
{
    int descriptors = count_descriptors(FDS);
    pthread_key_t key;
    REQUIRE(!pthread_key_create(&key, tidy_up));
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        REQUIRE(!pthread_create(&thread, NULL, job, &key) && !pthread_join(thread, NULL));
    }
    REQUIRE(count_descriptors(FDS) == descriptors);
    pid_t child = fork();
    if (!child) {
        few();
        _exit(count_descriptors(FDS) - descriptors);
    }
    REQUIRE(ending_of(child) == 0);
}

/* As a strict kernel.perf_event_paranoid does. */
UNHOOKED void forbid_perf(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
            !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}));
}

/* The first use of the code and of the stack is not among the known faults. */
NOINLINE static void warm_up(void)
{
    volatile char stack[16 * PAGE_BYTES];
    for (size_t i = 0; i < sizeof stack; i += PAGE_BYTES)
        stack[i] = 0;
    branches[0] = north, branches[1] = south, branches[2] = east, branches[3] = west;
    touch(1);
}

__attribute__((no_instrument_function)) int main(int argc, char **argv)
{
    const char *act = argc > 1 ? argv[1] : "";
    if (!strcmp(act, "forbidden"))
        forbid_perf();
    warm_up();
    few();
    many();
    none(!strcmp(act, "past-cap") ? 9 : 5);
    nap();
    if (!strcmp(act, "descriptors"))
        take_descriptors();
    if (!strcmp(act, "threads"))
        start_threads();
    compute();
    if (!strcmp(act, "kill"))
        raise(SIGKILL);
    return 0;
}
