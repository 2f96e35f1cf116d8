#include "symbolizer/views/table.h"

#include <inttypes.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/style.h"

enum {
    MAX_COLUMNS = 24 + 2 * DUMP_EVENT_KINDS,
    EASY_WIDTH = 30,
    LEAST_WIDTH = 9,
    DEEPEST_INDENT = 200,
    NEVER_CRAMPED_WIDTH = 110
};

static const char NO_CALLER[] = "(no caller)";

struct lane {
    struct shown_column column;
    bool extra; /* the sort column or an event's, which the view does not list */
    bool shown, flexible;
    int wanted, width;
};

struct layout {
    const struct report *report;
    struct lane lanes[MAX_COLUMNS];
    int count, gap;
};

static bool is_main_name(enum column_id id)
{
    return id == COLUMN_FUNCTION || id == COLUMN_NAME;
}

static char *number_text(const struct cell *cell, enum cell_kind kind, bool is_estimate)
{
    if (kind == CELL_COUNT)
        return g_strdup((is_estimate ? number_rough_count : number_count)(cell->number).text);
    if (kind == CELL_SHARE)
        return g_strdup(number_percent((double)cell->number / 1e6).text);
    if (kind == CELL_REAL)
        return g_strdup(number_value(cell->real).text);
    if (kind == CELL_FLAG)
        return g_strdup(cell->number ? "yes" : "no");
    if (kind == CELL_LABEL)
        return g_strdup_printf("%" PRIu64, cell->number);
    return g_strdup(number_tight_duration((double)cell->number).text);
}

/* The line number is worth more than the end of the file's name. */
static char *shorten_source(const char *source, int width)
{
    const char *line = strrchr(source, ':');
    if (text_width(source) <= width || !line || text_width(line) + 2 > width)
        return text_cut_end(source, width);
    g_autofree char *file = g_strndup(source, line - source);
    g_autofree char *cut = text_cut_middle(file, width - text_width(line));
    return g_strconcat(cut, line, NULL);
}

/* A name with its depth in a tree, and its marks. Past half the width, the depth is a number. */
static char *decorated_name(const struct row *row, const char *name, int width)
{
    GString *text = g_string_new(NULL);
    int room = MIN(width / 2, DEEPEST_INDENT);
    if (row->about_parent) {
        g_string_append(text, "  ← ");
    } else if (row->depth <= (unsigned)room) {
        text_repeat(text, " ", (int)row->depth);
    } else {
        g_string_printf(text, "%*u ", room - 1, row->depth);
    }
    if (row->figures && row->figures->partial)
        g_string_append(text, "~ ");
    g_autofree char *mark = g_strconcat(marks_of(row),
                                        !row->path                             ? ""
                                        : node_is(row->path, DUMP_NODE_REPEAT) ? " ↻"
                                        : node_is(row->path, DUMP_NODE_CUT)    ? " +"
                                                                               : "",
                                        row->path && row->path->adopted ? " ∥" : "", NULL);
    g_autofree char *shortened = name_shorten(name, width - text_width(text->str) - text_width(mark));
    g_string_append_printf(text, "%s%s", shortened, mark);
    return g_string_free(text, FALSE);
}

/* Its thread goes before any of its function does. */
static char *holder_text(const char *words, int width)
{
    const char *thread = text_width(words) > width ? strstr(words, " (thread ") : NULL;
    g_autofree char *name = g_strndup(words, thread ? (size_t)(thread - words) : strlen(words));
    return name_shorten(name, width);
}

static char *cell_text(const struct row *row, enum column_id id, int width)
{
    const struct column *column = column_get(id);
    struct cell cell = cell_shown(row, id);
    char *text;
    if (is_main_name(id) && row->path && node_is(row->path, DUMP_NODE_UNSPLIT) && row->parent) {
        g_autofree char *own = decorated_name(row, cell.text, (width - 3) / 2);
        g_autofree char *parent = name_shorten(row->parent->symbol.name, width - 3 - text_width(own));
        text = g_strconcat(own, " ← ", parent, NULL);
    } else if (is_main_name(id)) {
        text = decorated_name(row, cell.known ? cell.text : NO_CALLER, width);
    } else if (!cell.known) {
        text = g_strdup(id == COLUMN_PARENT ? "-" : "");
    } else if (id == COLUMN_HOLDER) {
        text = holder_text(cell.text, width);
    } else if (column->kind == CELL_NAME) {
        text = name_shorten(cell.text, width);
    } else if (id == COLUMN_NATIVE) {
        text = text_cut_middle(cell.text, width);
    } else if (id == COLUMN_TAG_SHOWN) {
        text = text_cut_end(cell.text, width);
    } else if (column->kind == CELL_TEXT) {
        text = id == COLUMN_SOURCE || id == COLUMN_NATIVE_SOURCE ? shorten_source(cell.text, width)
                                                                 : text_cut_start(cell.text, width);
    } else {
        const char *mark = cell_mark(row, id);
        g_autofree char *number = number_text(&cell, column->kind, g_str_equal(mark, "≈"));
        text = g_strconcat(mark, number, NULL);
    }
    cell_clear(&cell);
    return text;
}

static enum column_id column_in(const struct layout *layout, const struct table_section *section, int lane)
{
    return layout->lanes[lane].extra ? layout->lanes[lane].column.id : section->columns[lane].id;
}

static void choose_lanes(struct layout *layout, const struct shown_column *columns)
{
    enum column_id sort = layout->report->sort;
    bool has_sort = sort == layout->report->view->default_sort;
    for (; columns->id; columns++) {
        struct lane *lane = &layout->lanes[layout->count++];
        lane->column = *columns;
        if (columns->id == sort && !has_sort) {
            lane->column.spare = 0;
            has_sort = true;
        }
    }
    if (!has_sort)
        layout->lanes[layout->count++] = (struct lane){.column = {sort, 0}, .extra = true};
    uint32_t events = layout->report->view->has_events ? profile_events(layout->report->profile) : 0;
    for (enum column_id id = COLUMN_FIRST_EVENT; id <= COLUMN_LAST_EVENT; id++)
        if (id != sort && events >> column_event(id) & 1)
            layout->lanes[layout->count++] = (struct lane){
                .column = {id, column_is_self_event(id) ? SPARE_LAST_RESORT + 1 : 1}, .extra = true};
}

/* A column that is blank in every row is not shown. */
static void size_lane(struct layout *layout, int index, const struct table_section *sections, size_t count)
{
    struct lane *lane = &layout->lanes[index];
    enum cell_kind kind = column_get(lane->column.id)->kind;
    lane->flexible = kind == CELL_TEXT || kind == CELL_NAME;
    if (sections->two_lines && (lane->column.id == COLUMN_PARENT || lane->column.id == COLUMN_SOURCE))
        return;
    for (const struct table_section *section = sections; section < sections + count; section++) {
        enum column_id id = column_in(layout, section, index);
        for (unsigned i = 0; i < section->count; i++) {
            g_autofree char *text = cell_text(&section->rows[i], id, 2 * layout->report->screen.width);
            lane->shown |= *text != '\0';
            lane->wanted = MAX(lane->wanted, MAX(text_width(text), text_width(column_get(id)->title)));
        }
    }
}

/* With each flexible column at most `flexible_width` wide. */
static int width_needed(const struct layout *layout, int flexible_width)
{
    int width = -layout->gap;
    for (const struct lane *lane = layout->lanes; lane < layout->lanes + layout->count; lane++) {
        int most = is_main_name(lane->column.id) ? flexible_width * 3 / 2 : flexible_width;
        if (lane->shown)
            width += layout->gap + (lane->flexible ? MIN(lane->wanted, most) : lane->wanted);
    }
    return width;
}

static bool drop_spare(struct layout *layout, int above)
{
    struct lane *sparest = NULL;
    for (struct lane *lane = layout->lanes; lane < layout->lanes + layout->count; lane++)
        if (lane->shown && lane->column.spare > above &&
            (!sparest || lane->column.spare >= sparest->column.spare))
            sparest = lane;
    if (sparest)
        sparest->shown = false;
    return sparest;
}

static void fit(struct layout *layout)
{
    int width = layout->report->screen.width;
    layout->gap = 2;
    while (width_needed(layout, EASY_WIDTH) > width && drop_spare(layout, SPARE_LAST_RESORT))
        continue;
    if (width_needed(layout, EASY_WIDTH * 2 / 3) > width)
        layout->gap = 1;
    while (width_needed(layout, LEAST_WIDTH) > width && drop_spare(layout, 0))
        continue;

    int share = 4;
    while (share < width && width_needed(layout, share + 1) <= width)
        share++;
    int left = width - width_needed(layout, share);
    for (struct lane *lane = layout->lanes; lane < layout->lanes + layout->count; lane++) {
        int most = is_main_name(lane->column.id) ? share * 3 / 2 : share;
        lane->width = lane->flexible ? MIN(lane->wanted, most) : lane->wanted;
        int more = lane->shown ? CLAMP(left, 0, lane->wanted - lane->width) : 0;
        lane->width += more;
        left -= more;
    }
}

static enum style style_of(const struct row *row, enum column_id id)
{
    if (!row || id == COLUMN_SOURCE || id == COLUMN_NATIVE_SOURCE)
        return STYLE_FAINT;
    if (is_main_name(id) && !row->about_parent)
        return row->share >= 0.05 ? STYLE_STRONG : STYLE_PLAIN;
    if (id == COLUMN_P99 && row->excess_ns > 0)
        return STYLE_NOTICE;
    return column_get(id)->kind == CELL_SHARE ? STYLE_BAR : STYLE_PLAIN;
}

/* With no row, the titles. */
static void write_line(GString *out, const struct layout *layout, const struct table_section *section,
                       const struct row *row)
{
    int owed = -layout->gap;
    for (int i = 0; i < layout->count; i++) {
        const struct lane *lane = &layout->lanes[i];
        if (!lane->shown)
            continue;
        enum column_id id = column_in(layout, section, i);
        g_autofree char *whole = row ? cell_text(row, id, lane->width) : g_strdup(column_get(id)->title);
        g_autofree char *text = text_cut_end(whole, lane->width);
        int padding = lane->width - text_width(text);
        owed += layout->gap + (lane->flexible ? 0 : padding);
        if (*text) {
            text_repeat(out, " ", owed);
            owed = 0;
        }
        style_append(out, &layout->report->screen, style_of(row, id), text);
        owed += lane->flexible ? padding : 0;
    }
    g_string_append_c(out, '\n');
}

static void write_second_line(GString *out, const struct layout *layout, const struct row *row)
{
    const struct screen *screen = &layout->report->screen;
    int indent = 0;
    for (const struct lane *lane = layout->lanes; !is_main_name(lane->column.id); lane++)
        indent += lane->shown ? lane->width + layout->gap : 0;
    int room = screen->width - indent - 2 - layout->gap;
    g_autofree char *source = cell_text(row, COLUMN_SOURCE, room / 2);
    g_autofree char *parent =
        name_shorten(row->parent ? row->parent->symbol.name : NO_CALLER, room - text_width(source));
    int used = indent + 2 + text_width(parent) + text_width(source);
    int end =
        *source ? MIN(MAX(width_needed(layout, screen->width), used + layout->gap), screen->width) : used;
    style_line(out, screen, STYLE_FAINT, "%*s← %s%*s%s", indent, "", parent, MAX(end - used, 0), "", source);
}

static void lay_out(struct layout *layout, const struct table_section *sections, size_t count)
{
    choose_lanes(layout, sections->columns);
    for (int i = 0; i < layout->count; i++)
        size_lane(layout, i, sections, count);
    fit(layout);
}

/* How wide a cell must be for what tells it from others: the file and line, or a name's last part. */
static int legible_width(const struct row *row, enum column_id id)
{
    struct cell cell = cell_get(row, id);
    g_autofree char *bare = name_without_templates(cell.text ? cell.text : "", "");
    cell_clear(&cell);
    const char *scope = strrchr(bare, ':');
    return text_width(scope && id != COLUMN_SOURCE ? scope : bare);
}

bool table_is_cramped(const struct report *report, const struct table_section *section)
{
    if (report->screen.width >= NEVER_CRAMPED_WIDTH)
        return false;
    struct layout layout = {.report = report};
    lay_out(&layout, section, 1);
    unsigned cut = 0;
    for (const struct lane *lane = layout.lanes; lane < layout.lanes + layout.count; lane++)
        for (unsigned i = 0; lane->flexible && i < section->count; i++)
            cut += legible_width(&section->rows[i], lane->column.id) > (lane->shown ? lane->width : 0);
    return cut > section->count;
}

void table_write(GString *out, const struct report *report, const struct table_section *sections,
                 size_t count)
{
    struct layout layout = {.report = report};
    lay_out(&layout, sections, count);
    for (const struct table_section *section = sections; section < sections + count; section++) {
        if (section->count == 0)
            continue;
        if (section->caption) {
            g_string_append_c(out, '\n');
            style_line(out, &report->screen, STYLE_STRONG, "%s", section->caption);
        }
        write_line(out, &layout, section, NULL);
        for (unsigned i = 0; i < section->count; i++) {
            write_line(out, &layout, section, &section->rows[i]);
            if (section->two_lines)
                write_second_line(out, &layout, &section->rows[i]);
        }
    }
}

void table_write_view(GString *out, const struct report *report, GArray *rows, int lines)
{
    view_cut(report, rows, MAX(lines - 1, TABLE_LEAST_ROWS));
    table_write(
        out, report,
        &(struct table_section){NULL, report->view->shown, (struct row *)rows->data, rows->len, false}, 1);
}

void table_write_aside(GString *out, const struct report *report, const char *caption,
                       const struct shown_column *columns, const GArray *rows, unsigned count)
{
    count = report->limit == LIMIT_NONE ? rows->len : MIN(rows->len, count);
    g_autofree char *part =
        caption && count < rows->len ? g_strdup_printf("%s (%u of %u)", caption, count, rows->len) : NULL;
    struct report unsorted = *report;
    unsorted.sort = report->view->default_sort;
    if (count)
        table_write(out, &unsorted,
                    &(struct table_section){part ? part : caption, columns, rows_at(rows, 0), count, false},
                    1);
}
