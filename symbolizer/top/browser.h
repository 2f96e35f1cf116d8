/* The live view, apart from the terminal: it takes keys, and lays a scene out as lines. */
#ifndef CYGPROF_TOP_BROWSER_H
#define CYGPROF_TOP_BROWSER_H

#include "symbolizer/top/watch.h"
#include "symbolizer/views/view.h"

/* A key is one of these, or a character. */
enum browser_key {
    BROWSER_UP = -1,
    BROWSER_DOWN = -2,
    BROWSER_PAGE_UP = -3,
    BROWSER_PAGE_DOWN = -4,
    BROWSER_HOME = -5,
    BROWSER_END = -6,
    BROWSER_LEFT = -7,
    BROWSER_RIGHT = -8,
    BROWSER_ERASE = '\b',
    BROWSER_ENTER = '\n',
    BROWSER_ESCAPE = '\033',
};

enum line_style { LINE_PLAIN, LINE_STRONG, LINE_FAINT, LINE_TITLES, LINE_CHOSEN };

struct browser_line {
    enum line_style style;
    char *text; /* clean, and no wider than the screen */
};

/* A row, as it is known from one scene to the next. */
struct place {
    const struct symbols_module *module;
    uint64_t address;
    uint64_t parent_address; /* in a callee's row */
    int part;                /* of the screen; 0 for no row */
};

typedef struct browser {
    /* For the caller to act on. */
    bool is_over, is_frozen, wants_whole;
    int interval_ms;

    unsigned sort;
    GString *search;
    bool is_typing;
    GArray *trail;       /* struct place: the functions stepped into */
    struct place chosen; /* it follows its row; if it has none, the first is chosen */
    struct place under;  /* the chosen row at the last layout */
    int move, top, page; /* in rows */

    bool shows_processes;
    int first_process; /* the row that their list is scrolled to */
} browser_t;

struct browser *browser_new(void);
void browser_free(struct browser *browser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(browser_t, browser_free)

/* Lay out again after each key. */
void browser_press(struct browser *browser, int key);

/* A struct browser_line for each line of the screen. */
GArray *browser_lay_out(struct browser *browser, const scene_t *scene, const struct screen *screen);

#endif
