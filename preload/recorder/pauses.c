#include "preload/recorder/pauses.h"

#include "preload/recorder/usage.h"

enum {
    LEAST_LOGGED_TICKS = 4096,
    ENTRIES = sizeof((struct pause_log){0}.entries) / sizeof((struct pause_log){0}.entries[0])
};

void pauses_start(struct recorder *recorder)
{
    dump_ref ref = tree_add_record(&recorder->tree, sizeof(struct dump_pauses));
    recorder->pauses.record = ref ? (struct dump_pauses *)(recorder->tree.base + ref) : NULL;
    recorder->thread->pauses = ref;
}

/* Leaving an entry out loses its pause only for a call that began since the entry before. So the one to go is
 * that which costs the least, against all that such a call has had. */
static void thin(struct pause_log *log)
{
    uint32_t cheapest = 0;
    for (uint32_t i = 0; i + 1 < ENTRIES; i++) {
        uint64_t own = log->entries[i + 1].earlier_sum_ticks - log->entries[i].earlier_sum_ticks;
        uint64_t best =
            log->entries[cheapest + 1].earlier_sum_ticks - log->entries[cheapest].earlier_sum_ticks;
        if ((unsigned __int128)own * (log->sum_ticks - log->entries[cheapest].earlier_sum_ticks) <
            (unsigned __int128)best * (log->sum_ticks - log->entries[i].earlier_sum_ticks))
            cheapest = i;
    }
    for (uint32_t i = cheapest; i + 1 < ENTRIES; i++)
        log->entries[i] = log->entries[i + 1];
    log->count = ENTRIES - 1;
}

void pauses_add(struct recorder *recorder, uint64_t ticks, uint64_t cpu_ticks)
{
    struct pause_log *log = &recorder->pauses;
    recorder->thread->paused_ticks += ticks;
    recorder->thread->own_ticks += cpu_ticks;
    if (!log->record || (int64_t)ticks <= 0)
        return;
    log->record->counts[least(63U - (unsigned)__builtin_clzll(ticks), DUMP_PAUSE_OCTAVES - 1)]++;
    log->record->sum_ticks += ticks;
    log->record->longest_ticks = greatest(log->record->longest_ticks, ticks);
    /* Most pauses are far too short to matter to a slow call, and go with the entry before. */
    if (log->count && ticks < LEAST_LOGGED_TICKS) {
        log->sum_ticks += ticks;
        return;
    }
    if (log->count == ENTRIES)
        thin(log);
    log->entries[log->count].at_ticks = recorder->thread->last_ticks;
    log->entries[log->count].earlier_sum_ticks = log->sum_ticks;
    IN_ORDER();
    log->count++;
    log->sum_ticks += ticks;
}

/* A signal handler may give the pause up at any point. */
void pauses_end(struct recorder *recorder)
{
    uint64_t since_ticks = __atomic_load_n(&pause_since_ticks, __ATOMIC_RELAXED);
    if (!since_ticks)
        return;
    struct usage_pause pause = usage_end_pause(since_ticks);
    if (arch_replace(&pause_since_ticks, since_ticks, 0))
        pauses_add(recorder, pause.ticks, pause.cpu_ticks);
}

uint64_t pauses_since(const struct recorder *recorder, uint64_t start_ticks)
{
    const struct pause_log *log = &recorder->pauses;
    for (uint32_t i = 0; i < log->count; i++)
        if (log->entries[i].at_ticks >= start_ticks)
            return log->sum_ticks - log->entries[i].earlier_sum_ticks;
    return 0;
}

void pauses_clear(struct recorder *recorder)
{
    recorder->thread->own_ticks = 0;
    recorder->pauses.count = 0;
    if (recorder->pauses.record)
        *recorder->pauses.record = (struct dump_pauses){0};
}
