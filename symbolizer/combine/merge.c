#include "symbolizer/combine/merge.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbolizer/base/files.h"
#include "symbolizer/combine/pool.h"
#include "symbolizer/load/inputs.h"
#include "symbolizer/load/merged.h"

enum { MOST_SHARES = 8, LEAST_FILES_PER_SHARE = 64, REUSED_BYTES = 32 << 20 };

struct merger {
    const struct catalog *catalog;
    struct pool *pool;
    struct bad_inputs bad;
};

struct child {
    pid_t pid;
    file_fd result; /* a file in memory */
};

static void take(void *context, G_GNUC_UNUSED const char *path, struct recording *recording)
{
    struct merger *merger = context;
    bool is_live = recording->records && recording->records->state == RECORD_RUNNING;
    if (recording_is_traced(recording))
        catalog_note(merger->catalog,
                     "A merged dump has no trace. For single calls, read the process's own dump.");
    recording_load_all(recording, merger->catalog);
    pool_add(merger->pool, recording, is_live);
}

static void read_share(struct merger *merger, const GPtrArray *paths, unsigned share, unsigned shares)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (size_t i = (size_t)paths->len * share / shares; i < (size_t)paths->len * (share + 1) / shares; i++)
        g_ptr_array_add(own, paths->pdata[i]);
    inputs_read(merger->catalog, own, take, merger, share == 0, &merger->bad);
}

/* The result is the body of a merged dump. */
static bool send_result(struct merger *merger, file_fd fd)
{
    g_autoptr(GArray) recordings = pool_end(merger->pool);
    g_autoptr(GBytes) body = merged_pack(merger->catalog, recordings);
    FILE *out = fdopen(fd, "w");
    return out && fwrite(g_bytes_get_data(body, NULL), g_bytes_get_size(body), 1, out) == 1 &&
           fclose(out) == 0;
}

static struct child start_child(struct merger *merger, const GPtrArray *paths, unsigned share,
                                unsigned shares)
{
    file_fd result = memfd_create("merged", MFD_CLOEXEC);
    pid_t pid = result < 0 ? -1 : fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        read_share(merger, paths, share, shares);
        _exit(merger->bad.count || !send_result(merger, result));
    }
    return (struct child){pid, result};
}

static bool add_result(struct merger *merger, struct child child)
{
    g_auto(file_fd) fd = child.result;
    int status = 0;
    bool has_ended = child.pid > 0 && waitpid(child.pid, &status, 0) == child.pid && status == 0;
    g_autoptr(GMappedFile) file = has_ended ? g_mapped_file_new_from_fd(fd, FALSE, NULL) : NULL;
    g_autoptr(GBytes) body = file ? g_mapped_file_get_bytes(file) : NULL;
    g_autoptr(GArray) recordings = body ? merged_unpack(merger->catalog, "", body, NULL) : NULL;
    FOR_EACH_ROW (struct recording, recording, recordings)
        pool_add(merger->pool, recording, false);
    return recordings;
}

static unsigned count_live(const GPtrArray *paths)
{
    unsigned count = 0;
    for (unsigned i = 0; i < paths->len; i++) {
        struct dump_header header;
        bool is_running = false;
        count += image_peek(paths->pdata[i], &header, &is_running, NULL) && is_running;
    }
    return count;
}

GArray *merge_files(const struct catalog *catalog, const GPtrArray *paths, GError **error)
{
    /* Or each dump's memory would go back to the kernel, only to be faulted in for the next. */
    mallopt(M_MMAP_THRESHOLD, REUSED_BYTES);
    mallopt(M_TRIM_THRESHOLD, REUSED_BYTES);
    /* Where pooling is certain, starting with it saves the memory of holding processes apart. */
    unsigned live = count_live(paths);
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    struct merger merger = {
        .bad = {.faults = faults},
        .catalog = catalog,
        .pool = pool_new(paths->len - live > POOL_MOST_PROCESSES ? POOLING_BY_THREAD_NAME : POOLING_NONE)};
    /* A child's result does not say which processes were read live. */
    unsigned shares =
        live ? 1 : CLAMP(paths->len / LEAST_FILES_PER_SHARE, 1, MIN(g_get_num_processors(), MOST_SHARES));
    struct child children[MOST_SHARES];
    /* With SIGCHLD ignored, as it may be from the parent, there would be no status to wait for. */
    (void)signal(SIGCHLD, SIG_DFL);
    for (unsigned share = 1; share < shares; share++)
        children[share] = start_child(&merger, paths, share, shares);
    read_share(&merger, paths, 0, shares);
    /* If a child fails, reading its share here either does the work or names the bad files. */
    for (unsigned share = 1; share < shares; share++)
        if (!add_result(&merger, children[share]))
            read_share(&merger, paths, share, shares);
    g_autoptr(GArray) recordings = pool_end(merger.pool);
    /* People delete the inputs after a merge, so it takes all or none. */
    return !merger.bad.count || inputs_set_error(&merger.bad, "Nothing was written.", error)
               ? g_steal_pointer(&recordings)
               : NULL;
}
