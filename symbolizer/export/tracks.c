#include "symbolizer/export/tracks.h"

#include <inttypes.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/export/labels.h"
#include "symbolizer/export/timeline.h"

/* Above all that Linux gives out. */
enum { FIRST_UNUSED_ID = 5000000 };

/* The format's unit is the microsecond. */
#define MICROSECONDS "%" PRIu64 ".%03u"
#define IN_MICROSECONDS(ns) (ns) / 1000, (unsigned)((ns) % 1000)

struct tracks {
    FILE *out;
    const struct report *report;
    double start_unix_ns;
    GStrv names;      /* by function id, as JSON */
    GHashTable *pids; /* struct process -> its pid here */
    GHashTable *taken_pids;
    uint32_t unused_id;
    uint64_t events;
};

struct tracks *tracks_begin(FILE *out, const struct report *report)
{
    const struct process *first = profile_first_process(report->profile);
    struct tracks *tracks = g_new(struct tracks, 1);
    *tracks = (struct tracks){.out = out,
                              .report = report,
                              .start_unix_ns = first ? first->start_unix_ns : 0,
                              .names = labels_marked(report),
                              .pids = g_hash_table_new(NULL, NULL),
                              .taken_pids = g_hash_table_new(NULL, NULL),
                              .unused_id = FIRST_UNUSED_ID};
    for (char **name = tracks->names; *name; name++) {
        json_object *text = json_object_new_string(*name);
        g_free(*name);
        *name = g_strdup(json_string(text));
        json_object_put(text);
    }
    (void)fputs("{\"traceEvents\":[", out);
    return tracks;
}

void tracks_end(struct tracks *tracks)
{
    const GPtrArray *all = tracks->report->profile->warnings;
    (void)fputs("\n],\"otherData\":{\"version\":\"cygprof " CYGPROF_VERSION "\"", tracks->out);
    json_write(tracks->out, ",\"warnings\":", json_texts((char **)all->pdata, all->len));
    (void)fputs("}}\n", tracks->out);
    g_strfreev(tracks->names);
    g_hash_table_unref(tracks->pids);
    g_hash_table_unref(tracks->taken_pids);
    g_free(tracks);
}

uint64_t tracks_ns(double ns)
{
    return MIN(number_round(ns), UINT64_C(1) << 62);
}

uint64_t tracks_start_ns(const struct tracks *tracks, const struct process *process)
{
    return tracks_ns(process->start_unix_ns - tracks->start_unix_ns);
}

static void open_event(struct tracks *tracks, struct track track, uint64_t at_ns)
{
    (void)fprintf(tracks->out, "%s\n{\"pid\":%u,\"tid\":%u,\"ts\":" MICROSECONDS, tracks->events++ ? "," : "",
                  track.pid, track.tid, IN_MICROSECONDS(at_ns));
}

void tracks_event(struct tracks *tracks, struct track track, uint64_t at_ns, json_object *event)
{
    open_event(tracks, track, at_ns);
    (void)fprintf(tracks->out, ",%s", json_string(event) + 1);
    json_object_put(event);
}

static void write_name(struct tracks *tracks, struct track track, const char *kind, const char *name)
{
    json_object *event = json_object_new_object(), *args = json_object_new_object();
    json_put_text(args, "name", name);
    json_put_text(event, "ph", "M");
    json_put_text(event, "name", kind);
    json_put(event, "args", args);
    tracks_event(tracks, track, 0, event);
}

uint32_t tracks_add_group(struct tracks *tracks, uint32_t pid, const char *name)
{
    while (!pid || !g_hash_table_add(tracks->taken_pids, GUINT_TO_POINTER(pid)))
        pid = tracks->unused_id++;
    write_name(tracks, (struct track){pid, pid}, "process_name", name);
    return pid;
}

struct track tracks_add(struct tracks *tracks, struct track track, const char *name)
{
    track.tid = track.tid ? track.tid : tracks->unused_id++;
    write_name(tracks, track, "thread_name", name);
    return track;
}

uint32_t tracks_pid(struct tracks *tracks, const struct process *process)
{
    uint32_t pid = GPOINTER_TO_UINT(g_hash_table_lookup(tracks->pids, process));
    if (!pid) {
        bool taken = g_hash_table_contains(tracks->taken_pids, GUINT_TO_POINTER(process->pid));
        g_autofree char *name = g_strdup_printf("%s (pid %u)", process->name, process->pid);
        pid = tracks_add_group(tracks, process->pid, taken ? name : process->name);
        g_hash_table_insert(tracks->pids, (void *)process, GUINT_TO_POINTER(pid));
    }
    return pid;
}

static void close_slice(struct tracks *tracks, const struct slice *slice, json_object *args)
{
    if (slice->function)
        (void)fprintf(tracks->out, ",\"name\":%s", tracks->names[slice->function->id]);
    else
        json_write(tracks->out, ",\"name\":", json_object_new_string(slice->name));
    if (args)
        json_write(tracks->out, ",\"args\":", args);
    (void)fprintf(tracks->out, ",\"cat\":\"%s\"}", slice->category);
}

void tracks_slice(struct tracks *tracks, struct track track, const struct slice *slice)
{
    open_event(tracks, track, slice->start_ns);
    (void)fprintf(tracks->out, ",\"ph\":\"X\",\"dur\":" MICROSECONDS, IN_MICROSECONDS(slice->ns));
    if (slice->flow)
        (void)fprintf(tracks->out, ",\"bind_id\":\"%#" PRIx64 "\",\"flow_in\":true,\"flow_out\":true",
                      slice->flow);
    close_slice(tracks, slice, slice->args);
}

void tracks_loose_slice(struct tracks *tracks, struct track track, const struct slice *slice)
{
    uint64_t id = tracks->events;
    for (int ends = 0; ends < 2; ends++) {
        open_event(tracks, track, slice->start_ns + (ends ? slice->ns : 0));
        (void)fprintf(tracks->out, ",\"ph\":\"%c\",\"id2\":{\"local\":\"%#" PRIx64 "\"}", ends ? 'e' : 'b',
                      id);
        close_slice(tracks, slice, ends ? NULL : slice->args);
    }
}

uint64_t tracks_lay_out(struct tracks *tracks, struct track track, GArray *slices, uint64_t start_ns)
{
    struct slice *all = (struct slice *)slices->data;
    /* At each depth: first the room that a slice's callees take, and then where the next one goes. */
    g_autofree uint64_t *at_ns = SCRATCH_NEW(uint64_t, slices->len + 1);
    for (unsigned i = slices->len; i-- > 0;) {
        all[i].ns = MAX(all[i].ns, at_ns[all[i].depth + 1] + TIMELINE_MARGIN_NS);
        at_ns[all[i].depth + 1] = 0;
        at_ns[all[i].depth] += all[i].ns + TIMELINE_MARGIN_NS;
    }
    at_ns[0] = start_ns;
    for (unsigned i = 0; i < slices->len; i++) {
        all[i].start_ns = at_ns[all[i].depth];
        at_ns[all[i].depth + 1] = all[i].start_ns + TIMELINE_MARGIN_NS;
        at_ns[all[i].depth] += all[i].ns + TIMELINE_MARGIN_NS;
        tracks_slice(tracks, track, &all[i]);
    }
    return at_ns[0];
}
