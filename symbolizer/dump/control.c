#include "symbolizer/dump/control.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/control.h"
#include "format/notes.h"
#include "symbolizer/base/files.h"
#include "symbolizer/dump/image.h"

enum { WAIT_STEPS = 100, WAIT_STEP_US = 2000 };

/* What control_open maps. The switches are private memory if the dump has none. */
struct mapping {
    control_t header;
    uint8_t switches[CYGPROF_SWITCHES_];
};

static bool map_page(void *at, file_fd fd, off_t offset)
{
    return mmap(at, DUMP_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, offset) !=
           MAP_FAILED;
}

control_t *control_open(const char *path, GError **error)
{
    struct dump_header copy;
    bool running = false;
    if (!image_peek(path, &copy, &running, error))
        return NULL;
    if (!running) {
        error_set(error, "the process that wrote %s (pid %u) has ended. Read the dump with cygprof-report.",
                  path, copy.pid);
        return NULL;
    }
    struct stat status;
    g_auto(file_fd) fd = file_open(path, O_RDWR, &status, error);
    if (fd < 0)
        return NULL;
    struct mapping *mapping =
        mmap(NULL, sizeof *mapping, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool has_switches = copy.switches && (off_t)copy.switches + CYGPROF_SWITCHES_ <= status.st_size;
    if (mapping != MAP_FAILED && map_page(&mapping->header, fd, 0) &&
        (!has_switches || map_page(mapping->switches, fd, copy.switches)))
        return &mapping->header;
    error_set(error, "%s cannot be mapped: %s.", path, g_strerror(errno));
    if (mapping != MAP_FAILED)
        control_close(&mapping->header);
    return NULL;
}

void control_close(control_t *header)
{
    munmap(header, sizeof(struct mapping));
}

bool control_is_pid(const char *target)
{
    return g_ascii_string_to_unsigned(target, 10, 1, G_MAXINT32, NULL, NULL) &&
           !g_file_test(target, G_FILE_TEST_EXISTS);
}

/* A forked child that has reached no hook yet still has its parent's dump mapped, but not the page that holds
 * the lock, which is the only one with no access. */
char *control_find_dump(const char *pid, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (!self || g_ascii_strtoll(self, NULL, 10) != getpid()) {
        error_set(error,
                  "/proc is missing, or is that of another pid namespace, where %s may be another process. "
                  "Name the dump in place of the pid.",
                  pid);
        return NULL;
    }
    g_autofree char *maps_path = g_build_filename("/proc", pid, "maps", NULL);
    g_autofree char *maps = NULL;
    g_autoptr(GError) fault = NULL;
    if (!g_file_get_contents(maps_path, &maps, NULL, &fault)) {
        error_set(error,
                  fault->code == G_FILE_ERROR_NOENT
                      ? "there is no process %s, and no file of that name."
                      : "process %s belongs to another user. Run this as that user.",
                  pid);
        return NULL;
    }
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *path = strstr(*line, " ---s ") ? strchr(*line, '/') : NULL;
        /* A process in a container has a root of its own. */
        g_autofree char *in_root = path ? g_build_filename("/proc", pid, "root", path, NULL) : NULL;
        struct dump_header header;
        if (path && image_peek(in_root, &header, NULL, NULL))
            return g_steal_pointer(&in_root);
        if (path && image_peek(path, &header, NULL, NULL))
            return g_strdup(path);
    }
    error_set(error,
              "process %s has no dump. It must have been started with LD_PRELOAD=libcygprof.so, and have "
              "reached a hook; CYGPROF_START=off starts it paused.",
              pid);
    return NULL;
}

bool control_is_paused(const control_t *header)
{
    return __atomic_load_n(&header->control.epoch, __ATOMIC_SEQ_CST) & DUMP_EPOCH_PAUSED;
}

/* Waits for another writer of the request, and takes over from one that has died. */
static uint32_t begin_request(struct dump_control *control)
{
    for (int step = 0; step < WAIT_STEPS; step++) {
        uint32_t serial = __atomic_load_n(&control->request_serial, __ATOMIC_SEQ_CST) & ~1U;
        if (__atomic_compare_exchange_n(&control->request_serial, &serial, serial + 1, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            break;
        g_usleep(WAIT_STEP_US);
    }
    return control->request_serial & ~1U;
}

bool control_set(control_t *header, const char *name, const char *value, GError **error)
{
    uint32_t serial = begin_request(&header->control);
    char earlier[sizeof header->request + 2] = {0};
    memcpy(earlier, header->request, sizeof header->request);
    g_autofree char *prefix = g_strconcat(name, "=", NULL);
    g_autoptr(GString) request = g_string_new(NULL);
    for (const char *entry = earlier; *entry; entry += strlen(entry) + 1)
        if (!g_str_has_prefix(entry, prefix))
            g_string_append_len(request, entry, (gssize)strlen(entry) + 1);
    g_string_append_printf(request, "%s%s", prefix, value);
    bool fits = request->len < sizeof header->request;
    if (fits) {
        memset(header->request, 0, sizeof header->request);
        memcpy(header->request, request->str, request->len);
        /* A process that passes only zones which are off would never look. */
        memset(((struct mapping *)header)->switches, 1, CYGPROF_SWITCHES_);
    }
    __atomic_store_n(&header->control.request_serial, serial + 2, __ATOMIC_SEQ_CST);
    return fits ||
           error_set(error, "the settings that ctl changes may take %zu bytes together. Use a wider glob.",
                     sizeof header->request - 1);
}

uint32_t control_call_threads(control_t *header)
{
    return __atomic_add_fetch(&header->control.epoch, DUMP_EPOCH_STEP, __ATOMIC_SEQ_CST);
}

bool control_wait(const control_t *header, uint32_t epoch, gint64 deadline_us)
{
    for (; !control_is_paused(header); g_usleep(WAIT_STEP_US)) {
        if ((int32_t)(__atomic_load_n(&header->control.taken_epoch, __ATOMIC_SEQ_CST) - epoch) >= 0)
            return true;
        if (g_get_monotonic_time() >= deadline_us)
            break;
    }
    return false;
}
