#include "symbolizer/top/browser.h"

#include <math.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/top/processes.h"
#include "symbolizer/top/rows.h"
#include "symbolizer/views/sections.h"

enum { FIRST_INTERVAL_MS = 1000, LEAST_INTERVAL_MS = 250, MOST_INTERVAL_MS = 64000 };
enum { LANE_WIDTH = 8, LEAST_NAME_WIDTH = 20, SOURCE_WIDTH = 24, SOURCE_FROM_WIDTH = 110, FAR = INT_MAX / 4 };
/* The status, the titles and the keys. */
enum { BORDER_LINES = 3 };

/* Their widths are fixed, so that nothing jumps between looks. On a narrow screen the highest `spare` goes
 * first. The name comes last. */
static const struct lane {
    const char *title;
    enum column_id id;
    int spare;
} LANES[] = {{"self%", COLUMN_SELF, 2},   {"total%", COLUMN_TOTAL, 5}, {"calls/s", COLUMN_CALLS, 0},
             {"p50", COLUMN_P50, 3},      {"p99", COLUMN_P99, 1},      {"max", COLUMN_MAX, 4},
             {"function", COLUMN_NAME, 0}};
enum { LANE_COUNT = G_N_ELEMENTS(LANES), NAME_LANE = LANE_COUNT - 1 };

enum part { PART_NONE, PART_FUNCTION, PART_CALLER, PART_CALLEE };

struct browser *browser_new(void)
{
    struct browser browser = {
        .interval_ms = FIRST_INTERVAL_MS, .search = g_string_new(NULL), .trail = ARRAY_NEW(place, NULL)};
    return g_memdup2(&browser, sizeof browser);
}

void browser_free(struct browser *browser)
{
    g_string_free(browser->search, TRUE);
    g_array_unref(browser->trail);
    g_free(browser);
}

static const struct place *focus_of(const struct browser *browser)
{
    return browser->trail->len ? &g_array_index(browser->trail, struct place, browser->trail->len - 1) : NULL;
}

static void step_in(struct browser *browser)
{
    if (browser->under.part == PART_NONE || (focus_of(browser) && browser->under.part == PART_FUNCTION))
        return;
    g_array_append_val(browser->trail, browser->under);
    browser->chosen = browser->under;
    browser->chosen.part = PART_FUNCTION;
    browser->chosen.parent_address = 0;
    browser->top = 0;
}

static void step_back(struct browser *browser)
{
    if (!focus_of(browser))
        return;
    browser->chosen = *focus_of(browser);
    g_array_set_size(browser->trail, browser->trail->len - 1);
}

static void type(struct browser *browser, int key)
{
    GString *search = browser->search;
    browser->is_typing = key != BROWSER_ENTER && key != BROWSER_ESCAPE;
    if (key == BROWSER_ENTER)
        return;
    if (key == BROWSER_ESCAPE)
        g_string_truncate(search, 0);
    else if (key == BROWSER_ERASE && search->len)
        g_string_truncate(search, g_utf8_prev_char(search->str + search->len) - search->str);
    else if (g_unichar_isprint(key))
        g_string_append_unichar(search, key);
    browser->chosen.part = PART_NONE;
}

static int rows_moved_by(const struct browser *browser, int key)
{
    const int moves[][2] = {{BROWSER_UP, -1},
                            {'k', -1},
                            {BROWSER_DOWN, 1},
                            {'j', 1},
                            {BROWSER_PAGE_UP, -browser->page},
                            {BROWSER_PAGE_DOWN, browser->page},
                            {BROWSER_HOME, -FAR},
                            {BROWSER_END, FAR}};
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++)
        if (key == moves[i][0])
            return moves[i][1];
    return 0;
}

/* Returns whether the key is used up. */
static bool press_among_processes(struct browser *browser, int key)
{
    bool is_back = key == 'p' || key == BROWSER_ESCAPE || key == BROWSER_LEFT || key == BROWSER_ERASE;
    browser->shows_processes = !is_back && key != '/';
    return is_back || key == BROWSER_ENTER || key == BROWSER_RIGHT || key == 's' || key == '<' || key == '>';
}

void browser_press(struct browser *browser, int key)
{
    if (browser->shows_processes && press_among_processes(browser, key))
        return;
    if (browser->is_typing && key >= 0) {
        type(browser, key);
    } else if (key == BROWSER_ENTER || key == BROWSER_RIGHT) {
        browser->is_typing = false;
        step_in(browser);
    } else if (key == BROWSER_ESCAPE && !focus_of(browser)) {
        g_string_truncate(browser->search, 0);
    } else if (key == BROWSER_ESCAPE || key == BROWSER_LEFT || key == BROWSER_ERASE) {
        step_back(browser);
    } else if (key == '/') {
        browser->is_typing = true;
        browser->chosen.part = PART_NONE;
        g_string_truncate(browser->search, 0);
        g_array_set_size(browser->trail, 0);
    } else if (key == 's' || key == '>' || key == '<') {
        browser->sort = (browser->sort + (key == '<' ? LANE_COUNT - 1 : 1)) % LANE_COUNT;
        browser->chosen.part = focus_of(browser) ? browser->chosen.part : PART_NONE;
    } else if (key == '+' || key == '-') {
        int interval_ms = key == '+' ? browser->interval_ms * 2 : browser->interval_ms / 2;
        browser->interval_ms = CLAMP(interval_ms, LEAST_INTERVAL_MS, MOST_INTERVAL_MS);
    } else {
        browser->is_over |= key == 'q';
        browser->shows_processes |= key == 'p';
        browser->is_frozen ^= key == ' ';
        browser->wants_whole ^= key == 'a';
        browser->move = rows_moved_by(browser, key);
    }
}

static bool is_at(const struct function *function, const struct place *place)
{
    return function && function->module == place->module && function->address == place->address;
}

static struct place place_of(const struct row *row)
{
    const struct function *function = row->about_parent ? row->parent : row->function;
    enum part part = !row->edge ? PART_FUNCTION : row->about_parent ? PART_CALLER : PART_CALLEE;
    uint64_t parent_address = part == PART_CALLEE && row->parent ? row->parent->address : 0;
    return function ? (struct place){function->module, function->address, parent_address, part}
                    : (struct place){0};
}

/* Ties go by name, so that idle rows keep still. */
static void append_sorted(GArray *rows, GArray *more, const struct browser *browser)
{
    enum column_id id = LANES[browser->sort].id;
    rows_sort(more, COLUMN_NAME);
    rows_sort(more, id);
    g_array_append_vals(rows, more->data, more->len);
}

static void add_edges(GArray *rows, const struct browser *browser, const struct profile *profile,
                      bool callers)
{
    g_autoptr(GArray) more = rows_new();
    FOR_EACH (const struct edge, edge, profile->edges) {
        struct row row = row_of_edge(edge);
        row.about_parent = callers;
        if (edge->parent && is_at(callers ? edge->function : edge->parent, focus_of(browser)))
            g_array_append_val(more, row);
    }
    append_sorted(rows, more, browser);
}

/* --function and --parent choose from the list. Inside a function, all its callers and callees are shown. */
static GArray *choose_rows(const struct browser *browser, const scene_t *scene)
{
    const struct place *focus = focus_of(browser);
    g_autoptr(GArray) middle = focus ? rows_new() : rows_listed(scene, browser->search->str);
    FOR_EACH (const struct function, function, focus ? scene->profile->functions : NULL)
        if (is_at(function, focus))
            rows_add(middle, row_of_function(function));
    GArray *rows = rows_new();
    if (focus)
        add_edges(rows, browser, scene->profile, true);
    append_sorted(rows, middle, browser);
    if (focus)
        add_edges(rows, browser, scene->profile, false);
    return rows;
}

/* Returns the index of the chosen row, and scrolls to it. */
static int follow_choice(struct browser *browser, const GArray *rows)
{
    int count = (int)rows->len, index = 0;
    for (int i = 0; i < count; i++) {
        struct place place = place_of(rows_at(rows, i));
        if (place.part == browser->chosen.part && place.module == browser->chosen.module &&
            place.address == browser->chosen.address &&
            place.parent_address == browser->chosen.parent_address)
            index = i;
    }
    index = MAX(MIN(index + browser->move, count - 1), 0);
    browser->under = count ? place_of(rows_at(rows, index)) : (struct place){0};
    if (browser->move)
        browser->chosen = browser->under;
    browser->move = 0;
    browser->top = MAX(MIN(browser->top, count - browser->page), 0);
    browser->top = CLAMP(browser->top, index - browser->page + 1, index);
    return index;
}

/* A figure with a mark is rounded, which also leaves room for the mark. */
static struct number_text rate_text(uint64_t calls, double span_ns, bool has_mark)
{
    double rate = (double)calls * 1e9 / fmax(span_ns, 1);
    struct number_text text = (has_mark ? number_rough_count : number_count)(number_round(rate));
    if (calls && rate < 9.95)
        g_snprintf(text.text, sizeof text.text,
                   rate < 0.005   ? "<0.01"
                   : rate < 0.995 ? "%.2f"
                                  : "%.1f",
                   rate);
    return text;
}

static char *percent_text(double ns, double span_ns)
{
    double percent = fmin(100 * ns / fmax(span_ns, 1), 9999999);
    return g_strdup_printf("%.*f", percent < 999, percent);
}

static char *plain_figure_text(const struct row *row, enum column_id id, double span_ns)
{
    struct cell cell = cell_shown(row, id);
    bool is_unseen = row->function->retirement.retired && figures_are_empty(row->figures);
    if (!cell.known || is_unseen)
        return g_strdup("");
    if (id == COLUMN_CALLS)
        return g_strdup(rate_text(cell.number, span_ns, *cell_mark(row, id)).text);
    if (id == COLUMN_SELF || id == COLUMN_TOTAL)
        return percent_text((double)cell.number, span_ns);
    return g_strdup(number_tight_duration((double)cell.number).text);
}

static char *figure_text(const struct row *row, enum column_id id, double span_ns)
{
    g_autofree char *plain = plain_figure_text(row, id, span_ns);
    return g_strconcat(*plain ? cell_mark(row, id) : "", plain, NULL);
}

static char *name_text(const struct browser *browser, const struct row *row, int width)
{
    static const char *const arrows[] = {
        [PART_FUNCTION] = "", [PART_CALLER] = "  ← ", [PART_CALLEE] = "  → "};
    const char *arrow = focus_of(browser) ? arrows[place_of(row).part] : "", *mark = marks_of(row);
    bool names_parent = !focus_of(browser) && row->parent;
    g_autofree char *parent = names_parent ? name_shorten(row->parent->symbol.name, width / 2) : NULL;
    g_autofree char *after = g_strconcat(mark, parent ? " ← " : "", parent, NULL);
    g_autofree char *name =
        name_shorten(cell_get(row, COLUMN_NAME).text, width - text_width(arrow) - text_width(after));
    return g_strconcat(arrow, name, after, NULL);
}

/* With no row, the titles. */
static char *row_text(const struct browser *browser, const struct row *row, double span_ns, int width)
{
    GString *text = g_string_new(NULL);
    int lanes = MAX((width - LEAST_NAME_WIDTH) / LANE_WIDTH, 1);
    bool keeps_sort = browser->sort != NAME_LANE && LANES[browser->sort].spare >= lanes;
    for (unsigned i = 0; i < LANE_COUNT; i++) {
        bool is_sort = i == browser->sort, is_name = i == NAME_LANE;
        if (!is_name && !is_sort && LANES[i].spare >= lanes - keeps_sort)
            continue;
        int room = width - text_width(text->str) - 2 - (width >= SOURCE_FROM_WIDTH ? SOURCE_WIDTH + 1 : 0);
        g_autofree char *cell = !row      ? g_strconcat(is_sort ? "▾" : "", LANES[i].title, NULL)
                                : is_name ? name_text(browser, row, room)
                                          : figure_text(row, LANES[i].id, span_ns);
        int padding = MAX((is_name ? room : LANE_WIDTH) - text_width(cell), 0);
        g_string_append_printf(text, "%*s%s%*s", is_name ? 2 : padding, "", cell, is_name ? padding : 0, "");
    }
    if (width >= SOURCE_FROM_WIDTH) {
        struct cell source = row ? cell_get(row, COLUMN_SOURCE) : (struct cell){.text = "source"};
        g_autofree char *cut = text_cut_middle(source.text ? source.text : "", SOURCE_WIDTH);
        g_string_append_printf(text, " %s", cut);
        cell_clear(&source);
    }
    return g_string_free(text, FALSE);
}

static char *heading_text(const struct browser *browser, const scene_t *scene, int width)
{
    const char *state = !scene->running                   ? process_state_name(scene->first->state)
                        : scene->paused == scene->running ? "paused"
                                                          : "running";
    bool is_one = scene->processes == 1;
    g_autofree char *who = is_one            ? g_strdup_printf("pid %u", scene->first->pid)
                           : scene->left_out ? g_strdup_printf("%u of %u processes", scene->processes,
                                                               scene->processes + scene->left_out)
                                             : g_strdup_printf("%u processes", scene->processes);
    if (!scene->processes)
        return g_strdup_printf("%s (%s)", scene->first->name, who);
    g_autofree char *rest =
        g_strdup_printf("%s (%s): %s, %s calls/s over %s %s", scene->is_mixed ? " and others" : "", who,
                        state, rate_text(profile_calls(scene->profile), scene->span_ns, false).text,
                        scene->is_whole ? "all" : "the last", number_duration(scene->span_ns).text);
    const char *frozen = browser->is_frozen ? "[frozen] " : "";
    g_autofree char *name =
        text_cut_middle(is_one ? process_label(scene->first) : scene->first->name,
                        MAX(width - text_width(frozen) - text_width(rest), LEAST_NAME_WIDTH));
    return g_strconcat(frozen, name, rest, NULL);
}

/* Empty if there are none. */
static char *filters_text(const struct query *query)
{
    const struct {
        const char *option;
        const struct globs *globs;
    } all[] = {{"process", query->process}, {"thread", query->thread},     {"under", query->under},
               {"hide", query->hide},       {"function", query->function}, {"parent", query->parent},
               {"idle", query->idle}};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].globs)
            g_string_append_printf(text, "%s--%s %s", text->len ? "  " : "", all[i].option,
                                   all[i].globs->typed);
    return g_string_free(text, FALSE);
}

/* The note, from aggregate/notes.c, that a pattern of some option has matched nothing; or NULL. */
static const char *unmatched_note(const struct profile *profile)
{
    FOR_EACH (const char, warning, profile->warnings)
        if (g_str_has_prefix(warning, "No ") &&
            (strstr(warning, " matches --") || strstr(warning, " in --idle")))
            return warning;
    return NULL;
}

static char *status_text(const struct browser *browser, const scene_t *scene, const GArray *rows)
{
    if (browser->is_typing || (browser->search->len && !focus_of(browser) && !browser->shows_processes)) {
        g_autofree char *clean = text_clean(browser->search->str);
        return g_strdup_printf("Search: %s%s  (%u found)", clean, browser->is_typing ? "_" : "", rows->len);
    }
    const GPtrArray *warnings = scene->profile->warnings;
    if (cost_breaks_budget(&scene->profile->cost))
        return g_strdup(warnings->pdata[0]);
    if (unmatched_note(scene->profile))
        return g_strdup(unmatched_note(scene->profile));
    if (scene->news)
        return g_strdup(scene->news);
    if (scene->paused)
        return g_strdup("Recording is off. cygprof ctl turns it on.");
    if (browser->shows_processes)
        return g_strdup("busy% leaves out the time blocked. --process GLOB chooses by title.");
    if (focus_of(browser))
        return g_strdup("← its calls from each caller   → its calls of each callee");
    return g_strdup(warnings->len ? warnings->pdata[0] : "* is mostly hooks, † is retired, ≈ is estimated");
}

static char *help_text(const struct browser *browser, const scene_t *scene, int width)
{
    g_autofree char *every = g_strdup_printf("+- every %gs", browser->interval_ms / 1e3);
    const char *const browsing[] = {"q quit", "/ search", "s sort",       "Enter step in",
                                    "a all",  every,      "Space freeze", NULL};
    const char *const several[] = {
        "q quit", "/ search", "s sort", "Enter step in", "p processes", "a all", every, "Space freeze", NULL};
    const char *const focused[] = {"q quit", "Esc back", "Enter step in", "s sort",
                                   "a all",  every,      "Space freeze",  NULL};
    const char *const among_processes[] = {"q quit", "Esc back", "a all", every, "Space freeze", NULL};
    static const char *const typing[] = {"Enter keep", "Esc cancel", "* and ? match anything", NULL};
    const char *const *keys = browser->is_typing         ? typing
                              : browser->shows_processes ? among_processes
                              : focus_of(browser)        ? focused
                              : scene->processes > 1     ? several
                                                         : browsing;
    GString *text = g_string_new(*keys++);
    for (; *keys && (int)(text->len + 2 + strlen(*keys)) <= width; keys++)
        g_string_append_printf(text, "  %s", *keys);
    return g_string_free(text, FALSE);
}

static void line_clear(void *line)
{
    g_free(((struct browser_line *)line)->text);
}

/* Takes the text. */
static void add_line(GArray *lines, const struct screen *screen, enum line_style style, char *text)
{
    if ((int)lines->len < screen->height)
        g_array_append_vals(lines, &(struct browser_line){style, text_cut_end(text, screen->width)}, 1);
    g_free(text);
}

static void add_processes(GArray *lines, struct browser *browser, const scene_t *scene,
                          const struct screen *screen)
{
    g_autoptr(GArray) rows = processes_busiest_first(scene->profile);
    int first = MAX(MIN(browser->first_process + browser->move, (int)rows->len - browser->page), 0);
    browser->first_process = first;
    browser->move = 0;
    add_line(lines, screen, LINE_TITLES, g_strdup_printf("  ▾busy%%%*s  process", LANE_WIDTH, "pid"));
    for (int i = first; i < first + browser->page; i++) {
        const struct busy_process *row =
            i < (int)rows->len ? &g_array_index(rows, struct busy_process, i) : NULL;
        g_autofree char *busy = row ? percent_text(row->busy_ns, scene->span_ns) : NULL;
        add_line(lines, screen, LINE_PLAIN,
                 row ? g_strdup_printf("%*s%*u  %s", LANE_WIDTH, busy, LANE_WIDTH, row->process->pid,
                                       process_label(row->process))
                     : g_strdup(""));
    }
}

static void add_rows(GArray *lines, struct browser *browser, const scene_t *scene,
                     const struct screen *screen, const GArray *rows)
{
    int chosen = follow_choice(browser, rows);
    add_line(lines, screen, LINE_TITLES, row_text(browser, NULL, 0, screen->width));
    for (int i = browser->top; i < browser->top + browser->page; i++) {
        const struct row *row = i < (int)rows->len ? rows_at(rows, i) : NULL;
        enum line_style style = !row                              ? LINE_PLAIN
                                : i == chosen                     ? LINE_CHOSEN
                                : figures_are_empty(row->figures) ? LINE_FAINT
                                : focus_of(browser) && !row->edge ? LINE_STRONG
                                                                  : LINE_PLAIN;
        add_line(lines, screen, style,
                 row ? row_text(browser, row, scene->span_ns, screen->width)
                     : g_strdup(i == 0 ? "No calls to show." : ""));
    }
}

GArray *browser_lay_out(struct browser *browser, const scene_t *scene, const struct screen *screen)
{
    GArray *lines = ARRAY_NEW(browser_line, line_clear);
    g_autoptr(GArray) rows = choose_rows(browser, scene);
    add_line(lines, screen, LINE_STRONG, heading_text(browser, scene, screen->width));
    g_autofree char *filters = filters_text(scene->query);
    if (*filters)
        add_line(lines, screen, LINE_STRONG, g_steal_pointer(&filters));
    browser->page = MAX(screen->height - (int)lines->len - BORDER_LINES, 1);
    add_line(lines, screen, LINE_PLAIN, status_text(browser, scene, rows));
    if (browser->shows_processes)
        add_processes(lines, browser, scene, screen);
    else
        add_rows(lines, browser, scene, screen, rows);
    add_line(lines, screen, LINE_FAINT, help_text(browser, scene, screen->width));
    return lines;
}
