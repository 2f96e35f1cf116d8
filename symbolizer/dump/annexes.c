/* The annexes that are large, or that lead to other records. All count against the limit on records that
 * overlap. */
#include "symbolizer/dump/parser.h"

/* A subject is in a shared extent, of which a live copy may be older than the thread's. So one that is not
 * valid leaves its wait without a name. */
void annexes_take_subject(struct parser *parser, uint64_t ref)
{
    GHashTable *subjects = parser->records->subjects;
    if (!ref || ref > UINT32_MAX || g_hash_table_contains(subjects, GUINT_TO_POINTER(ref)))
        return;
    struct parser quiet = *parser;
    quiet.error = NULL;
    quiet.forgives = false;
    struct record_subject subject = {.raw = parser_take(&quiet, "wait", (dump_ref)ref, sizeof *subject.raw)};
    struct record_text call = {0}, file = {0};
    bool is_whole =
        subject.raw && subject.raw->call && subject.raw->kind < DUMP_WAIT_KINDS &&
        parser_take_text(&quiet, subject.raw->call, &call) &&
        parser_take_text(&quiet, subject.raw->file, &file) &&
        (!subject.raw->module || (subject.module = records_take_module(&quiet, subject.raw->module)));
    parser->budget_bytes = quiet.budget_bytes;
    subject.call = call.text;
    subject.file = file.text;
    subject.holder = is_whole ? records_function_at(parser->records, subject.raw->holder) : RECORD_NONE;
    g_hash_table_insert(subjects, GUINT_TO_POINTER(ref),
                        is_whole ? g_memdup2(&subject, sizeof subject) : NULL);
}

static bool parse_wait(struct parser *parser, dump_ref ref)
{
    const struct dump_wait *wait = parser_take(parser, "wait", ref, sizeof *wait);
    if (wait)
        annexes_take_subject(parser, wait->head.key);
    return wait;
}

static bool parse_band(struct parser *parser, dump_ref ref)
{
    const struct dump_tail_band *band = parser_take(parser, "tail", ref, sizeof *band);
    if (!band)
        return false;
    if (band->head.key >= 64 || band->part_count > DUMP_TAIL_PARTS)
        return parser_damaged(parser, "tail", ref, "is off the scale");
    for (unsigned i = 0; i < band->part_count; i++)
        annexes_take_subject(parser, band->parts[i].cause == DUMP_CAUSE_BLOCKED ? band->parts[i].subject : 0);
    return true;
}

static bool parse_windows(struct parser *parser, dump_ref ref)
{
    const struct dump_windows *windows = parser_take(parser, "timeline", ref, sizeof *windows);
    const dump_ref *chunks =
        windows ? parser_take(parser, "timeline", windows->head.key, DUMP_WINDOW_CHUNKS * sizeof *chunks)
                : NULL;
    if (!chunks)
        return false;
    if (windows->count > DUMP_WINDOW_CHUNKS * DUMP_WINDOW_CHUNK_ENTRIES)
        return parser_damaged(parser, "timeline", ref, "is too long");
    for (unsigned i = 0; i * DUMP_WINDOW_CHUNK_ENTRIES < windows->count; i++)
        if (!parser_take(parser, "timeline", chunks[i], DUMP_WINDOW_CHUNK_ENTRIES * sizeof(uint64_t)))
            return false;
    return true;
}

bool annexes_parse(struct parser *parser, dump_ref ref, uint32_t kind)
{
    switch (kind) {
    case DUMP_ANNEX_FRAMES:
        return parser_take(parser, "annex", ref, sizeof(struct dump_frames));
    case DUMP_ANNEX_WAIT:
        return parse_wait(parser, ref);
    case DUMP_ANNEX_TAIL_BAND:
        return parse_band(parser, ref);
    case DUMP_ANNEX_WINDOWS:
        return parse_windows(parser, ref);
    default:
        return true;
    }
}

/* The list has been checked from its start to the oldest of this kind. */
const void *records_next_annex(const struct records *records, const struct record_node *node,
                               enum dump_annex_kind kind, const void *after)
{
    dump_ref oldest = node->annexes[kind];
    for (dump_ref ref = after ? ((const struct dump_annex *)after)->older : node->raw->annexes;
         oldest && ref >= oldest;) {
        const struct dump_annex *annex = (const struct dump_annex *)(records->image->bytes + ref);
        if (annex->kind == kind)
            return annex;
        ref = annex->older;
    }
    return NULL;
}
