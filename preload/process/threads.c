#include "preload/process/threads.h"

#include <link.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "preload/base/memory.h"
#include "preload/base/text.h"
#include "preload/capture/capture.h"
#include "preload/capture/timer.h"
#include "preload/capture/usage.h"
#include "preload/events.h"
#include "preload/stack/frames.h"
#include "preload/stack/parked.h"
#include "preload/stats/spread.h"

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

static struct {
    struct recorder *leaving; /* their threads have begun to end, but may still reach hooks */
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

static struct recorder *create(struct recorder *outer)
{
    struct store_space space;
    dump_ref ref = store_add_thread(&space);
    struct recorder *recorder = ref ? memory_get(sizeof *recorder) : NULL;
    if (!recorder || !frames_create(recorder))
        return NULL;
    frames_forget_routes(recorder);
    recorder->outer = outer;
    recorder->tree.base = store_base();
    recorder->thread = recorder->tree.thread = (struct dump_thread *)(store_base() + ref);
    recorder->tree.space = space;
    recorder->tree.identity = process_identity();
    recorder->thread->stops = recorder->stops = store_header.control.stops;
    recorder->thread->clears = store_header.control.clears;
    recorder->thread->older = store_header.threads;
    recorder->thread->pending = (dump_address)&recorder->tree.no_count;
    recorder->thread->tenants = 1;
    recorder->thread->tid = (uint32_t)SYS(gettid);
    while (outer && outer->outer)
        outer = outer->outer;
    recorder->thread->owner = outer && threads_owns(outer) ? outer->tree.space.owner : 0;
    IN_ORDER();
    store_header.threads = ref;
    return recorder;
}

static void release(struct recorder *recorder)
{
    while (recorder) {
        struct recorder *nested = recorder->nested;
        frames_forget_routes(recorder);
        capture_release(recorder);
        tree_release(&recorder->tree);
        frames_release(recorder);
        memory_put(recorder, sizeof *recorder);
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

/* Destructors, and even libc's last calls of free, come after at_thread_end. Only the kernel knows the end.
 */
static void collect_ended(void)
{
    for (struct recorder **link = &pool.leaving; *link;) {
        struct recorder *recorder = *link;
        if (SYS(tgkill, store_header.pid, recorder->thread->tid, 0) == -ESRCH) {
            *link = recorder->next;
            shelve(recorder);
        } else {
            link = &recorder->next;
        }
    }
}

static struct recorder *take_idle(bool any)
{
    struct recorder **link = &pool.idle;
    while (*link && !any && (*link)->first_function != threads_first_function)
        link = &(*link)->next;
    struct recorder *recorder = *link;
    if (!recorder)
        return NULL;
    *link = recorder->next;
    pool.idle_count--;
    spread_settle(recorder);
    struct dump_thread *thread = recorder->thread;
    __builtin_memcpy(recorder->earlier_name, thread->name, sizeof thread->name);
    thread->tenants++;
    thread->tid = (uint32_t)SYS(gettid);
    thread->flags &= ~(uint32_t)DUMP_THREAD_ENDED;
    recorder->has_mixed_names = thread->flags & DUMP_THREAD_MIXED_NAMES;
    return recorder;
}

/* The calls were counted by the parent. Here they are parents, and take time. */
static void inherit(struct recorder *recorder, const struct recorder *parents)
{
    recorder->running = parents->running;
    recorder->home = parents->home;
    recorder->thread->last_ticks = least(store_header.start_ticks, pause_since_ticks);
    for (const struct frame *frame = recorder_floor(parents) + 1; frame <= parents->top; frame++) {
        struct call call = frame->call;
        call.function |= FRAME_BORROWED;
        frames_resume(recorder, &call, recorder->thread->last_ticks, recorder->thread->last_ticks);
    }
}

static struct recorder *adopt_thread(void)
{
    /* A tenant that ended while this thread waited for the lock has left a later time on the tree's clock. */
    pause_since_ticks = clock_ticks();
    collect_ended();
    struct recorder *recorder = take_idle(false);
    if (!recorder && (pool.idle_count >= MOST_IDLE_TREES || !(recorder = create(NULL))))
        recorder = take_idle(true);
    if (!recorder)
        return NULL;
    recorder->first_function = threads_first_function;
    recorder->running = recorder->native = find_native_stack();
    if (events_thread.recorder && events_thread.recorder->stops == recorder->stops)
        inherit(recorder, events_thread.recorder);
    events_thread.recorder = recorder;
    recorder->reviewed_ticks = pause_since_ticks;
    timer_start_thread();
    perf_start_thread(recorder);
    usage_start();
    lock_take_for_libc();
    if (has_end_key)
        pthread_setspecific(end_key, recorder);
    return recorder;
}

/* If a handler has forked, the hook that it interrupted is left to finish on the parent's recorder. */
struct recorder *threads_recorder(unsigned level)
{
    struct recorder *recorder = events_thread.recorder;
    if (!recorder || (!level && !threads_owns(recorder)))
        recorder = adopt_thread();
    for (; recorder && level; level--) {
        const struct recorder *parents = recorder->nested;
        if (!parents || (level == 1 && !threads_owns(parents))) {
            recorder->nested = create(recorder);
            if (parents && recorder->nested) {
                frames_seed(recorder->nested);
                inherit(recorder->nested, parents);
            }
        }
        recorder = recorder->nested;
    }
    return recorder;
}

/* pthread_exit and cancellation leave calls open. Those of a fiber may go on in another thread. */
static void at_thread_end(void *value)
{
    (void)value;
    struct event event;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    struct recorder *recorder = events_thread.recorder;
    if (!threads_owns(recorder))
        return;
    if (events_begin(&event, sp, greatest(sp, recorder->native.high - !!recorder->native.high))) {
        lock_take();
        if (recorder->running.high != recorder->native.high)
            parked_leave(recorder, 0);
        if (recorder->home)
            parked_resume(recorder, recorder->home);
        frames_close_above(recorder, recorder->frames);
        recorder->running = recorder->native;
        recorder->chores_ticks = 0;
        events_end(event);
    }
    lock_take();
    timer_end_thread();
    perf_end_thread();
    recorder->thread->flags |= DUMP_THREAD_ENDED;
    recorder->next = pool.leaving;
    pool.leaving = recorder;
    lock_release();
}

void threads_start(void)
{
    main_descriptor = arch_thread_pointer();
    has_end_key = !pthread_key_create(&end_key, at_thread_end);
}

void threads_forget(void)
{
    __builtin_memset(&pool, 0, sizeof pool);
}

void threads_own_name(char name[16])
{
    SYS(prctl, PR_GET_NAME, name);
}

void threads_refresh_own_name(const struct recorder *recorder)
{
    struct dump_thread *thread = recorder->thread;
    threads_own_name(thread->name);
    bool is_mixed = recorder->has_mixed_names ||
                    (thread->tenants > 1 && !text_equal(thread->name, recorder->earlier_name));
    thread->flags =
        (thread->flags & ~(uint32_t)DUMP_THREAD_MIXED_NAMES) | (is_mixed ? DUMP_THREAD_MIXED_NAMES : 0);
}

void threads_refresh_names(void)
{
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
        long length = sys_read_text(path.chars, name, sizeof name);
        if (length > 0) {
            name[length - 1] = '\0';
            __builtin_memcpy(thread->name, name, sizeof thread->name);
        }
    }
}
