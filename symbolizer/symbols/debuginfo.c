#include "symbolizer/symbols/debuginfo.h"

#include <dwarf.h>
#include <string.h>

#include "symbolizer/base/arrays.h"
#include "symbolizer/base/numbers.h"

struct unit {
    Dwarf_Die outer; /* has the address ranges and the line table */
    Dwarf_Die inner; /* has the functions: the split part, or the same */
    GArray *ranges;  /* of its functions; NULL until needed */
};

struct range {
    uint64_t start, end;
    struct unit *unit;
    Dwarf_Die function;
};

struct debuginfo {
    GPtrArray *units;
    GArray *ranges; /* of the units, found by walking them: clang writes no .debug_aranges */
    bool lacks_split_units;
};

static int by_start(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct range *)a)->start, ((const struct range *)b)->start);
}

static bool add_ranges(GArray *ranges, Dwarf_Die *die, struct unit *unit)
{
    unsigned before = ranges->len;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        /* Linkers move the code that they discard to address 0 or 1. */
        if (start > 1 && end > start)
            g_array_append_vals(ranges, &(struct range){start, end, unit, *die}, 1);
    return ranges->len > before;
}

static struct range *range_at(GArray *ranges, uint64_t address)
{
    unsigned low = 0, high = ranges->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(ranges, struct range, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct range *range = low ? &g_array_index(ranges, struct range, low - 1) : NULL;
    return range && address < range->end ? range : NULL;
}

static void unit_free(void *data)
{
    struct unit *unit = data;
    if (unit->ranges)
        g_array_unref(unit->ranges);
    g_free(unit);
}

struct debuginfo *debuginfo_new(Dwarf *dwarf)
{
    struct debuginfo *info = g_new0(struct debuginfo, 1);
    info->units = g_ptr_array_new_with_free_func(unit_free);
    info->ranges = ARRAY_NEW(range, NULL);
    uint8_t type;
    Dwarf_Die outer, split;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &outer, &split) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        bool has_split = type == DW_UT_skeleton && split.addr;
        info->lacks_split_units |= type == DW_UT_skeleton && !has_split;
        struct unit *unit = g_memdup2(&(struct unit){outer, has_split ? split : outer, NULL}, sizeof *unit);
        if (add_ranges(info->ranges, &outer, unit))
            g_ptr_array_add(info->units, unit);
        else
            unit_free(unit);
    }
    g_array_sort(info->ranges, by_start);
    return info;
}

void debuginfo_free(struct debuginfo *info)
{
    g_ptr_array_unref(info->units);
    g_array_unref(info->ranges);
    g_free(info);
}

static int index_function(Dwarf_Die *function, void *data)
{
    struct unit *unit = data;
    add_ranges(unit->ranges, function, unit);
    return DWARF_CB_OK;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
    const char *folder = text_of(unit, DW_AT_comp_dir);
    if (g_path_is_absolute(file) || (folder && g_path_is_absolute(folder)))
        return g_canonicalize_filename(file, g_path_is_absolute(file) ? NULL : folder);
    return g_strdup(file);
}

/* dwarf_decl_file() takes file 0 for none, which it is not in DWARF 5, and fails on split units. */
static char *declared_file(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Half version;
    Dwarf_Die unit;
    Dwarf_Files *files;
    size_t count;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, &count) != 0 || index >= count)
        return NULL;
    const char *file = dwarf_filesrc(files, index, NULL, NULL);
    return file ? full_path(&unit, file) : NULL;
}

static void find_line(struct debuginfo_place *place, struct unit *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(&unit->outer, address);
    const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    if (file && dwarf_lineno(line, &place->line) == 0 && place->line > 0)
        place->file = full_path(&unit->outer, file);
}

static struct range *function_at(struct unit *unit, uint64_t address)
{
    if (!unit->ranges) {
        unit->ranges = ARRAY_NEW(range, NULL);
        dwarf_getfuncs(&unit->inner, index_function, unit, 0);
        g_array_sort(unit->ranges, by_start);
    }
    return range_at(unit->ranges, address);
}

struct debuginfo_place debuginfo_find(struct debuginfo *info, uint64_t address)
{
    struct debuginfo_place place = {0};
    struct range *range = range_at(info->ranges, address);
    if (!range)
        return place;
    struct unit *unit = range->unit;
    range = function_at(unit, address);
    if (range) {
        static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
        for (size_t i = 0; i < G_N_ELEMENTS(names) && !place.symbol; i++)
            place.symbol = text_of(&range->function, names[i]);
        if (dwarf_decl_line(&range->function, &place.line) == 0 && place.line > 0)
            place.file = declared_file(&range->function);
    }
    if (!place.file)
        find_line(&place, unit, address);
    return place;
}

bool debuginfo_is_library_file(const char *path)
{
    return g_str_has_prefix(path, "/usr/include/") || strstr(path, "/include/c++/") || strstr(path, "/asio/");
}

static uint64_t address_of(Dwarf_Lines *lines, size_t index)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(lines, index), &address);
    return address;
}

struct debuginfo_place debuginfo_own_line(struct debuginfo *info, uint64_t address)
{
    struct range *range = range_at(info->ranges, address);
    range = range ? function_at(range->unit, address) : NULL;
    Dwarf_Lines *lines;
    size_t count, low = 0;
    if (!range || dwarf_getsrclines(&range->unit->outer, &lines, &count) != 0)
        return (struct debuginfo_place){0};
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (address_of(lines, middle) < range->start)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && address_of(lines, low) < range->end; low++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, low);
        const char *file = dwarf_linesrc(line, NULL, NULL);
        g_autofree char *path = file ? full_path(&range->unit->outer, file) : NULL;
        bool ends_previous = false;
        int number = 0;
        dwarf_lineendsequence(line, &ends_previous);
        if (path && !ends_previous && !debuginfo_is_library_file(path) && !dwarf_lineno(line, &number) &&
            number > 0)
            return (struct debuginfo_place){.file = g_steal_pointer(&path), .line = number};
    }
    return (struct debuginfo_place){0};
}

struct debuginfo_place debuginfo_line(struct debuginfo *info, uint64_t address)
{
    struct debuginfo_place place = {0};
    struct range *range = range_at(info->ranges, address);
    if (range)
        find_line(&place, range->unit, address);
    return place;
}

bool debuginfo_lacks_split_units(const struct debuginfo *info)
{
    return info->lacks_split_units;
}

GPtrArray *debuginfo_uninstrumented_files(const struct debuginfo *info)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (struct unit, unit, info->units) {
        const char *producer = text_of(&unit->inner, DW_AT_producer);
        const char *name = text_of(&unit->inner, DW_AT_name);
        bool lists_flags = producer && g_str_has_prefix(producer, "GNU C") && strstr(producer, " -");
        if (!name || !lists_flags || strstr(producer, "instrument") || strstr(producer, " -mfentry"))
            continue;
        /* The toolchain's own objects were compiled on another machine. */
        g_autofree char *path = full_path(&unit->outer, name);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(files, g_steal_pointer(&path));
    }
    return files;
}
