#include "symbolizer/export/html_writer.h"

#include <math.h>

#include "symbolizer/base/scratch.h"

/* By characters and not by columns, of which some characters take none. */
json_object *html_text(const char *text)
{
    if (!text || g_utf8_strlen(text, -1) <= HTML_TEXT_LENGTH)
        return json_text(text);
    g_autofree char *start = g_utf8_substring(text, 0, HTML_TEXT_LENGTH - 1);
    g_autofree char *cut = g_strconcat(start, "…", NULL);
    return json_object_new_string(cut);
}

void html_put_text(json_object *object, const char *key, const char *text)
{
    json_put(object, key, html_text(text));
}

json_object *html_cells(struct html_writer *writer, const struct row *row, const enum column_id *fields)
{
    json_object *object = json_object_new_object();
    for (const enum column_id *id = fields; *id; id++) {
        struct cell cell = cell_shown(row, *id);
        cell.known |= *id == COLUMN_CALLS;
        json_put(object, column_get(*id)->key, cell.text ? html_text(cell.text) : cell_json(&cell, *id));
        if (cell.known && (*id == COLUMN_FUNCTION_ID || *id == COLUMN_PARENT_ID))
            writer->named[cell.number] = true;
        cell_clear(&cell);
    }
    return object;
}

json_object *html_link(struct html_writer *writer, const struct function *function)
{
    static const enum column_id fields[] = {COLUMN_FUNCTION_ID, COLUMN_END};
    return function ? html_cells(writer, &(struct row){.function = function}, fields) : NULL;
}

static void append(struct html_writer *writer, const char *before, json_object *value)
{
    g_string_append(writer->json, before);
    g_string_append(writer->json, json_string(value));
    json_object_put(value);
}

unsigned html_keep(struct html_writer *writer, const char *list, unsigned all)
{
    return html_keep_few(writer, list, all, all);
}

unsigned html_keep_few(struct html_writer *writer, const char *list, unsigned all, unsigned most)
{
    most = MIN(most, writer->most);
    unsigned kept = MIN(all, most);
    writer->longest = MAX(writer->longest, kept);
    if (kept < all)
        json_put(writer->left_out, list,
                 json_object_new_uint64(
                     json_object_get_uint64(json_object_object_get(writer->left_out, list)) + all - kept));
    return kept;
}

void html_list_begin(struct html_writer *writer, const char *list)
{
    g_string_append_printf(writer->json, "\"%s\":[", list);
    writer->list_has_keys = false;
}

void html_list_add(struct html_writer *writer, json_object *row)
{
    json_object *keys = writer->list_has_keys ? NULL : json_object_new_array();
    json_object *values = json_object_new_array();
    json_object_iter each;
    json_object_object_foreachC (row, each) {
        if (keys)
            json_object_array_add(keys, json_object_new_string(each.key));
        json_object_array_add(values, json_object_get(each.val));
    }
    if (keys)
        append(writer, "", keys);
    append(writer, ",", values);
    writer->list_has_keys = true;
    json_object_put(row);
}

void html_list_end(struct html_writer *writer)
{
    g_string_append(writer->json, "],");
}

void html_begin(struct html_writer *writer, const struct report *report, unsigned most)
{
    *writer = (struct html_writer){.report = report,
                                   .slow = incidents_find(report->profile, report->query),
                                   .roles = roles_find(report->profile),
                                   .self_ns = profile_self_ns(report->profile),
                                   .most = most,
                                   .json = g_string_new("{"),
                                   .left_out = json_object_new_object(),
                                   .named = SCRATCH_NEW(bool, report->profile->functions->len)};
    writer->work_ns = writer->self_ns;
    for (unsigned i = 0; i < writer->slow->waits->len; i++)
        writer->work_ns -= g_array_index(writer->slow->waits, struct wait, i).idle_ns;
}

void html_end(struct html_writer *writer, json_object *run)
{
    append(writer, "\"run\":", run);
    append(writer, ",\"left_out\":", g_steal_pointer(&writer->left_out));
    g_string_append_c(writer->json, '}');
    g_clear_pointer(&writer->named, g_free);
    g_clear_pointer(&writer->roles, g_free);
    g_clear_pointer(&writer->slow, incidents_free);
}
