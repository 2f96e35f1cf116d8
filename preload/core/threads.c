#include "preload/core/threads.h"

#include <link.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "preload/base/files.h"
#include "preload/base/memory.h"
#include "preload/base/text.h"
#include "preload/config/settings.h"
#include "preload/core/gate.h"
#include "preload/core/spread.h"
#include "preload/recorder/feature.h"
#include "preload/recorder/pauses.h"
#include "preload/recorder/shadow.h"
#include "preload/recorder/usage.h"
#include "preload/stack/parked.h"

enum {
    MOST_KEPT_THREADS = 64,
    MOST_KEPT_BYTES = 32 << 20,
    /* Past this many idle trees, a thread takes one even if it started in another function. */
    MOST_IDLE_TREES = 256,
    LOADER_BYTES = 4 << 20,
    DESCRIPTOR_BYTES = 2048,
};

#define GREATEST_MAIN_STACK_BYTES (UINT64_C(16) << 30)

extern void *__libc_stack_end;

_Thread_local uintptr_t threads_first_function;

static pthread_key_t end_key;
static bool has_end_key;
static uintptr_t main_descriptor;

/* Recorders whose threads have begun to end, but may still reach hooks. Any thread may add to it. */
static struct recorder *leaving;

static struct lock pool_lock; /* guards `pool` */
static struct {
    struct recorder *idle;
    uint32_t idle_count;
    uint32_t kept_count;
    uint64_t kept_bytes;
} pool;

/* pthread_getattr_np would call malloc. glibc puts a thread's descriptor at the top of its stack, and in the
 * descriptor, side by side, the start and size of that very block. */
static struct span find_native_stack(void)
{
    uintptr_t self = arch_thread_pointer();
    const uintptr_t *words = (const uintptr_t *)self;
    for (size_t i = 0; self != main_descriptor && i + 1 < DESCRIPTOR_BYTES / sizeof *words; i++)
        if (words[i] && words[i] < self && words[i] + words[i + 1] - self - 1 < 2 * ARCH_PAGE_BYTES &&
            words[i + 1] < self)
            return (struct span){words[i], self};
    if (self != main_descriptor)
        return (struct span){0};
    /* The program may raise its stack's limit, but nothing is mapped between the loader and the stack. */
    uintptr_t high = (uintptr_t)__libc_stack_end;
    uintptr_t above_loader = _r_debug.r_ldbase + LOADER_BYTES;
    uintptr_t low = high - least(high / 2, GREATEST_MAIN_STACK_BYTES);
    return (struct span){above_loader < high ? greatest(low, above_loader) : low, high};
}

/* 0 if a sandbox refuses to tell. */
static uint32_t own_tid(void)
{
    long tid = SYS(gettid);
    return tid < 0 ? 0 : (uint32_t)tid;
}

static struct recorder *create(struct recorder *outer)
{
    struct recorder *recorder = store_is_full() ? NULL : memory_get(features_recorder_bytes());
    if (!recorder)
        return NULL;
    const struct recorder *outermost = outer;
    while (outermost && outermost->outer)
        outermost = outermost->outer;
    struct dump_thread thread = {
        .pending = (dump_address)&recorder->tree.no_count,
        .owner = outermost && tree_is_own(&outermost->tree) ? outermost->tree.space.owner : 0,
        .tid = own_tid(),
        .tenants = 1,
        .stops = store_header.control.stops,
        .clears = store_header.control.clears};
    dump_ref ref = shadow_create(recorder) ? store_add_thread(&recorder->tree.space, &thread) : 0;
    if (!ref) {
        shadow_release(recorder);
        memory_put(recorder, features_recorder_bytes());
        return NULL;
    }
    shadow_forget_routes(recorder);
    recorder->outer = outer;
    recorder->stops = thread.stops;
    recorder->tree.base = store_base();
    recorder->thread = recorder->tree.thread = (struct dump_thread *)(store_base() + ref);
    recorder->tree.identity = identity_get();
    pauses_start(recorder);
    return recorder;
}

static void release(struct recorder *recorder)
{
    while (recorder) {
        struct recorder *nested = recorder->nested;
        shadow_forget_routes(recorder);
        FEATURES_TELL(released, recorder);
        tree_release(&recorder->tree);
        shadow_release(recorder);
        memory_put(recorder, features_recorder_bytes());
        recorder = nested;
    }
}

static void shelve(struct recorder *recorder)
{
    uint64_t bytes = recorder->tree.space.taken_bytes;
    if (pool.kept_count < MOST_KEPT_THREADS && pool.kept_bytes + bytes <= MOST_KEPT_BYTES &&
        recorder->thread->tenants == 1 && !store_is_full()) {
        pool.kept_count++;
        pool.kept_bytes += bytes;
        release(recorder);
    } else {
        recorder->next = pool.idle;
        pool.idle = recorder;
        pool.idle_count++;
    }
}

static void add_leaving(struct recorder *recorder)
{
    recorder->next = __atomic_load_n(&leaving, __ATOMIC_RELAXED);
    while (!REPLACE(&leaving, &recorder->next, recorder))
        ;
}

/* Destructors, and even libc's last calls of free, come after at_thread_end. Only the kernel knows the end.
 */
static void collect_ended(void)
{
    ASSERT(lock_is_held(&pool_lock));
    for (struct recorder *recorder = __atomic_exchange_n(&leaving, NULL, __ATOMIC_ACQUIRE), *next; recorder;
         recorder = next) {
        next = recorder->next;
        /* If a sandbox refuses to tell, the recorder can never be used again. */
        long result = SYS(tgkill, store_header.pid, recorder->thread->tid, 0);
        if (result == -ESRCH)
            shelve(recorder);
        else if (!result)
            add_leaving(recorder);
    }
}

/* Unless it `must`, a thread rather makes a tree of its own than take one that started in another function.
 */
static struct recorder *take_idle(bool must)
{
    if (!must && !pool.idle && !leaving)
        return NULL;
    lock_take(&pool_lock);
    collect_ended();
    struct recorder **link = &pool.idle;
    while (*link && (*link)->first_function != threads_first_function)
        link = &(*link)->next;
    if (!*link && (must || pool.idle_count >= MOST_IDLE_TREES))
        link = &pool.idle;
    struct recorder *recorder = *link;
    if (recorder) {
        *link = recorder->next;
        pool.idle_count--;
    }
    lock_release(&pool_lock);
    if (!recorder)
        return NULL;
    /* Its last tenant may have ended since this thread's pause began, and left a later time on the tree's
     * clock. */
    pause_since_ticks = greatest(pause_since_ticks, recorder_last_ticks(recorder));
    spread_settle(recorder);
    struct dump_thread *thread = recorder->thread;
    __builtin_memcpy(recorder->earlier_name, thread->name, sizeof thread->name);
    thread->tenants++;
    thread->tid = own_tid();
    thread->flags &= ~(uint32_t)DUMP_THREAD_ENDED;
    recorder->has_mixed_names = thread->flags & DUMP_THREAD_MIXED_NAMES;
    return recorder;
}

/* The calls were counted by the parent. Here they are parents, and take time. */
static void inherit(struct recorder *recorder, const struct recorder *parents)
{
    recorder->running = parents->running;
    recorder->home = parents->home;
    recorder->retire_generation = parents->retire_generation;
    recorder->thread->last_ticks = least(store_header.start_ticks, pause_since_ticks);
    for (const struct shadow_frame *frame = recorder_floor(parents) + 1; frame <= parents->top; frame++) {
        struct call call = frame->call;
        call.function |= CALL_BORROWED;
        shadow_resume(recorder, &call, recorder->thread->last_ticks, recorder->thread->last_ticks);
    }
}

void threads_watch_end(void)
{
    if (has_end_key && critical_begin_for_libc())
        pthread_setspecific(end_key, &end_key);
}

static struct recorder *adopt_thread(void)
{
    pause_since_ticks = clock_ticks();
    struct recorder *recorder = take_idle(false);
    if (!recorder && !(recorder = create(NULL)) && !(recorder = take_idle(true)))
        return NULL;

    recorder->first_function = threads_first_function;
    recorder->running = recorder->native = find_native_stack();
    if (gate_thread.recorder && gate_thread.recorder->stops == recorder->stops)
        inherit(recorder, gate_thread.recorder);
    gate_thread.recorder = recorder;
    store_count_threads(1);
    FEATURES_TELL(thread_started, recorder);
    usage_start();
    threads_watch_end();
    return recorder;
}

/* If a handler has forked, the hook that it interrupted is left to finish on the parent's recorder. */
struct recorder *threads_recorder(unsigned level)
{
    struct recorder *recorder = gate_thread.recorder;
    if (!recorder || (!level && !tree_is_own(&recorder->tree)))
        recorder = adopt_thread();
    for (; recorder && level; level--) {
        const struct recorder *parents = recorder->nested;
        if (!parents || (level == 1 && !tree_is_own(&parents->tree))) {
            recorder->nested = create(recorder);
            if (parents && recorder->nested) {
                shadow_seed(recorder->nested);
                inherit(recorder->nested, parents);
            }
        }
        recorder = recorder->nested;
    }
    return recorder;
}

/* A fiber's calls may go on in another thread. */
void threads_end_calls(void)
{
    struct entry entry;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    struct recorder *recorder = gate_recorder();
    if (!recorder || !gate_begin(&entry, sp, greatest(sp, recorder->native.high - !!recorder->native.high)))
        return;
    critical_begin();
    if (recorder->running.high != recorder->native.high)
        parked_leave(recorder, 0);
    if (recorder->home)
        parked_resume(recorder, recorder->home);
    shadow_close_above(recorder, recorder->frames);
    recorder->running = recorder->native;
    recorder->periodic_ticks = 0;
    gate_end(entry);
}

void threads_tell_of_end(void)
{
    struct entry entry;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (!settings.budget_ppm || !gate_recorder() || gate_depth() || !gate_begin(&entry, sp, sp))
        return;
    FEATURES_TELL(ending, entry.recorder);
    gate_end(entry);
}

static void at_thread_end(void *value)
{
    (void)value;
    struct recorder *recorder = gate_thread.recorder;
    threads_end_calls();
    threads_tell_of_end();
    critical_begin();
    FEATURES_TELL(thread_ended);
    if (recorder && tree_is_own(&recorder->tree)) {
        store_count_threads(-1);
        recorder->thread->flags |= DUMP_THREAD_ENDED;
        add_leaving(recorder);
    }
    critical_end();
}

bool threads_is_main(void)
{
    return arch_thread_pointer() == main_descriptor;
}

void threads_start(void)
{
    main_descriptor = arch_thread_pointer();
    has_end_key = !pthread_key_create(&end_key, at_thread_end);
}

void threads_forget(void)
{
    leaving = NULL;
    __builtin_memset(&pool, 0, sizeof pool);
}

void threads_refresh_own_name(const struct recorder *recorder)
{
    struct dump_thread *thread = recorder->thread;
    SYS(prctl, PR_GET_NAME, thread->name);
    bool is_mixed = recorder->has_mixed_names ||
                    (thread->tenants > 1 && !text_equal(thread->name, recorder->earlier_name));
    thread->flags =
        (thread->flags & ~(uint32_t)DUMP_THREAD_MIXED_NAMES) | (is_mixed ? DUMP_THREAD_MIXED_NAMES : 0);
}

static void read_names(void *context)
{
    (void)context;
    struct dump_thread *thread = NULL;
    for (dump_ref ref = store_header.threads; ref; ref = thread->older) {
        thread = (struct dump_thread *)(store_base() + ref);
        if (thread->owner || thread->tenants > 1 || thread->flags & DUMP_THREAD_ENDED)
            continue;
        char chars[48];
        char name[sizeof thread->name + 1] = {0};
        struct text path = text_in(chars, sizeof chars);
        text_add(&path, "/proc/self/task/");
        text_add_number(&path, thread->tid, 10, 1);
        text_add(&path, "/comm");
        long length = files_read_text(path.chars, name, sizeof name);
        if (length > 0) {
            name[length - 1] = '\0';
            __builtin_memcpy(thread->name, name, sizeof thread->name);
        }
    }
}

void threads_refresh_names(void)
{
    files_do(read_names, NULL);
}
