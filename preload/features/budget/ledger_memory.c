#include "preload/features/budget/ledger_memory.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "format/percent.h"
#include "preload/base/mapping.h"
#include "preload/base/text.h"
#include "preload/config/launch.h"

#define VARIABLE "CYGPROF_RUN_MEMORY"

enum {
    BYTES_PER_FUNCTION = sizeof(struct ledger_entry) + LEDGER_SITES_PER_FUNCTION * sizeof(struct ledger_site),
    /* It takes no more than this part of `ulimit -v`. */
    LIMIT_DIVISOR = 32,
};

/* Guarded by modules_lock. */
static struct {
    bool has_tried, is_taken;
    int id;
    struct ledger *book; /* or NULL */
} run;

static uint32_t capacity(void)
{
    return (uint32_t)least(LEDGER_MOST_FUNCTIONS, sys_limit(RLIMIT_AS) / LIMIT_DIVISOR / BYTES_PER_FUNCTION);
}

static size_t bytes(void)
{
    return round_up(sizeof(struct ledger) + (size_t)capacity() * BYTES_PER_FUNCTION, ARCH_PAGE_BYTES);
}

/* A core file would make the kernel fill all of it. */
static struct ledger *keep_out_of_cores(struct ledger *book)
{
    if (book)
        SYS(madvise, book, bytes(), MADV_DONTDUMP);
    return book;
}

static uint64_t run_id(void)
{
    const char *keep = launch_variable("CYGPROF_KEEP"), *slower_than = launch_variable("CYGPROF_SLOWER_THAN");
    return text_hash(text_hash(launch.run_id, keep ? keep : ""), slower_than ? slower_than : "");
}

static struct ledger *set_up(struct ledger *book, uint32_t budget_ppm)
{
    if (book) {
        book->budget_ppm = budget_ppm;
        book->run_id = run_id();
        book->capacity = capacity();
        book->count = book->site_count = 1;
    }
    return keep_out_of_cores(book);
}

/* The segment may be gone, and its id another's. */
static struct ledger *join(const char *id, uint32_t budget_ppm)
{
    struct shmid_ds found = {0};
    run.id = (int)text_read_number(&id, 10);
    if (SYS(shmctl, run.id, IPC_STAT, &found) || found.shm_segsz != bytes() ||
        found.shm_perm.cuid != SYS(geteuid))
        return NULL;
    struct ledger *book = mapping_attach(run.id, bytes());
    if (!book || (book->run_id == run_id() && book->budget_ppm == budget_ppm && book->capacity == capacity()))
        return keep_out_of_cores(book);
    mapping_destroy(book, bytes());
    return NULL;
}

static struct ledger *create(uint32_t budget_ppm)
{
    run.id = (int)SYS(shmget, IPC_PRIVATE, bytes(), S_IRUSR | S_IWUSR | SHM_NORESERVE);
    if (run.id < 0)
        return NULL;
    struct ledger *book = mapping_attach(run.id, bytes());
    SYS(shmctl, run.id, IPC_RMID, NULL);
    return set_up(book, budget_ppm);
}

/* A seccomp filter from before the program began may kill for these calls. */
static void find_runs(void)
{
    const char *budget = launch_variable("CYGPROF_OVERHEAD"), *id = launch_variable(VARIABLE);
    uint32_t budget_ppm = 0;
    if (!run.has_tried && budget && percent_read(budget, &budget_ppm) && budget_ppm &&
        !SYS(prctl, PR_GET_SECCOMP) && !(id && (run.book = join(id, budget_ppm))))
        run.book = create(budget_ppm);
    run.has_tried = true;
}

void ledger_memory_export(void)
{
    static char chars[sizeof VARIABLE "=" + 10];
    LOCK_SCOPE(&modules_lock);
    find_runs();
    if (!run.book)
        return;
    struct text entry = text_in(chars, sizeof chars);
    text_add(&entry, VARIABLE "=");
    text_add_number(&entry, (uint64_t)run.id, 10, 1);
    launch_export(chars);
}

struct ledger *ledger_memory_take(uint32_t budget_ppm)
{
    find_runs();
    bool is_runs = run.book && !run.is_taken && run.book->budget_ppm == budget_ppm;
    run.is_taken = true;
    return is_runs ? run.book
                   : set_up(mapping_create(bytes(), PROT_READ | PROT_WRITE,
                                           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
                            budget_ppm);
}
