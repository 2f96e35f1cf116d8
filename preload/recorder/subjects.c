#include "preload/recorder/subjects.h"

#include "preload/base/map.h"
#include "preload/base/text.h"
#include "preload/config/settings.h"

enum {
    PATH_BYTES = 512,
    /* Under a budget, a place that has so often found a socket or a pipe behind one descriptor looks again
     * only every so often. */
    TRUSTED_AFTER = 16,
};

/* A thread mostly waits for what it waited for last, and then has nothing in its caches. */
struct latest {
    uint64_t key;
    dump_ref subject;
    uint32_t repeats;
    bool is_stream;
};

static struct feature_state state = {.bytes = sizeof(struct latest)};

static struct {
    struct map refs; /* a hash of a subject, or a call's name -> its dump_ref */
    uint32_t count;
} known;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static dump_ref recall(uint64_t key)
{
    return (dump_ref)(uintptr_t)map_get(&known.refs, key);
}

static dump_ref remember(uint64_t key, dump_ref ref)
{
    return ref ? (dump_ref)(uintptr_t)map_add(&known.refs, key, (void *)(uintptr_t)ref) : 0;
}

static dump_ref pool_of(const char *name, enum dump_wait_kind kind)
{
    uint64_t call_key = text_hash(0, name);
    uint64_t key = mix(call_key, kind + 1);
    if (recall(key))
        return recall(key);
    critical_begin();
    struct dump_wait_subject pool = {.call = recall(call_key), .kind = kind};
    pool.call = pool.call ? pool.call : remember(call_key, store_add_text(name, text_length(name)));
    return pool.call ? remember(key, store_add_copy(&pool, sizeof pool)) : 0;
}

static dump_ref subject_of(const struct wait *wait, enum dump_wait_kind kind, const char *file)
{
    dump_ref pool = pool_of(wait->name, kind);
    uint64_t key = mix(mix(text_hash(text_hash(pool, file), wait->holder.thread), wait->address),
                       (uintptr_t)wait->holder.function);
    dump_ref ref = recall(key);
    if (ref || !pool || known.count >= DUMP_WAIT_MOST_SUBJECTS ||
        (!*file && !wait->address && !wait->holder.function))
        return ref ? ref : pool;
    critical_begin();
    __atomic_add_fetch(&known.count, 1, __ATOMIC_RELAXED);
    struct module *module = wait->address ? modules_known(wait->address) : NULL;
    struct dump_wait_subject subject = *(const struct dump_wait_subject *)(store_base() + pool);
    subject.pool = pool;
    subject.file = *file ? store_add_text(file, text_length(file)) : 0;
    subject.module = module ? modules_record(module) : 0;
    subject.address = wait->address - (subject.module ? module->image.bias : 0);
    subject.holder = wait->holder.function ? functions_record(wait->holder.function) : 0;
    __builtin_memcpy(subject.holder_thread, wait->holder.thread, sizeof subject.holder_thread);
    ref = remember(key, store_add_copy(&subject, sizeof subject));
    return ref ? ref : pool;
}

dump_ref subjects_of_queue(struct function *taker)
{
    return subject_of(&(struct wait){.name = "queue", .holder.function = taker}, DUMP_WAIT_QUEUE, "");
}

static dump_ref subject_of_descriptor(const struct wait *wait, bool *is_stream)
{
    pause_begin();
    struct stat status = {0};
    SYS(fstat, wait->fd, &status);
    *is_stream = S_ISSOCK(status.st_mode) || S_ISFIFO(status.st_mode);
    if (*is_stream)
        return subject_of(wait, wait->kind, S_ISSOCK(status.st_mode) ? "socket" : "pipe");
    char link[sizeof "/proc/thread-self/fd/4294967295"];
    char path[PATH_BYTES] = {0};
    struct text text = text_in(link, sizeof link);
    text_add(&text, "/proc/thread-self/fd/");
    text_add_number(&text, (uint32_t)wait->fd, 10, 1);
    bool is_file = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode);
    bool has_path = SYS(readlink, link, path, sizeof path - 1) > 0;
    return subject_of(wait, is_file ? DUMP_WAIT_TRANSFER : wait->kind, has_path || !is_file ? path : "file");
}

dump_ref subjects_identify(struct recorder *recorder, const struct dump_node *node, const struct wait *wait)
{
    struct latest *latest = feature_state_in(recorder, &state);
    uint64_t key =
        mix(mix(mix((uintptr_t)wait->name + wait->kind, (uintptr_t)node), wait->address), (uint64_t)wait->fd);
    bool is_same = key == latest->key && !*wait->holder.thread;
    latest->repeats = is_same ? latest->repeats + 1 : 0;
    if (is_same && (wait->fd < 0 || (settings.budget_ppm && latest->is_stream &&
                                     latest->repeats > TRUSTED_AFTER && latest->repeats % TRUSTED_AFTER)))
        return latest->subject;
    latest->key = 0;
    IN_ORDER();
    dump_ref subject =
        wait->fd < 0 ? subject_of(wait, wait->kind, "") : subject_of_descriptor(wait, &latest->is_stream);
    latest->repeats = subject == latest->subject ? latest->repeats : 0;
    latest->subject = subject;
    IN_ORDER();
    latest->key = subject && !*wait->holder.thread ? key : 0;
    return subject;
}

static void start(void)
{
    __builtin_memset(&known, 0, sizeof known);
}

const struct feature subjects_feature = {.state = &state, .dump_opened = start};
