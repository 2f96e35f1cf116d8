/* cygprof top: the terminal's side of the live view. */
#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "symbolizer/cli/cli.h"
#include "symbolizer/cli/filters.h"
#include "symbolizer/dump/find.h"
#include "symbolizer/top/browser.h"

enum {
    ESCAPE_DELAY_MS = 50,
    /* A signal that comes just before a wait is noticed after this long. */
    LONGEST_WAIT_MS = 500,
    /* However large the dumps, reading them takes no more than this part of a core. */
    READING_DIVISOR = 10
};

static const char SUMMARY[] =
    "Shows what a running program's functions did in the last second. A folder means\n"
    "all the running processes that have their dumps in it; the default is this one.";

static const char DETAILS[] = "Keys:\n"
                              "  Up, Down, PgUp, PgDn   Choose a function\n"
                              "  Enter, Esc             Step into its callers and callees, and back\n"
                              "  /                      Search\n"
                              "  s, <, >                Sort by the next or the previous column\n"
                              "  p                      The processes, by title, and how busy each is\n"
                              "  a                      All of the run, or the last interval\n"
                              "  +, -                   Double or halve the interval\n"
                              "  Space                  Freeze the figures\n"
                              "  q                      Quit\n\n"
                              "Examples:\n"
                              "  LD_PRELOAD=libcygprof.so ./server &\n"
                              "  cygprof top $!\n"
                              "  cygprof top --process '*checkpointer*' --hide 'std::*' dumps/";

static volatile sig_atomic_t is_interrupted;

static void interrupt(G_GNUC_UNUSED int number)
{
    is_interrupted = true;
}

static void draw(struct browser *browser, const scene_t *scene)
{
    static const attr_t looks[] = {[LINE_STRONG] = A_BOLD,
                                   [LINE_FAINT] = A_DIM,
                                   [LINE_TITLES] = A_BOLD | A_UNDERLINE,
                                   [LINE_CHOSEN] = A_REVERSE};
    g_autoptr(GArray) lines = browser_lay_out(browser, scene, &(struct screen){COLS, LINES, false});
    erase();
    for (unsigned i = 0; i < lines->len; i++) {
        const struct browser_line *line = &g_array_index(lines, struct browser_line, i);
        attrset(looks[line->style]);
        mvaddstr((int)i, 0, line->text);
    }
    refresh();
}

/* Returns 0 for a key that means nothing, as a change of size does. */
static int translate(int kind, wint_t key)
{
    static const int keys[][2] = {{KEY_UP, BROWSER_UP},           {KEY_DOWN, BROWSER_DOWN},
                                  {KEY_PPAGE, BROWSER_PAGE_UP},   {KEY_NPAGE, BROWSER_PAGE_DOWN},
                                  {KEY_HOME, BROWSER_HOME},       {KEY_END, BROWSER_END},
                                  {KEY_LEFT, BROWSER_LEFT},       {KEY_RIGHT, BROWSER_RIGHT},
                                  {KEY_BACKSPACE, BROWSER_ERASE}, {KEY_ENTER, BROWSER_ENTER}};
    if (kind == OK)
        return key == '\177' ? BROWSER_ERASE : (int)key;
    for (size_t i = 0; kind == KEY_CODE_YES && i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] == (int)key)
            return keys[i][1];
    return 0;
}

static gint64 clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void browse(struct watch *watch)
{
    g_autoptr(browser_t) browser = browser_new();
    scene_t scene = watch_scene(watch, false);
    gint64 looked_ms = clock_ms(CLOCK_MONOTONIC), rest_ms = 0;
    /* A terminal that has gone would end every wait at once. */
    while (!browser->is_over && !is_interrupted && isatty(STDIN_FILENO)) {
        draw(browser, &scene);
        gint64 due_ms = looked_ms + MAX(browser->interval_ms, rest_ms);
        timeout(browser->is_frozen ? LONGEST_WAIT_MS
                                   : (int)CLAMP(due_ms - clock_ms(CLOCK_MONOTONIC), 0, LONGEST_WAIT_MS));
        wint_t typed = 0;
        int kind = get_wch(&typed), key = translate(kind, typed);
        bool wanted_whole = browser->wants_whole;
        if (key)
            browser_press(browser, key);
        bool is_due = !browser->is_frozen && clock_ms(CLOCK_MONOTONIC) >= due_ms;
        if (!is_due && browser->wants_whole == wanted_whole)
            continue;
        gint64 cpu_ms = clock_ms(CLOCK_PROCESS_CPUTIME_ID);
        scene_clear(&scene);
        if (is_due) {
            looked_ms = clock_ms(CLOCK_MONOTONIC);
            watch_look(watch);
        }
        scene = watch_scene(watch, browser->wants_whole);
        rest_ms = is_due ? READING_DIVISOR * (clock_ms(CLOCK_PROCESS_CPUTIME_ID) - cpu_ms) : rest_ms;
    }
    scene_clear(&scene);
}

static bool show(struct watch *watch, GError **error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_set(error, "this needs a terminal. For a script or a file, use cygprof-report.");
    /* All that cygprof writes is UTF-8, whatever the user's locale. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = interrupt}, NULL);
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    bool is_usable = terminal && tigetstr("cup");
    if (is_usable) {
        cbreak();
        noecho();
        keypad(stdscr, TRUE);
        set_escdelay(ESCAPE_DELAY_MS);
        curs_set(0);
        browse(watch);
    }
    if (terminal) {
        endwin();
        delscreen(terminal);
    }
    const char *type = g_getenv("TERM");
    return is_usable ||
           error_set(error, "cannot draw on a terminal of type '%s'. Set TERM, to xterm for one.",
                     type ? type : "");
}

int cli_top(char **argv, GError **error)
{
    g_auto(filters_t) filters = {0};
    g_autofree GOptionEntry *entries = filters_add_options(&filters, NULL);
    g_auto(GStrv) targets =
        cli_operands((struct usage){"[DUMP, PID or FOLDER]", SUMMARY, DETAILS, entries}, argv, error);
    if (!targets)
        return cli_status(error);
    if (g_strv_length(targets) > 1) {
        error_set(error, "give one dump or pid. For several processes, name the folder of their dumps.");
        return STATUS_UNUSABLE;
    }
    if (!find_check_folders(filters.symbols, error))
        return STATUS_UNUSABLE;
    /* Each process takes two descriptors, and one that could not be opened would go unseen. */
    struct rlimit files = {0};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    g_autoptr(watch_t) watch =
        watch_new(*targets ? *targets : ".", filters_make_query(&filters), filters.symbols, error);
    return watch && show(watch, error) ? STATUS_OK : STATUS_UNUSABLE;
}
