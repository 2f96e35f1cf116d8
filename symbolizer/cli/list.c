#include <string.h>

#include "common/globs.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/cli/cli.h"
#include "symbolizer/cli/diagnose.h"
#include "symbolizer/patch/plan.h"
#include "symbolizer/symbols/sites.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

enum { SCHEMA = 1, WIDEST_COLUMN = 40 };

static const char SUMMARY[] =
    "Lists the zones, spans, tags, frames and counters of a program and of the\n"
    "libraries that it needs, without running it. PROGRAM may be a shared library.\n"
    "With --patch, lists the functions that cygprof run --patch would time instead.";

static const char DETAILS[] = "Examples:\n"
                              "  cygprof list ./app\n"
                              "  cygprof list --patch '*Command, fsync@libc*' redis-server\n"
                              "  cygprof list --format json plugin.so";

static const struct {
    const char *key, *caption;
} KINDS[] = {
    [CYGPROF_KIND_ZONE_] = {"zone", "Zones"},          [CYGPROF_KIND_FRAME_] = {"frame", "Frames"},
    [CYGPROF_KIND_COUNTER_] = {"counter", "Counters"}, [CYGPROF_KIND_GPU_ZONE_] = {"gpu-zone", "GPU zones"},
    [CYGPROF_KIND_SPAN_] = {"span", "Spans"},          [CYGPROF_KIND_TAG_] = {"tag", "Tags"},
};

struct listing {
    GArray *sites;
    GTree *categories; /* name -> how many zones it has */
    GPtrArray *warnings;
    char *program; /* clean */
};

static const struct site *site_at(const struct listing *listing, unsigned index)
{
    return &g_array_index(listing->sites, struct site, index);
}

static bool is_on_by_default(const char *category)
{
    return !g_str_has_prefix(category, NOTES_QUIET_PREFIX);
}

static bool is_zone(const struct site *site)
{
    return site->kind == CYGPROF_KIND_ZONE_ || site->kind == CYGPROF_KIND_GPU_ZONE_;
}

static const char *name_of(const struct site *site)
{
    return *site->name ? site->name : site->kind == CYGPROF_KIND_ZONE_ ? "(its function)" : "(unnamed)";
}

static void print_cell(const char *text, int width)
{
    (void)printf("%s%*s  ", text, MAX(MIN(width, WIDEST_COLUMN) - text_width(text), 0), "");
}

static void print_sites(const struct listing *listing, int category_width)
{
    int name_width = 0;
    for (unsigned i = 0; i < listing->sites->len; i++)
        name_width = MAX(name_width, text_width(name_of(site_at(listing, i))));
    for (unsigned i = 0; i < listing->sites->len; i++) {
        const struct site *site = site_at(listing, i);
        if (i == 0 || site->kind != site_at(listing, i - 1)->kind)
            (void)printf("%s%s\n", i || category_width ? "\n" : "", KINDS[site->kind].caption);
        (void)fputs("  ", stdout);
        if (is_zone(site))
            print_cell(site->category, category_width);
        print_cell(name_of(site), name_width);
        bool is_own = strcmp(site->module, listing->program) == 0;
        (void)printf("%s:%u%s%s\n", site->file, site->line, is_own ? "" : " in ",
                     is_own ? "" : text_base_name(site->module));
    }
}

static void print_notes(const GPtrArray *warnings)
{
    FOR_EACH (const char, warning, warnings)
        (void)printf("Note: %s\n", warning);
}

static void print_object(json_object *object)
{
    (void)puts(
        json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE | JSON_C_TO_STRING_PRETTY));
}

static void print_text(const struct listing *listing)
{
    int width = 0;
    for (GTreeNode *node = g_tree_node_first(listing->categories); node; node = g_tree_node_next(node))
        width = MAX(width, text_width(g_tree_node_key(node)));
    if (width)
        (void)puts("Categories, as they are unless CYGPROF_CATEGORIES says otherwise");
    for (GTreeNode *node = g_tree_node_first(listing->categories); node; node = g_tree_node_next(node)) {
        unsigned zones = GPOINTER_TO_UINT(g_tree_node_value(node));
        (void)fputs("  ", stdout);
        print_cell(g_tree_node_key(node), width);
        (void)printf("%-3s  %u zone%s\n", is_on_by_default(g_tree_node_key(node)) ? "on" : "off", zones,
                     zones == 1 ? "" : "s");
    }
    print_sites(listing, width);
    if (listing->sites->len == 0)
        (void)printf(
            "%s has no zones, frames or counters. They come from cygprof.h, unless it is built with\n"
            "-DCYGPROF_DISABLE. List a library that it opens with dlopen by its own path.\n"
            "To see the functions that can be timed with no rebuild, add --patch '*'.\n",
            listing->program);
    print_notes(listing->warnings);
}

static void put_text(json_object *object, const char *key, const char *text)
{
    json_put(object, key, *text ? json_object_new_string(text) : NULL);
}

static json_object *add_row(json_object *array)
{
    json_object *row = json_object_new_object();
    json_object_array_add(array, row);
    return row;
}

static json_object *add_array(json_object *object, const char *key)
{
    json_object *array = json_object_new_array();
    json_put(object, key, array);
    return array;
}

static void print_json(const struct listing *listing)
{
    json_object *all = json_object_new_object();
    json_put(all, "schema", json_object_new_int(SCHEMA));
    json_put(all, "warnings", json_texts((char **)listing->warnings->pdata, listing->warnings->len));
    json_object *categories = add_array(all, "categories"), *sites = add_array(all, "sites");
    for (GTreeNode *node = g_tree_node_first(listing->categories); node; node = g_tree_node_next(node)) {
        json_object *row = add_row(categories);
        put_text(row, "name", g_tree_node_key(node));
        json_put_flag(row, "on_by_default", is_on_by_default(g_tree_node_key(node)));
    }
    FOR_EACH_ROW (const struct site, site, listing->sites) {
        json_object *row = add_row(sites);
        put_text(row, "kind", KINDS[site->kind].key);
        put_text(row, "name", site->name);
        put_text(row, "category", site->category);
        put_text(row, "file", site->file);
        json_put_count(row, "line", site->line);
        put_text(row, "module", site->module);
    }
    print_object(all);
    json_object_put(all);
}

static void print_chosen(const GArray *chosen, const char *module)
{
    unsigned accepted = 0;
    FOR_EACH_ROW (const struct chosen, function, chosen)
        accepted += !function->refusal;
    (void)printf("%s: %s of %s can be patched\n", module, number_count(accepted).text,
                 number_count(chosen->len).text);
    FOR_EACH_ROW (const struct chosen, function, chosen)
        (void)printf("  %s%s%s\n", function->name, function->refusal ? ": refused, as it " : "",
                     function->refusal ? function->refusal : "");
}

static void add_chosen(json_object *functions, const GArray *chosen, const char *module)
{
    FOR_EACH_ROW (const struct chosen, function, chosen) {
        json_object *row = add_row(functions);
        put_text(row, "name", function->name);
        put_text(row, "module", module);
        put_text(row, "refusal", function->refusal ? function->refusal : "");
    }
}

static bool list_patches(const GPtrArray *paths, const char *globs, GPtrArray *warnings, bool is_json,
                         GError **error)
{
    if (diagnose_is_static(paths->pdata[0]))
        return error_set(error, "%s is statically linked, so it cannot be patched. Link it without -static.",
                         (const char *)paths->pdata[0]);
    g_autoptr(json_object) all = json_object_new_object();
    json_put(all, "schema", json_object_new_int(SCHEMA));
    json_object *functions = add_array(all, "functions");
    FOR_EACH (const char, path, paths) {
        g_autofree char *own = g_malloc(strlen(globs) + 1);
        glob_list_for_module(glob_of(globs), text_base_name(path), path == paths->pdata[0], own);
        g_autofree char *module = text_clean(path);
        g_autoptr(GArray) chosen = NULL;
        if (*own && !plan_make(path, own, &chosen, NULL, error))
            return false;
        add_chosen(functions, chosen, module);
        if (!is_json && chosen && chosen->len)
            print_chosen(chosen, module);
    }
    if (!json_object_array_length(functions))
        g_ptr_array_add(warnings,
                        g_strdup("No function matches. A library's functions are written GLOB@LIBRARY, as in "
                                 "'fsync@libc*'. Those of the loader and of libgcc_s are never patched."));
    json_put(all, "warnings", json_texts((char **)warnings->pdata, warnings->len));
    if (is_json)
        print_object(all);
    else
        print_notes(warnings);
    return true;
}

static void list_sites(const GPtrArray *paths, GPtrArray *warnings, bool is_json)
{
    const char *path = paths->pdata[0];
    g_autoptr(GArray) sites = sites_new();
    sites_find(sites, paths);
    g_autoptr(GTree) categories = g_tree_new((GCompareFunc)strcmp);
    g_autofree char *clean = text_clean(path);
    struct listing listing = {sites, categories, warnings, clean};
    for (unsigned i = 0; i < sites->len; i++) {
        char *category = site_at(&listing, i)->category;
        if (*category)
            g_tree_insert(categories, category,
                          GUINT_TO_POINTER(GPOINTER_TO_UINT(g_tree_lookup(categories, category)) + 1));
    }
    (is_json ? print_json : print_text)(&listing);
}

static bool list(const char *program, const char *patched, bool is_json, GError **error)
{
    g_autofree char *in_path =
        g_file_test(program, G_FILE_TEST_EXISTS) ? NULL : g_find_program_in_path(program);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) paths = sites_modules_of(in_path ? in_path : program, warnings, error);
    if (!paths || (patched && !list_patches(paths, patched, warnings, is_json, error)))
        return false;
    if (!patched)
        list_sites(paths, warnings, is_json);
    return (fflush(stdout) == 0 && !ferror(stdout)) || error_set(error, "cannot write the list.");
}

int cli_list(char **argv, GError **error)
{
    g_autofree char *format = NULL;
    g_autofree char *patched = NULL;
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &format, "text (default) or json", "FORMAT"},
        {"patch", 0, 0, G_OPTION_ARG_FILENAME, &patched,
         "List these functions, and say which cannot be patched", "GLOBS"},
        {0}};
    g_auto(GStrv) operands = cli_operands((struct usage){"PROGRAM", SUMMARY, DETAILS, entries}, argv, error);
    if (!operands)
        return cli_status(error);
    bool is_json = format && g_ascii_strcasecmp(format, "json") == 0;
    if (format && !is_json && g_ascii_strcasecmp(format, "text") != 0)
        error_set(error, "there is no format '%s' for a list. --format takes: text, json.", format);
    else if (g_strv_length(operands) != 1)
        error_set(error, "name one program. For example: cygprof list ./app");
    else if (list(*operands, patched, is_json, error))
        return STATUS_OK;
    return STATUS_UNUSABLE;
}
