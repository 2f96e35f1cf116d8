#include "symbolizer/diff/match.h"

#include <string.h>

#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"

/* Each is a hash, or a number. */
enum trait {
    TRAIT_NAME,      /* without what the compiler numbers */
    TRAIT_STEM,      /* the signature, likewise */
    TRAIT_SYMBOL,    /* the signature as it is, and those of its namesakes: if one is added, numbers move */
    TRAIT_NAMESAKES, /* how many have its stem */
    TRAIT_MODULE,
    TRAIT_FILE,
    TRAIT_CALLERS,
    TRAIT_CALLEES,
    TRAIT_CALLS,
    TRAIT_ORDER, /* among its namesakes, by first call */
    TRAITS
};

#define BY(trait) (1U << TRAIT_##trait)

/* From the surest. A pass pairs two functions that are left if they, and no others, agree in its traits. */
static const unsigned PASSES[] = {
    BY(STEM) | BY(SYMBOL) | BY(MODULE) | BY(FILE),
    BY(STEM) | BY(SYMBOL) | BY(MODULE),
    BY(STEM) | BY(MODULE) | BY(FILE),
    BY(STEM) | BY(CALLERS) | BY(CALLEES) | BY(CALLS),
    BY(STEM) | BY(CALLERS) | BY(CALLEES),
    BY(STEM) | BY(CALLERS),
    BY(STEM) | BY(CALLEES),
    BY(STEM) | BY(CALLS),
    BY(STEM) | BY(NAMESAKES) | BY(ORDER),
    BY(STEM),
    BY(NAME) | BY(CALLERS),
};

/* What a rebuild may change in the name of a function that stays the same. */
static const char NUMBERED[] = " \\[clone [^]]*\\]|\\[abi:\\w+\\]|(?<=\\$_|#|_omp_fn\\.)\\d+|"
                               "(?<='lambda|'unnamed)\\d+|\\.(?:isra|constprop|part|cold|lto_priv|llvm|"
                               "specialized|__uniq)(?:\\.\\d+)*";

struct likeness {
    uint64_t traits[TRAITS];
    bool is_paired;
    unsigned index;
};

struct matcher {
    GArray *known; /* struct likeness, by index, as last seen */
    GRegex *numbered;
};

struct matcher *matcher_new(void)
{
    struct matcher matcher = {ARRAY_NEW(likeness, NULL), g_regex_new(NUMBERED, G_REGEX_OPTIMIZE, 0, NULL)};
    return g_memdup2(&matcher, sizeof matcher);
}

void matcher_free(struct matcher *matcher)
{
    g_array_unref(matcher->known);
    g_regex_unref(matcher->numbered);
    g_free(matcher);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* GLib's hashes of text have 32 bits, and collide among a large program's names. */
static uint64_t hash_of(const char *text)
{
    uint64_t hash = 0;
    for (; text && *text; text++)
        hash = mix(hash, (unsigned char)*text);
    return hash;
}

static uint64_t hash_without_numbers(const struct matcher *matcher, const char *name)
{
    g_autofree char *bare = g_regex_replace_literal(matcher->numbered, name, -1, 0, "", 0, NULL);
    return hash_of(bare);
}

static void count_namesakes(struct likeness *all, unsigned count)
{
    struct family {
        uint64_t members, symbols;
    } * family;
    g_autoptr(GHashTable) families = pairs_new(g_free);
    for (struct likeness *one = all; one < all + count; one++) {
        family = PAIRS_VALUE(struct family, families, all, one->traits[TRAIT_STEM]);
        one->traits[TRAIT_ORDER] = family->members++;
        family->symbols += one->traits[TRAIT_SYMBOL];
    }
    for (struct likeness *one = all; one < all + count; one++) {
        family = PAIRS_GET(families, all, one->traits[TRAIT_STEM]);
        one->traits[TRAIT_NAMESAKES] = family->members;
        one->traits[TRAIT_SYMBOL] = mix(mix(0, one->traits[TRAIT_SYMBOL]), family->symbols);
    }
}

static struct likeness *describe(const struct matcher *matcher, const struct profile *profile)
{
    struct likeness *all = SCRATCH_NEW(struct likeness, profile->functions->len);
    FOR_EACH (const struct function, function, profile->functions) {
        const struct symbol *symbol = &function->symbol;
        uint64_t *traits = all[function->id].traits;
        traits[TRAIT_NAME] = hash_without_numbers(matcher, symbol->name);
        traits[TRAIT_STEM] = hash_without_numbers(matcher, symbol->signature);
        traits[TRAIT_SYMBOL] = hash_of(symbol->signature);
        traits[TRAIT_MODULE] = symbol->module ? hash_of(text_base_name(symbol->module)) : 0;
        traits[TRAIT_FILE] = symbol->file ? hash_of(text_base_name(symbol->file)) : 0;
        traits[TRAIT_CALLS] = function->figures.calls;
    }
    FOR_EACH (const struct edge, edge, profile->edges) {
        if (edge->parent) {
            all[edge->function->id].traits[TRAIT_CALLERS] += all[edge->parent->id].traits[TRAIT_NAME];
            all[edge->parent->id].traits[TRAIT_CALLEES] += all[edge->function->id].traits[TRAIT_NAME];
        }
    }
    count_namesakes(all, profile->functions->len);
    return all;
}

static uint64_t key_of(const struct likeness *likeness, unsigned pass)
{
    uint64_t key = 0;
    for (int trait = 0; trait < TRAITS; trait++)
        key = mix(key, pass >> trait & 1 ? likeness->traits[trait] : 0);
    return key;
}

/* Those that are not paired yet, by key. A key that several have leads to the table itself. */
static GHashTable *index_by(struct likeness *all, unsigned count, unsigned pass)
{
    GHashTable *table = pairs_new(NULL);
    for (unsigned i = 0; i < count; i++)
        if (!all[i].is_paired) {
            uint64_t key = key_of(&all[i], pass);
            PAIRS_PUT(table, table, key, PAIRS_GET(table, table, key) ? (void *)table : &all[i]);
        }
    return table;
}

static void pair_by(GArray *known, struct likeness *fresh, unsigned count, unsigned pass)
{
    g_autoptr(GHashTable) theirs = index_by((struct likeness *)known->data, known->len, pass);
    g_autoptr(GHashTable) ours = index_by(fresh, count, pass);
    for (unsigned i = 0; i < count; i++) {
        uint64_t key = key_of(&fresh[i], pass);
        struct likeness *twin = PAIRS_GET(theirs, theirs, key);
        if (twin && (void *)twin != theirs && PAIRS_GET(ours, ours, key) == &fresh[i]) {
            fresh[i].is_paired = twin->is_paired = true;
            fresh[i].index = twin->index;
        }
    }
}

struct match *matcher_add(struct matcher *matcher, const struct profile *profile)
{
    unsigned count = profile->functions->len;
    g_autofree struct likeness *fresh = describe(matcher, profile);
    for (size_t i = 0; i < G_N_ELEMENTS(PASSES); i++)
        pair_by(matcher->known, fresh, count, PASSES[i]);
    struct match *matches = SCRATCH_NEW(struct match, count);
    for (unsigned i = 0; i < count; i++) {
        if (!fresh[i].is_paired) {
            fresh[i].index = matcher->known->len;
            g_array_set_size(matcher->known, fresh[i].index + 1);
        }
        fresh[i].is_paired = false;
        g_array_index(matcher->known, struct likeness, fresh[i].index) = fresh[i];
        matches[i] = (struct match){fresh[i].index, (unsigned)fresh[i].traits[TRAIT_NAMESAKES]};
    }
    return matches;
}
