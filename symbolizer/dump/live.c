#include "symbolizer/dump/live.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "symbolizer/base/arrays.h"
#include "symbolizer/dump/chunks.h"

enum { FREE_TRIES = 3, HOLDS = 5, TRIES_PER_HOLD = 4, HOLD_SETTLE_US = 100 };

struct span {
    uint32_t offset, bytes;
};

struct copy {
    struct image *image;
    file_fd fd;
    GError **error;
    uint32_t clock;
    const GArray *chunks;
    GHashTable *spans;          /* owner -> GArray of struct span, for the extents below image->size */
    struct dump_header *shared; /* the writer's own header, once a hold is needed */
};

struct copied_thread {
    dump_ref ref;
    struct dump_thread record;
};

uint64_t live_clock_ticks(uint32_t clock)
{
    if (clock == DUMP_CLOCK_TSC || clock == DUMP_CLOCK_TSC_DISTRUSTED)
        return __builtin_ia32_rdtsc();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool truncated(struct copy *copy)
{
    return error_set(copy->error, "%s is truncated or damaged: a record lies past its end.",
                     copy->image->path);
}

static bool fetch(struct copy *copy, void *buffer, size_t bytes, size_t offset)
{
    return file_read_at(copy->fd, buffer, bytes, offset) == bytes || truncated(copy);
}

static GArray *spans_of(struct copy *copy, dump_ref owner)
{
    GArray *spans = g_hash_table_lookup(copy->spans, GUINT_TO_POINTER(owner));
    if (!spans) {
        spans = ARRAY_NEW(span, NULL);
        g_hash_table_insert(copy->spans, GUINT_TO_POINTER(owner), spans);
    }
    return spans;
}

static bool make_room(struct copy *copy, size_t bytes)
{
    char last;
    return bytes <= copy->image->mapped_bytes ||
           (fetch(copy, &last, 1, bytes - 1) && image_grow(copy->image, bytes, copy->error));
}

static bool find_new_extents(struct copy *copy)
{
    struct image *image = copy->image;
    uint32_t used;
    if (!fetch(copy, &used, sizeof used, offsetof(struct dump_header, used_bytes)) || !make_room(copy, used))
        return false;
    while (image->size < used) {
        struct dump_extent extent;
        if (!fetch(copy, &extent, sizeof extent, image->size))
            return false;
        if (extent.bytes < sizeof extent || extent.bytes > used - image->size)
            return error_set(copy->error, "%s is damaged: the extent at offset %zu has an impossible size.",
                             image->path, image->size);
        struct span span = {(uint32_t)image->size, extent.bytes};
        g_array_append_val(spans_of(copy, extent.owner), span);
        image->size += extent.bytes;
    }
    return true;
}

/* Looks for more extents after the last, since what it has copied may refer into one made meanwhile. */
static bool copy_extents(struct copy *copy, dump_ref owner)
{
    GArray *spans = spans_of(copy, owner);
    for (unsigned i = 0;; i++) {
        if (i == spans->len && !find_new_extents(copy))
            return false;
        if (i == spans->len)
            return true;
        struct span span = g_array_index(spans, struct span, i);
        if (chunks_read_around(copy->chunks, copy->fd, copy->image->bytes, span.bytes, span.offset) <
            span.bytes)
            return truncated(copy);
    }
}

/* Leaves a usable copy even when `*steady` comes out false. */
static bool try_thread(struct copy *copy, struct copied_thread *thread, int tries, bool *steady)
{
    for (; tries > 0 && !*steady; tries--) {
        uint64_t after;
        if (!fetch(copy, &thread->record, sizeof thread->record, thread->ref) ||
            !copy_extents(copy, thread->ref) ||
            !fetch(copy, &after, sizeof after, thread->ref + offsetof(struct dump_thread, last_ticks)))
            return false;
        *steady = after == thread->record.last_ticks;
    }
    return true;
}

static bool can_hold(struct copy *copy)
{
    if (copy->shared)
        return true;
    struct stat status;
    g_autofree char *same_file = g_strdup_printf("/proc/self/fd/%d", copy->fd);
    g_auto(file_fd) fd = file_open(same_file, O_RDWR, &status, NULL);
    if (fd < 0)
        return false;
    void *header = mmap(NULL, DUMP_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    copy->shared = header == MAP_FAILED ? NULL : header;
    return copy->shared;
}

static bool try_thread_held(struct copy *copy, struct copied_thread *thread, bool *steady)
{
    struct dump_control *control = &copy->shared->control;
    __atomic_store_n(&control->hold, thread->ref, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&control->epoch, DUMP_EPOCH_STEP, __ATOMIC_SEQ_CST);
    g_usleep(HOLD_SETTLE_US);
    bool copied = try_thread(copy, thread, TRIES_PER_HOLD, steady);
    /* Another reader may have put its own request there. */
    dump_ref ours = thread->ref;
    __atomic_compare_exchange_n(&control->hold, &ours, 0, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return copied;
}

static bool copy_thread(struct copy *copy, struct copied_thread *thread)
{
    /* The clock is read before the hold, so that the wait is not taken for the open calls' time. */
    uint64_t now = live_clock_ticks(copy->clock);
    bool steady = false;
    if (!try_thread(copy, thread, copy->image->is_glance ? 1 : FREE_TRIES, &steady))
        return false;
    steady |= copy->image->is_glance;
    for (int i = 0; i < HOLDS && !steady && can_hold(copy); i++) {
        now = live_clock_ticks(copy->clock);
        if (!try_thread_held(copy, thread, &steady))
            return false;
    }
    copy->image->unsteady_threads += !steady;
    g_hash_table_insert(copy->image->copied_ticks, GUINT_TO_POINTER(thread->ref),
                        g_memdup2(&now, sizeof now));
    return true;
}

static bool copy_all(struct copy *copy)
{
    struct image *image = copy->image;
    struct dump_header header;
    if (!fetch(copy, &header, sizeof header, 0) || !make_room(copy, sizeof header))
        return false;
    image->size = sizeof header;
    copy->clock = header.clock;

    dump_ref newest = header.threads;
    g_autoptr(GArray) threads = ARRAY_NEW(copied_thread, NULL);
    for (dump_ref ref = newest; ref;) {
        struct copied_thread thread = {.ref = ref};
        if (!copy_thread(copy, &thread))
            return false;
        if (ref < sizeof header || ref + sizeof thread.record > image->size ||
            thread.record.older + sizeof thread.record > ref)
            return error_set(copy->error, "%s is damaged: its list of threads is broken.", image->path);
        g_array_append_val(threads, thread);
        ref = thread.record.older;
    }

    if (!fetch(copy, &header, sizeof header, 0) || !find_new_extents(copy) || !copy_extents(copy, 0))
        return false;
    header.threads = newest;
    header.used_bytes = (uint32_t)image->size;
    memcpy(image->bytes, &header, sizeof header);
    /* Each record goes back as it was before its extents were copied, wherever it lies. */
    FOR_EACH_ROW (const struct copied_thread, thread, threads)
        memcpy(image->bytes + thread->ref, &thread->record, sizeof thread->record);
    image->now_ticks = live_clock_ticks(copy->clock);
    return true;
}

bool live_copy(struct image *image, file_fd fd, const GArray *chunks, GError **error)
{
    g_autoptr(GHashTable) spans = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    struct copy copy = {.image = image, .fd = fd, .error = error, .chunks = chunks, .spans = spans};
    bool copied = copy_all(&copy);
    if (copy.shared)
        munmap(copy.shared, DUMP_HEADER_BYTES);
    return copied;
}
