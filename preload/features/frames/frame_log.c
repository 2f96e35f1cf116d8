#include "preload/features/frames/frame_log.h"

static struct dump_frame *recent(struct dump_frames *log, uint64_t index)
{
    return &log->frames[index % DUMP_FRAMES_RECENT];
}

static struct dump_frame *old_of(struct dump_frames *log)
{
    return log->frames + DUMP_FRAMES_RECENT;
}

static struct dump_frame *kept_of(struct dump_frames *log)
{
    return old_of(log) + DUMP_FRAMES_OLD;
}

static uint64_t length_of(const struct dump_frame *frame)
{
    return frame->number ? frame->ticks + 1 : 0;
}

/* A kill at any point leaves no frame half written. */
static void put(struct dump_frame *place, struct dump_frame frame)
{
    uint64_t number = frame.number;
    frame.number = place->number = 0;
    IN_ORDER();
    *place = frame;
    IN_ORDER();
    place->number = number;
}

static void keep_longer(struct dump_frame *place, const struct dump_frame *frame)
{
    if (length_of(frame) > length_of(place))
        put(place, *frame);
}

static void move_to_old(struct dump_frames *log, uint64_t index)
{
    struct dump_frame *old = old_of(log);
    if (index >> log->old_shift >= DUMP_FRAMES_OLD) {
        for (unsigned i = 1; i < DUMP_FRAMES_OLD; i++) {
            keep_longer(&old[i / 2], &old[i]);
            old[i].number = 0;
        }
        log->old_shift++;
    }
    keep_longer(&old[(index >> log->old_shift) % DUMP_FRAMES_OLD], recent(log, index));
}

struct dump_frame *frame_log_latest(struct dump_frames *log)
{
    return log->begun ? recent(log, log->begun - 1) : NULL;
}

void frame_log_begin(struct dump_frames *log, uint64_t start_ticks, uint32_t tid)
{
    if (log->begun >= DUMP_FRAMES_RECENT)
        move_to_old(log, log->begun - DUMP_FRAMES_RECENT);
    put(recent(log, log->begun), (struct dump_frame){.start_ticks = start_ticks, .tid = tid});
    log->begun++;
}

struct dump_frame *frame_log_frame_at(struct dump_frames *log, uint64_t ticks)
{
    for (uint64_t index = log->begun; index-- > excess(log->begun, DUMP_FRAMES_RECENT);)
        if (recent(log, index)->start_ticks <= ticks)
            return recent(log, index);
    return NULL;
}

void frame_log_keep(struct dump_frames *log, const struct dump_frame *frame, const void *record,
                    const void *records[DUMP_FRAMES_KEPT])
{
    struct dump_frame *kept = kept_of(log);
    unsigned place = 0;
    for (unsigned i = 1; i < DUMP_FRAMES_KEPT && records[place] != record; i++)
        if (records[i] == record || length_of(&kept[i]) < length_of(&kept[place]))
            place = i;
    records[place] = record;
    put(&kept[place], *frame);
}

void frame_log_keep_again(struct dump_frames *log, const struct dump_frame *frame)
{
    for (struct dump_frame *kept = kept_of(log); kept < kept_of(log) + DUMP_FRAMES_KEPT; kept++)
        if (kept->number == frame->number && kept->start_ticks == frame->start_ticks)
            put(kept, *frame);
}
