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
    merger->bad = inputs_read(merger->catalog, own, take, merger, share == 0);
}

/* It sends how many files were bad, their messages, and the body of a merged dump. */
static bool send_result(struct merger *merger, file_fd fd)
{
    g_autoptr(GArray) recordings = pool_end(merger->pool);
    g_autoptr(GBytes) body = merged_pack(merger->catalog, recordings);
    const GPtrArray *faults = merger->bad.faults;
    g_autoptr(GVariant) result = g_variant_ref_sink(
        g_variant_new("(u@aay@ay)", merger->bad.count,
                      g_variant_new_bytestring_array((const char *const *)faults->pdata, faults->len),
                      g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, body, TRUE)));
    FILE *out = fdopen(fd, "w");
    return out && fwrite(g_variant_get_data(result), g_variant_get_size(result), 1, out) == 1 &&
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
        _exit(!send_result(merger, result));
    }
    return (struct child){pid, result};
}

static bool add_result(struct merger *merger, struct child child, GError **error)
{
    g_auto(file_fd) fd = child.result;
    int status = 0;
    bool has_ended = child.pid > 0 && waitpid(child.pid, &status, 0) == child.pid && status == 0;
    g_autoptr(GMappedFile) file = has_ended ? g_mapped_file_new_from_fd(fd, FALSE, NULL) : NULL;
    if (!file)
        return error_set(error,
                         "a process that shared the work %s. Nothing was written. Merge fewer dumps at once.",
                         WIFSIGNALED(status) ? "was killed, perhaps for lack of memory" : "failed");
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    g_autoptr(GVariant) result =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(uaayay)"), bytes, TRUE));
    unsigned count;
    g_autofree const char **faults = NULL;
    g_autoptr(GVariant) packed = NULL;
    g_variant_get(result, "(u^a&ay@ay)", &count, &faults, &packed);
    for (unsigned i = 0; i < count; i++)
        inputs_add_fault(&merger->bad, faults[MIN(i, g_strv_length((char **)faults) - 1)]);
    if (count)
        return false;
    g_autoptr(GBytes) body = g_variant_get_data_as_bytes(packed);
    g_autoptr(GArray) recordings = merged_unpack(merger->catalog, "a share of the work", body, error);
    for (unsigned i = 0; recordings && i < recordings->len; i++)
        pool_add(merger->pool, recordings_at(recordings, i), false);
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
    struct merger merger = {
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
    bool is_whole = true;
    for (unsigned share = 1; share < shares; share++)
        is_whole &= add_result(&merger, children[share], error);
    g_autoptr(GArray) recordings = pool_end(merger.pool);
    /* People delete the inputs after a merge, so it takes all or none. */
    if (merger.bad.count)
        is_whole = inputs_set_error(&merger.bad, "Nothing was written.", error);
    g_ptr_array_unref(merger.bad.faults);
    return is_whole ? g_steal_pointer(&recordings) : NULL;
}
