#include "symbolizer/analysis/gather.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbolizer/analysis/inputs.h"
#include "symbolizer/analysis/merged.h"
#include "symbolizer/analysis/pool.h"
#include "symbolizer/base/files.h"

enum { MOST_SHARES = 8, LEAST_FILES_PER_SHARE = 64, REUSED_BYTES = 32 << 20 };

struct gathering {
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
    struct gathering *gathering = context;
    bool is_live = recording->records && recording->records->state == RECORD_RUNNING;
    if (recording_is_traced(recording))
        catalog_note(gathering->catalog,
                     "A merged dump has no trace. For single calls, read the process's own dump.");
    recording_detach(recording, gathering->catalog);
    pool_add(gathering->pool, recording, is_live);
}

static void read_share(struct gathering *gathering, const GPtrArray *paths, unsigned share, unsigned shares)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (size_t i = (size_t)paths->len * share / shares; i < (size_t)paths->len * (share + 1) / shares; i++)
        g_ptr_array_add(own, paths->pdata[i]);
    gathering->bad = inputs_read(gathering->catalog, own, take, gathering, share == 0);
}

/* It sends how many files were bad, their messages, and the body of a merged dump. */
static bool send_result(struct gathering *gathering, file_fd fd)
{
    g_autoptr(GArray) recordings = pool_end(gathering->pool);
    g_autoptr(GBytes) body = merged_pack(gathering->catalog, recordings);
    const GPtrArray *faults = gathering->bad.faults;
    g_autoptr(GVariant) result = g_variant_ref_sink(
        g_variant_new("(u@aay@ay)", gathering->bad.count,
                      g_variant_new_bytestring_array((const char *const *)faults->pdata, faults->len),
                      g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, body, TRUE)));
    FILE *out = fdopen(fd, "w");
    return out && fwrite(g_variant_get_data(result), g_variant_get_size(result), 1, out) == 1 &&
           fclose(out) == 0;
}

static struct child start_child(struct gathering *gathering, const GPtrArray *paths, unsigned share,
                                unsigned shares)
{
    file_fd result = memfd_create("merged", MFD_CLOEXEC);
    pid_t pid = result < 0 ? -1 : fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        read_share(gathering, paths, share, shares);
        _exit(!send_result(gathering, result));
    }
    return (struct child){pid, result};
}

static bool add_result(struct gathering *gathering, struct child child, GError **error)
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
        inputs_add_fault(&gathering->bad, faults[MIN(i, g_strv_length((char **)faults) - 1)]);
    if (count)
        return false;
    g_autoptr(GBytes) body = g_variant_get_data_as_bytes(packed);
    g_autoptr(GArray) recordings = merged_unpack(gathering->catalog, "a share of the work", body, error);
    for (unsigned i = 0; recordings && i < recordings->len; i++)
        pool_add(gathering->pool, recordings_at(recordings, i), false);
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

GArray *gather_files(const struct catalog *catalog, const GPtrArray *paths, GError **error)
{
    /* Or each dump's memory would go back to the kernel, only to be faulted in for the next. */
    mallopt(M_MMAP_THRESHOLD, REUSED_BYTES);
    mallopt(M_TRIM_THRESHOLD, REUSED_BYTES);
    /* Where pooling is certain, starting with it saves the memory of holding processes apart. */
    unsigned live = count_live(paths);
    struct gathering gathering = {
        .catalog = catalog,
        .pool = pool_new(paths->len - live > POOL_MOST_PROCESSES ? POOLING_BY_THREAD_NAME : POOLING_NONE)};
    /* A child's result does not say which processes were read live. */
    unsigned shares =
        live ? 1 : CLAMP(paths->len / LEAST_FILES_PER_SHARE, 1, MIN(g_get_num_processors(), MOST_SHARES));
    struct child children[MOST_SHARES];
    /* With SIGCHLD ignored, as it may be from the parent, there would be no status to wait for. */
    (void)signal(SIGCHLD, SIG_DFL);
    for (unsigned share = 1; share < shares; share++)
        children[share] = start_child(&gathering, paths, share, shares);
    read_share(&gathering, paths, 0, shares);
    bool is_whole = true;
    for (unsigned share = 1; share < shares; share++)
        is_whole &= add_result(&gathering, children[share], error);
    g_autoptr(GArray) recordings = pool_end(gathering.pool);
    /* People delete the inputs after a merge, so it takes all or none. */
    if (gathering.bad.count)
        is_whole = inputs_blame(&gathering.bad, "Nothing was written.", error);
    g_ptr_array_unref(gathering.bad.faults);
    return is_whole ? g_steal_pointer(&recordings) : NULL;
}
