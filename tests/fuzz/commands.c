#include "tests/fuzz/commands.h"

#include <json.h>
#include <string.h>

#include "symbolizer/base/text.h"
#include "symbolizer/diff/findings.h"
#include "symbolizer/diff/output.h"
#include "symbolizer/top/browser.h"

enum { PRESSES = 4 };

static void check_line(const char *line, const struct screen *screen)
{
    g_autofree char *clean = text_clean(line);
    g_assert_cmpstr(line, ==, clean);
    g_assert_cmpint(text_width(line), <=, screen->width);
}

void commands_diff(const struct profile *one, const struct profile *other, unsigned variant)
{
    unsigned runs = 1 + variant % 2;
    g_autoptr(comparison_t) comparison = comparison_new(runs, runs);
    for (unsigned run = 0; run < 2 * runs; run++)
        comparison_add(comparison, (run < runs) == (variant / 2 % 2) ? one : other);
    findings_make(comparison, 0.1);

    struct screen screen = {40 + (int)(variant % 81), 24, false};
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    diff_write_text(out, comparison, &screen);
    long json_at = ftell(out) + 1;
    (void)fputc('\0', out);
    diff_write_json(out, comparison);
    g_assert_cmpint(fclose(out), ==, 0);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        check_line(line, &screen);
    json_object *parsed = json_tokener_parse(text + json_at);
    g_assert_cmpuint(json_object_array_length(json_object_object_get(parsed, "functions")), ==,
                     comparison->subjects->len);
    json_object_put(parsed);
}

void commands_top(struct profile *profile, unsigned variant)
{
    static const int keys[] = {BROWSER_ENTER,
                               BROWSER_ENTER,
                               BROWSER_DOWN,
                               BROWSER_END,
                               BROWSER_PAGE_UP,
                               BROWSER_LEFT,
                               BROWSER_ESCAPE,
                               BROWSER_ERASE,
                               '/',
                               '<',
                               's',
                               'p',
                               L'界'};
    if (profile->processes->len == 0)
        return;
    const struct process *first = profile->processes->pdata[0];
    scene_t scene = {.profile = profile,
                     .query = &(struct query){0},
                     .first = first,
                     .processes = 1,
                     .span_ns = first->wall_ns};
    g_autoptr(GRand) random = g_rand_new_with_seed(variant);
    g_autoptr(browser_t) browser = browser_new();
    for (int i = 0; i < PRESSES; i++) {
        struct screen screen = {g_rand_int_range(random, 1, 130), g_rand_int_range(random, 1, 12), false};
        g_autoptr(GArray) lines = browser_lay_out(browser, &scene, &screen);
        g_assert_cmpint(lines->len, ==, screen.height);
        for (unsigned j = 0; j < lines->len; j++)
            check_line(g_array_index(lines, struct browser_line, j).text, &screen);
        browser_press(browser, keys[g_rand_int_range(random, 0, G_N_ELEMENTS(keys))]);
    }
}
