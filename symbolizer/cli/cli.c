#include "symbolizer/cli/cli.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "symbolizer/base/text.h"

enum { FILE_WIDTH = 120, FILE_HEIGHT = 40, LEAST_WIDTH = 40, LEAST_HEIGHT = 10, LARGEST = 10000 };

void cli_say(const char *format, ...)
{
    g_autofree char *raw = TEXT_OF_ARGUMENTS(format);
    g_autofree char *clean = text_clean(raw);
    g_autofree char *message = g_strdup_printf("%s: %s", g_get_prgname(), clean);
    g_auto(GStrv) lines = text_wrap(message, isatty(STDERR_FILENO) ? cli_screen(stderr).width : INT_MAX / 2);
    for (char **line = lines; *line; line++)
        (void)fprintf(stderr, "%s\n", *line);
}

bool cli_parse(GOptionContext *context, GStrv *arguments, bool *done, GError **error)
{
    gboolean help = FALSE, version = FALSE;
    const GOptionEntry entries[] = {{"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help", NULL},
                                    {"version", 0, 0, G_OPTION_ARG_NONE, &version, "Show the version", NULL},
                                    G_OPTION_ENTRY_NULL};
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_autoptr(GError) fault = NULL;
    if (!g_option_context_parse_strv(context, arguments, &fault))
        return error_set(error, "%s. See %s --help.", fault->message, g_get_prgname());
    g_autofree char *text = help ? g_option_context_get_help(context, TRUE, NULL) : NULL;
    if (help)
        (void)printf("%s\n", g_strchomp(text));
    else if (version)
        (void)puts("cygprof " CYGPROF_VERSION);
    *done = help || version;
    return true;
}

GStrv cli_operands(struct usage usage, char **argv, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(usage.operands);
    g_option_context_set_summary(context, usage.summary);
    g_option_context_set_description(context, usage.details);
    if (usage.options)
        g_option_context_add_main_entries(context, usage.options, NULL);
    g_auto(GStrv) arguments = g_strdupv(argv);
    bool done = false;
    if (!cli_parse(context, &arguments, &done, error) || done)
        return NULL;
    return g_strdupv(arguments + 1 + (g_strcmp0(arguments[1], "--") == 0));
}

char *cli_find_companion(const char *name, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(self);
    static const char *const places[] = {".", "../lib"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *relative = g_build_filename(places[i], name, NULL);
        g_autofree char *path = g_canonicalize_filename(relative, folder);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    error_set(error, "%s is neither in %s nor in ../lib from there. Run make, or make install.", name,
              folder);
    return NULL;
}

static int size_from(const char *variable, int measured, int otherwise, int least)
{
    const char *text = g_getenv(variable);
    guint64 size;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 1, LARGEST, &size, NULL))
        size = measured ? measured : otherwise;
    return MAX((int)size, least);
}

struct screen cli_screen(FILE *out)
{
    struct winsize size = {0};
    bool terminal = ioctl(fileno(out), TIOCGWINSZ, &size) == 0;
    const char *no_colour = g_getenv("NO_COLOR");
    return (struct screen){
        .width = size_from("COLUMNS", size.ws_col, terminal ? 80 : FILE_WIDTH, LEAST_WIDTH),
        .height = size_from("LINES", size.ws_row, terminal ? 24 : FILE_HEIGHT, LEAST_HEIGHT),
        .colour = terminal && !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
    };
}
