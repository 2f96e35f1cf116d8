#include "symbolizer/patch/plan.h"

#include "common/globs.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/patch/sites.h"
#include "symbolizer/patch/writer.h"
#include "symbolizer/symbols/names.h"

enum { NAMED_IN_NOTE = 3, NAME_WIDTH = 48 };

static const char *const WORDS[REFUSALS] = {
    [REFUSAL_HAS_HOOKS] = "has hooks already",
    [REFUSAL_NO_ROOM] = "has no room for a jump",
    [REFUSAL_LOOPS] = "loops to its first instruction",
    [REFUSAL_SHARES_CODE] = "shares code with another function",
    [REFUSAL_COMPUTED_JUMP] = "has a jump that cannot be followed",
    [REFUSAL_CONVENTION] = "passes values in the flags",
    [REFUSAL_SWITCHES_STACKS] = "switches stacks, or returns twice",
    [REFUSAL_UNWIND_TABLE] = "has no usual unwind table",
    [REFUSAL_OBSCURE] = "has code or tables that cannot be read",
    [REFUSAL_MAY_BE_PART] = "may be a part of another function",
    [REFUSAL_RESTARTABLE] = "has a restartable sequence",
    [REFUSAL_RUNTIME] = "belongs to a runtime that walks its own stacks",
};

/* Every program has these from the linker, and they do nothing. */
static const char *const START_FILES[] = {"_start",
                                          "_init",
                                          "_fini",
                                          "frame_dummy",
                                          "register_tm_clones",
                                          "deregister_tm_clones",
                                          "__do_global_dtors_aux",
                                          "_dl_relocate_static_pie",
                                          NULL};

struct choice {
    struct glob globs;
    const char *module;
    GArray *chosen;
};

static void chosen_clear(void *chosen)
{
    g_free(((struct chosen *)chosen)->name);
}

/* Returns the name that matches, or NULL. */
static char *match(const struct choice *choice, const char *symbol)
{
    if (g_strv_contains(START_FILES, symbol))
        return NULL;
    g_autofree char *name = name_from_symbol(symbol);
    return name_matches_list(choice->globs, name) ? g_steal_pointer(&name) : NULL;
}

/* Global symbols come last, and are the ones that people know. */
static char *name_of(const struct choice *choice, const struct fragment *entry)
{
    char *name = NULL;
    FOR_EACH_BACKWARDS (const char, symbol, entry->symbols)
        name = name ? name : match(choice, symbol);
    if (entry->symbols)
        return name;
    g_autofree char *address = g_strdup_printf("%s+0x%x", choice->module, entry->low);
    return glob_list_matches_name(choice->globs, address) ? g_steal_pointer(&address) : NULL;
}

static void add(struct choice *choice, char *name, enum refusal refusal)
{
    struct chosen chosen = {name, WORDS[refusal]};
    g_array_append_val(choice->chosen, chosen);
}

/* Functions with hooks are timed all the same, and are no loss. */
static char *note_of(const struct choice *choice)
{
    g_autoptr(GString) reasons = g_string_new(NULL);
    unsigned refused = 0;
    for (enum refusal refusal = REFUSAL_HAS_HOOKS + 1; refusal < REFUSALS; refusal++) {
        unsigned count = 0;
        FOR_EACH_ROW (const struct chosen, chosen, choice->chosen) {
            if (chosen->refusal != WORDS[refusal] || count++ >= NAMED_IN_NOTE)
                continue;
            g_autofree char *name = name_shorten(chosen->name, NAME_WIDTH);
            g_string_append_printf(reasons, "%s%s", count > 1 ? ", " : refused ? "; " : "", name);
        }
        if (count > NAMED_IN_NOTE)
            g_string_append_printf(reasons, " and %s more", number_count(count - NAMED_IN_NOTE).text);
        if (count)
            g_string_append_printf(reasons, " (%s)", WORDS[refusal]);
        refused += count;
    }
    return refused ? g_strdup_printf(
                         "%s of the %s chosen in %s could not be patched safely, and %s not timed: %s. "
                         "cygprof list --patch shows all.",
                         number_count(refused).text, number_count(choice->chosen->len).text, choice->module,
                         refused == 1 ? "is" : "are", reasons->str)
                   : g_strdup("");
}

bool plan_make(const char *path, const char *globs, GArray **chosen, GBytes **plan, GError **error)
{
    struct survey survey;
    if (!survey_open(&survey, path, error))
        return false;
    g_autofree char *module = text_clean(text_base_name(path));
    struct choice choice = {
        .globs = glob_of(globs), .module = module, .chosen = ARRAY_NEW(chosen, chosen_clear)};
    struct writer writer = writer_new();
    FOR_EACH_ROW (struct fragment, entry, survey.target->fragments) {
        char *name = entry->is_entry ? name_of(&choice, entry) : NULL;
        if (!name)
            continue;
        enum refusal refusal = exits_find(&survey, entry);
        if (!refusal && !sites_choose(&survey, entry))
            refusal = REFUSAL_NO_ROOM;
        add(&choice, name, refusal);
        if (!refusal)
            writer_add(&writer, &survey, entry);
    }
    FOR_EACH (const char, symbol, survey.untabled) {
        char *name = match(&choice, symbol);
        if (name)
            add(&choice, name, survey.walks_its_stacks ? REFUSAL_RUNTIME : REFUSAL_UNWIND_TABLE);
    }
    g_autofree char *note = note_of(&choice);
    g_autoptr(GBytes) bytes = writer_finish(&writer, &survey, note);
    g_autoptr(GArray) all = choice.chosen;
    if (plan)
        *plan = g_steal_pointer(&bytes);
    if (chosen)
        *chosen = g_steal_pointer(&all);
    survey_clear(&survey);
    return true;
}
