#include "symbolizer/explain/worst_frames.h"

#include <inttypes.h>
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/symbols/names.h"

/* These are ratios to a typical frame. Missing one refresh of the screen doubles a frame. Except for the very
 * worst, a frame that is only a little longer is not listed. */
static const double LITTLE_LONGER = 1.1, MUCH_LONGER = 1.5;
static const double LEAST_NOTICED_NS = 1e6;

/* A swap chain lets the GPU lag by this many frames before the thread has to wait. */
enum { MOST_FRAMES_BEHIND = 3 };

GArray *worst_frames(const struct frame_set *set)
{
    GArray *verdicts = ARRAY_NEW(verdict, verdict_clear);
    g_autoptr(explainer_t) explainer = explainer_new(&set->as_calls);
    const GPtrArray *kept = set->as_calls.slow_calls;
    for (unsigned i = 0; i < MIN(kept->len, DUMP_SLOW_PER_FRAME_NAME); i++) {
        const struct slow_call *frame = kept->pdata[i];
        if (i && slow_call_ns(frame) < LITTLE_LONGER * explain_p50_ns(frame->path))
            break;
        struct verdict verdict = explain_call(explainer, frame);
        g_array_append_val(verdicts, verdict);
    }
    return verdicts;
}

bool worst_frame_stands_out(const struct verdict *verdict)
{
    return slow_call_ns(verdict->call) >=
           fmax(MUCH_LONGER * verdict->p50_ns, verdict->p50_ns + LEAST_NOTICED_NS);
}

static void append_usual(GString *words, double ns)
{
    if (!isnan(ns))
        g_string_append_printf(words, " (usually %s)", number_duration(ns).text);
}

/* Of the frames that this one may have waited for, the one with the most GPU time; or NULL. */
static const struct frame_time *heaviest_on_gpu(const struct frame_set *set, const struct slow_call *frame)
{
    const struct frame_time *heaviest = NULL;
    FOR_EACH_ROW (const struct frame_time, time, set->times)
        if (time->process == frame->process && time->tid == frame->tid && time->number <= frame->number &&
            frame->number - time->number <= MOST_FRAMES_BEHIND && time->gpu_zone &&
            (!heaviest || time->gpu_ns >= heaviest->gpu_ns))
            heaviest = time;
    return heaviest;
}

/* A thread that never waited was not held up by the GPU, whose zones then only span the thread's delay. */
static void append_gpu(GString *words, const struct frame_set *set, const struct verdict *verdict, int width)
{
    const struct frame_time *time = heaviest_on_gpu(set, verdict->call);
    double usual_ns = figures_percentile(&set->gpu, 500);
    double least_ns = fmax(slow_call_ns(verdict->call) - verdict->p50_ns, (LITTLE_LONGER - 1) * usual_ns) / 2;
    if (!time || !(time->gpu_ns - usual_ns >= least_ns) || verdict->call->blocked_ns < least_ns)
        return;
    g_autofree char *zone = name_shorten(time->gpu_zone->symbol.name, width);
    g_string_append_printf(words, "; the GPU took %s", number_duration(time->gpu_ns).text);
    if (time->number != verdict->call->number)
        g_string_append_printf(words, " for frame %" PRIu64, time->number);
    append_usual(words, usual_ns);
    g_string_append_printf(words, ", %s of it in %s", number_duration(time->gpu_zone_ns).text, zone);
}

char *worst_frame_sentence(const struct frame_set *set, const struct verdict *verdict, int name_width)
{
    GString *words = g_string_new(NULL);
    g_string_printf(words, "Frame %" PRIu64 " took %s", verdict->call->number,
                    number_duration(slow_call_ns(verdict->call)).text);
    append_usual(words, verdict->p50_ns);
    g_autofree char *reason = verdict_reason(verdict, name_width);
    g_string_append_printf(words, ": %s", reason);
    append_gpu(words, set, verdict, name_width);
    return g_string_free(words, FALSE);
}
