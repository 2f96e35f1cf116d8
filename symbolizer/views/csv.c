#include <inttypes.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/views/view.h"

/* Spreadsheets run a cell that opens with one of these, also after spaces, and also where they split
 * lines at semicolons in spite of the quotes. An apostrophe makes it text. */
static bool opens_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text && strchr("=+-@", *text);
}

static void append_text(GString *line, const char *text)
{
    bool quoted = strpbrk(text, ",;\"");
    g_string_append(line, quoted ? "\"" : "");
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == ';') && opens_formula(at))
            g_string_append_c(line, '\'');
        if (*at == '"')
            g_string_append_c(line, '"');
        g_string_append_c(line, *at);
    }
    g_string_append(line, quoted ? "\"" : "");
}

static void append_cell(GString *line, const struct row *row, enum column_id id)
{
    struct cell cell = cell_get(row, id);
    if (cell.text)
        append_text(line, cell.text);
    else if (cell.known && column_get(id)->kind == CELL_FLAG)
        g_string_append(line, cell.number ? "true" : "false");
    else if (cell.known && column_get(id)->kind == CELL_REAL)
        g_string_append(line, number_exact(cell.real).text);
    else if (cell.known)
        g_string_append_printf(line, "%" PRIu64, cell.number);
    cell_clear(&cell);
}

static void write_csv(FILE *out, const struct report *report)
{
    struct view view = *report->view;
    view.fields = view.csv_fields ? view.csv_fields : view.fields;
    g_autofree enum column_id *fields = view_fields(&view, report->profile);
    for (const enum column_id *id = fields; *id; id++)
        (void)fprintf(out, "%s%c", column_get(*id)->key, id[1] ? ',' : '\n');
    g_autoptr(GArray) whole = view_data_rows(report);
    g_autoptr(GArray) rows = view.flatten ? view.flatten(whole) : g_array_ref(whole);
    g_autoptr(GString) line = g_string_new(NULL);
    for (unsigned i = 0; i < rows->len; i++) {
        g_string_truncate(line, 0);
        for (const enum column_id *id = fields; *id; id++) {
            append_cell(line, rows_at(rows, i), *id);
            g_string_append_c(line, id[1] ? ',' : '\n');
        }
        (void)fputs(line->str, out);
    }
}

const struct format FORMAT_CSV = {.name = "csv", .files = "*.csv", .write = write_csv};
