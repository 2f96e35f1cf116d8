#include "symbolizer/load/caveats.h"

#include <errno.h>
#include <string.h>

#include "symbolizer/base/numbers.h"

static const struct {
    const char *what, *meaning;
} KINDS[DUMP_CAVEAT_KINDS] = {
    [DUMP_CAVEAT_NO_ROOM] = {"call", "went unrecorded: the dump could not grow, or memory ran out."},
    [DUMP_CAVEAT_TOO_EARLY] = {"call", "went unrecorded: too many came while the program was being loaded."},
    [DUMP_CAVEAT_TOO_NESTED] = {"call", "went unrecorded: too many signal handlers interrupted each other."},
    [DUMP_CAVEAT_CLOCK_STEP] = {"backward step", "of the clock counted as no time. If that is many, run with "
                                                 "CYGPROF_CLOCK=monotonic."},
    [DUMP_CAVEAT_UNSEEN_END] = {"call",
                                "ended by a jump that cygprof did not see, and may be timed too long."},
    [DUMP_CAVEAT_UNSEEN_CALL] = {"return", "matched no open call, so some calls may have the wrong parent."},
    [DUMP_CAVEAT_INLINED_CLEANUP] = {"exception", "unwound through code that clang inlined, so destructors "
                                                  "may show under a callee that had already ended."},
    [DUMP_CAVEAT_PREEMPTED] = {"stack change",
                               "came from a signal handler that had interrupted a hook, so "
                               "some calls may have the wrong parent or times, or stay open."},
    [DUMP_CAVEAT_UNDER_THRESHOLD] = {"call",
                                     "ended sooner than CYGPROF_SLOWER_THAN asks, and went uncounted with "
                                     "all that ran inside. That time is the caller's own."},
    [DUMP_CAVEAT_KEPT_EARLY] = {"call",
                                "stayed in despite CYGPROF_SLOWER_THAN, and may have been fast: a change of "
                                "stacks or of controls, or too many inner calls, came before the verdict."},
    [DUMP_CAVEAT_TRACE_DROPPED] = {"call", "fell out of the trace, which keeps the latest. Raise "
                                           "CYGPROF_MAX_SIZE, or the duration in CYGPROF_TRACE."},
    [DUMP_CAVEAT_VALUE_DROPPED] = {"counter value",
                                   "went unrecorded: the dump could not grow, or memory ran out."},
    [DUMP_CAVEAT_MARK_DROPPED] = {"frame mark",
                                  "went unrecorded: a thread had over 16 names of frames, a signal "
                                  "handler made the mark, or the dump could not grow."},
    [DUMP_CAVEAT_GPU_BEHIND] = {"GPU zone",
                                "went untimed rather than wait for the GPU, which was 16,384 zones "
                                "behind. Their frames have no GPU time."},
    [DUMP_CAVEAT_GPU_UNTIMED] = {"GPU zone", "went untimed: the thread had not named its context, as with "
                                             "cygprof_gl_context(), or that had no timestamps, or was left "
                                             "too soon, or the zone was in a display list."},
    [DUMP_CAVEAT_TAIL_UNSEEN] =
        {"call", "ended in a tail call to code that is retired or has no hooks. Such a call counts, but has "
                 "no duration, and the time of that last callee is its caller's."},
    [DUMP_CAVEAT_TAIL_FOLDED] =
        {"call", "came within a long loop of tail calls. Such a call counts, but has no duration."},
    [DUMP_CAVEAT_UNSAFE] = {"call",
                            "went unrecorded while the program was overwriting its memory to test it, or "
                            "came in a signal that its sandbox would not let cygprof hold back."},
    [DUMP_CAVEAT_NAMESPACE] = {"use", "of dlmopen loaded a library into another namespace, where no call is "
                                      "recorded. Its time is its caller's."},
    [DUMP_CAVEAT_UNSAMPLED] = {"thread",
                               "got no CPU samples, which could have harmed the program, so retired "
                               "functions' time there is their callers'. CYGPROF_SAMPLE=on samples anyway."},
    [DUMP_CAVEAT_PATH_DROPPED] = {"sample",
                                  "of retired functions stayed with a caller: the dump had no room for the "
                                  "path. Raise CYGPROF_MAX_SIZE."},
    [DUMP_CAVEAT_SPAN_STALE] =
        {"use",
         "of a span came after its end, or in another process than the one that began it, and did nothing."},
    [DUMP_CAVEAT_SPAN_DROPPED] = {"span", "went unrecorded: over 200,000 were open, a signal handler had "
                                          "interrupted a hook, or the dump could not grow."},
    [DUMP_CAVEAT_TAG_DROPPED] = {"tag",
                                 "went unrecorded: no call, zone or span was open, they had too many tags, "
                                 "another thread was updating the span, or the dump could not grow."},
    [DUMP_CAVEAT_NO_SHARE] = {"new process",
                              "recorded nothing: the run's dumps had reached their limit. Merge or "
                              "delete old dumps, or raise CYGPROF_MAX_TOTAL."},
};

struct caveats caveats_of(const struct records *records)
{
    const struct dump_header *header = records->header;
    bool is_paused = header->control.epoch & DUMP_EPOCH_PAUSED;
    struct caveats caveats = {
        .processes =
            {
                [CONDITION_CUT_SHORT] = records->state == RECORD_CUT_SHORT && !records->is_torn,
                [CONDITION_TORN] = records->is_torn,
                [CONDITION_COMMAND_CUT] = (header->flags & DUMP_HEADER_COMMAND_CUT) != 0,
                [CONDITION_NO_CLOCK] = (header->flags & DUMP_HEADER_NO_CLOCK) != 0,
                [CONDITION_FULL] = header->full_errno != 0,
                [CONDITION_CLOCK_FALLBACK] = header->clock == DUMP_CLOCK_MONOTONIC_FALLBACK,
                [CONDITION_CLOCK_DISTRUSTED] = header->clock == DUMP_CLOCK_TSC_DISTRUSTED,
                [CONDITION_UNSTEADY] =
                    records->image->unsteady_threads || (header->flags & DUMP_HEADER_UNSTEADY),
                [CONDITION_PAUSED] = is_paused,
                [CONDITION_RESUMED] =
                    !is_paused && header->control.stop_ticks >= records->start_ticks && header->control.stops,
                [CONDITION_UNPATCHED] = header->patch_errno != 0,
                [CONDITION_HAS_THRESHOLD] = (header->flags & DUMP_HEADER_HAS_THRESHOLD) != 0,
                [CONDITION_THRESHOLD_MET] = (header->flags & DUMP_HEADER_THRESHOLD_MET) != 0,
            },
        .end_unseen = records->state == RECORD_CUT_SHORT && !header->end_ticks,
        .full_errno = header->full_errno,
        .patch_errno = header->patch_errno,
    };
    memcpy(caveats.counts, header->caveats, sizeof caveats.counts);
    for (int kind = 0; kind < CONDITION_KINDS; kind++)
        caveats.first_pids[kind] = caveats.processes[kind] ? header->pid : 0;
    return caveats;
}

void caveats_merge(struct caveats *into, const struct caveats *from, const char *name)
{
    for (int kind = 0; kind < DUMP_CAVEAT_KINDS; kind++)
        into->counts[kind] = number_add(into->counts[kind], from->counts[kind]);
    for (int kind = 0; kind < CONDITION_KINDS; kind++) {
        if (!into->processes[kind]) {
            into->first_pids[kind] = from->first_pids[kind];
            into->first_names[kind] = name;
        }
        into->processes[kind] = number_add(into->processes[kind], from->processes[kind]);
    }
    into->end_unseen |= from->end_unseen;
    into->full_errno = into->full_errno ? into->full_errno : from->full_errno;
    into->patch_errno = into->patch_errno ? into->patch_errno : from->patch_errno;
}

static char *describe_full(int cause)
{
    const char *cure = cause == DUMP_FULL_AT_MAX_SIZE ? "Raise CYGPROF_MAX_SIZE."
                       : cause == EFBIG               ? "Raise ulimit -f."
                       : cause == ENOMEM              ? "Give it more memory, or raise ulimit -v."
                       : cause == EPERM
                           ? "The program's seccomp filter may forbid it: allow the calls that grow a file."
                           : "Make room, or put the dump elsewhere with CYGPROF_OUTPUT.";
    return g_strdup_printf("has a partial profile: at some time its dump could not grow (%s), so calls along "
                           "new paths and in new threads may be missing until there was room again. %s",
                           cause == DUMP_FULL_AT_MAX_SIZE ? "it reached its size limit" : g_strerror(cause),
                           cure);
}

void caveats_warn(const struct caveats *caveats, struct profile *profile)
{
    g_autofree char *full = describe_full(caveats->full_errno);
    g_autofree char *unpatched =
        g_strdup_printf("may not patch its code on this host (%s), so the hooks of retired functions return "
                        "early instead. They "
                        "still cost a few nanoseconds a call, which the budget and the estimates leave out.",
                        g_strerror(caveats->patch_errno));
    const struct {
        enum condition kind;
        const char *what;
    } notes[] = {
        {CONDITION_CUT_SHORT,
         caveats->end_unseen
             ? "was cut short, as by a crash or a kill. Its open calls are timed up to its "
               "last hook, and lasted at least that long."
             : "was cut short, as by a crash or a kill. Its open calls are timed up to then."},
        {CONDITION_TORN,
         "has a torn dump, as cp makes of one that is being written. Its figures are of different "
         "instants, its newest paths may be missing, and rows marked partial (~) have lost records. For a "
         "steady copy, use cygprof merge."},
        {CONDITION_NO_CLOCK, "forbade reading the clock, and no call since is counted."},
        {CONDITION_FULL, full},
        {CONDITION_CLOCK_FALLBACK,
         "was timed with the slower monotonic clock, because the kernel distrusts this machine's time-stamp "
         "counter. Short calls look longer than they are."},
        {CONDITION_CLOCK_DISTRUSTED,
         "was timed with a time-stamp counter that the kernel distrusts, so times may be wrong. Unset "
         "CYGPROF_CLOCK."},
        {CONDITION_PAUSED,
         "has recording off, and no call since is counted. cygprof ctl turns it on in a running process."},
        {CONDITION_RESUMED,
         "had recording off for a while. Calls that were open when it came on are not seen, so their "
         "callees have no parent."},
        {CONDITION_UNPATCHED, unpatched},
        {CONDITION_UNSTEADY,
         "kept changing while its dump was read, so figures may disagree with each other. For a steady "
         "copy, read it again as a user who may write to the dump."},
        {CONDITION_COMMAND_CUT, "had too long a command line for the dump to hold its end."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++) {
        enum condition kind = notes[i].kind;
        struct mention mention = {caveats->processes[kind], (char *)caveats->first_names[kind],
                                  (uint32_t)caveats->first_pids[kind]};
        mention_warn(profile, &mention, notes[i].what);
    }
    if (caveats->processes[CONDITION_HAS_THRESHOLD] && !caveats->processes[CONDITION_THRESHOLD_MET])
        profile_warn(profile,
                     "No function that CYGPROF_SLOWER_THAN names has been called, so these figures are "
                     "of all calls. Check the name: an inlined function may have no hooks.");
    for (int kind = 0; kind < DUMP_CAVEAT_KINDS; kind++) {
        uint64_t count = caveats->counts[kind];
        if (count && KINDS[kind].what)
            profile_warn(profile, "%s %s%s %s", number_count(count).text, KINDS[kind].what,
                         count > 1 && g_str_has_suffix(KINDS[kind].what, "s") ? "es" : number_plural(count),
                         KINDS[kind].meaning);
        else if (count)
            profile_warn(profile,
                         "The dump counts %s of a fault (number %d) that only a newer cygprof can name.",
                         number_count(count).text, kind);
    }
}
