/* The calls that were open when the dump was read, or when its process ended, as text. */
#include "symbolizer/views/sections.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/style.h"

enum { NAME_WIDTH = 32, THREAD_WIDTH = 24, LAST_CALLS_COMPARED = 3 };

struct group {
    const struct thread *first;
    unsigned threads;
};

static const struct open_call *call_at(const struct thread *thread, unsigned index)
{
    return &g_array_index(thread->open_calls, struct open_call, index);
}

static unsigned last_calls_shown(const struct thread *thread)
{
    return thread->process->state == RECORD_CUT_SHORT ? thread->last_call_count : 0;
}

/* From its last hook to its process's end. */
static double quiet_ns(const struct thread *thread)
{
    unsigned open = thread->open_calls->len;
    return fmin(open ? call_at(thread, open - 1)->open_ns : INFINITY,
                thread->last_call_count ? thread->last_calls->ago_ns : INFINITY);
}

/* The odd one out is the likelier to matter; and after a crash, the last to stir. */
static int rarest_first(const void *a, const void *b)
{
    const struct group *one = a, *other = b;
    int order = NUMBER_ORDER(one->threads, other->threads);
    if (!order && last_calls_shown(one->first) && last_calls_shown(other->first))
        return NUMBER_ORDER(quiet_ns(one->first), quiet_ns(other->first));
    return order;
}

/* A process's first thread goes by its title. */
static const char *title_of(const struct thread *thread)
{
    return thread->tid == thread->process->pid && !thread->is_pooled ? thread->process->title : NULL;
}

static GArray *group_threads(const GPtrArray *threads)
{
    GArray *groups = ARRAY_NEW(group, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (const struct thread, thread, threads) {
        if (thread->open_calls->len == 0 && (thread->has_ended || !last_calls_shown(thread)))
            continue;
        GString *key = g_string_new(NULL);
        for (unsigned j = 0; j < thread->open_calls->len; j++)
            g_string_append_printf(key, "%u ", call_at(thread, j)->function->id);
        for (unsigned j = 0; j < MIN(last_calls_shown(thread), LAST_CALLS_COMPARED); j++)
            g_string_append_printf(key, "/%u", thread->last_calls[j].function->id);
        g_string_append_printf(key, "|%s", title_of(thread) ? title_of(thread) : "");
        unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(known, key->str));
        if (number == 0)
            number = g_array_append_vals(groups, &(struct group){thread, 0}, 1)->len;
        g_array_index(groups, struct group, number - 1).threads++;
        g_hash_table_insert(known, g_string_free(key, FALSE), GUINT_TO_POINTER(number));
    }
    g_array_sort(groups, rarest_first);
    return groups;
}

static char *label_of(const struct group *group, const struct screen *screen)
{
    const char *title = title_of(group->first);
    g_autofree char *name = title ? text_cut_start(title, MAX(screen->width / 3, THREAD_WIDTH - 9))
                                  : text_cut_end(group->first->name, THREAD_WIDTH - 9);
    return group->threads == 1 ? g_strdup_printf("%s %u", name, group->first->tid)
                               : g_strdup_printf("%s +%u more", name, group->threads - 1);
}

static void write_stack(GString *out, const struct screen *screen, const struct group *group, int label_width)
{
    const struct thread *thread = group->first;
    g_autofree char *label = label_of(group, screen);
    g_autoptr(GString) line = g_string_new(label);
    text_repeat(line, " ", label_width + 2 - text_width(label));
    /* Nothing tells how long the process lived after its last hook. */
    const char *at_least = thread->process->state == RECORD_CUT_SHORT ? "≥ " : "";
    for (unsigned i = thread->open_calls->len; i-- > 0;) {
        const struct open_call *call = call_at(thread, i);
        g_autofree char *name = name_shorten(call->function->symbol.name, NAME_WIDTH);
        bool innermost = i + 1 == thread->open_calls->len;
        g_autofree char *step =
            innermost ? g_strdup_printf("%s (%s%s)", name, at_least, number_duration(call->open_ns).text)
                      : g_strconcat(" ← ", name, NULL);
        g_autofree char *rest = g_strdup_printf(" ← %u more", i + 1);
        if (!innermost &&
            text_width(line->str) + text_width(step) + (i ? text_width(rest) : 0) > screen->width) {
            g_string_append(line, rest);
            break;
        }
        g_string_append(line, step);
    }
    style_line(out, screen, STYLE_PLAIN, "%s%s", line->str, thread->open_calls->len ? "" : "none");
}

static void write_last_calls(GString *out, const struct screen *screen, const struct group *group, int indent)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%*slast: ", indent, "");
    for (unsigned i = 0; i < last_calls_shown(group->first); i++) {
        const struct last_call *call = &group->first->last_calls[i];
        g_autofree char *name = name_shorten(call->function->symbol.name, NAME_WIDTH);
        if (i && text_width(line->str) + 2 + text_width(name) > screen->width)
            break;
        g_string_append_printf(line, "%s%s", i ? ", " : "", name);
        if (i == 0 && group->threads == 1 && call->ago_ns >= 1)
            g_string_append_printf(line, " (%s before the end)", number_duration(call->ago_ns).text);
    }
    if (last_calls_shown(group->first))
        style_line(out, screen, STYLE_PLAIN, "%s", line->str);
}

void stacks_write(GString *out, const struct report *report, int lines)
{
    g_autoptr(GArray) groups = group_threads(report->profile->threads);
    if (groups->len == 0)
        return;
    bool has_last_calls = false;
    for (unsigned i = 0; i < groups->len; i++)
        has_last_calls |= last_calls_shown(g_array_index(groups, struct group, i).first) > 0;
    bool all_fit = report->limit == LIMIT_NONE || groups->len << has_last_calls <= (unsigned)lines;
    unsigned shown = all_fit ? groups->len : MAX((unsigned)(lines - 1) >> has_last_calls, 1);
    int label_width = 0;
    for (unsigned i = 0; i < shown; i++) {
        g_autofree char *label = label_of(&g_array_index(groups, struct group, i), &report->screen);
        label_width = MAX(label_width, text_width(label));
    }
    g_string_append_c(out, '\n');
    style_line(out, &report->screen, STYLE_STRONG, "Calls still open in each thread, innermost first%s",
               has_last_calls ? "; its last calls, latest first" : "");
    unsigned others = 0;
    for (unsigned i = 0; i < groups->len; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        if (i >= shown) {
            others += group->threads;
            continue;
        }
        write_stack(out, &report->screen, group, label_width);
        write_last_calls(out, &report->screen, group, label_width + 2);
    }
    if (others)
        style_line(out, &report->screen, STYLE_FAINT, "and %s more thread%s", number_count(others).text,
                   number_plural(others));
}
