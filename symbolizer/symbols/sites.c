#include "symbolizer/symbols/sites.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "format/dump.h"
#include "symbolizer/base/arrays.h"
#include "symbolizer/base/files.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"

/* The ABI's. The one that a program names could be any program. */
static const char LOADER[] = "/lib64/ld-linux-x86-64.so.2";

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

static void site_clear(void *site)
{
    struct site *own = site;
    g_free(own->category);
    g_free(own->name);
    g_free(own->file);
    g_free(own->module);
}

GArray *sites_new(void)
{
    return ARRAY_NEW(site, site_clear);
}

static void add_site(GArray *sites, struct site site, const char *content, size_t bytes, const char *path)
{
    struct note_site note;
    if (site.kind == CYGPROF_KIND_LINK_ || site.kind == DUMP_KIND_ADOPTION || site.kind > CYGPROF_KIND_TAG_ ||
        bytes < sizeof note)
        return;
    memcpy(&note, content, sizeof note);
    site.line = note.line;
    site.module = text_clean(path);
    size_t at = sizeof note;
    char **texts[] = {&site.category, &site.name, &site.file};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *raw = g_strndup(content + at, bytes - at);
        *texts[i] = text_clean(raw);
        at = MIN(at + strlen(raw) + 1, bytes);
    }
    g_array_append_val(sites, site);
}

static bool add_notes(GArray *sites, Elf_Data *data, const char *path)
{
    bool is_user = false;
    GElf_Nhdr note;
    size_t name, content;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &content));) {
        const char *bytes = data->d_buf;
        if (note.n_namesz != sizeof CYGPROF_MAGIC_ ||
            memcmp(bytes + name, CYGPROF_MAGIC_, note.n_namesz) != 0)
            continue;
        is_user = true;
        if (sites)
            add_site(sites, (struct site){.kind = note.n_type}, bytes + content, note.n_descsz, path);
    }
    return is_user;
}

/* An object file has only sections, and a program may have only segments. */
bool sites_add(GArray *sites, Elf *elf, const char *path)
{
    bool is_user = false;
    GElf_Phdr segment;
    int count = 0;
    for (; gelf_getphdr(elf, count, &segment); count++)
        if (segment.p_type == PT_NOTE)
            is_user |= add_notes(sites,
                                 elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz,
                                                      segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR),
                                 path);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !count && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            is_user |= add_notes(sites, elf_getdata(section, NULL), path);
    return is_user;
}

struct needs {
    bool libraries;
    bool auditor; /* which the loader would run even to list the libraries */
};

static struct needs needs_of(Elf *elf)
{
    struct needs needs = {0};
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        Elf_Data *data = segment.p_type == PT_DYNAMIC ? elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
                                                                             segment.p_filesz, ELF_T_DYN)
                                                      : NULL;
        GElf_Dyn entry;
        for (int j = 0; gelf_getdyn(data, j, &entry); j++) {
            needs.libraries |= entry.d_tag == DT_NEEDED;
            needs.auditor |= entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT;
        }
    }
    return needs;
}

/* `needs` may be NULL. */
static bool add_file(GArray *sites, const char *path, struct needs *needs, GError **error)
{
    struct stat status;
    g_auto(file_fd) fd = file_open(path, O_RDONLY, &status, error);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf_kind(elf) != ELF_K_ELF)
        return error_set(error, "%s is not a program, a shared library or an object file.", path);
    sites_add(sites, elf, path);
    if (needs)
        *needs = needs_of(elf);
    return true;
}

/* As ldd does: the loader finds the libraries by its own rules, and stops before it runs any of them. */
static GStrv ask_loader(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LD_TRACE_LOADED_OBJECTS", "1", TRUE);
    g_autofree char *listing = NULL;
    int status;
    bool has_listed = real &&
                      g_spawn_sync(NULL, (char *[]){(char *)LOADER, real, NULL}, environment,
                                   G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing, NULL, &status, NULL) &&
                      status == 0;
    return has_listed ? g_strsplit(listing, "\n", -1) : NULL;
}

/* A line is "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found". */
static void add_library(GPtrArray *paths, char *line, GPtrArray *warnings)
{
    char *arrow = strstr(line, " => "), *address = g_strrstr(line, " (0x");
    if (address)
        *address = '\0';
    const char *path = arrow ? arrow + strlen(" => ") : g_strchug(line);
    if (address ? !strchr(path, '/') : !arrow)
        return;
    if (address && add_file(NULL, path, NULL, NULL))
        return g_ptr_array_add(paths, g_strdup(path));
    g_autofree char *raw = arrow ? g_strndup(line, arrow - line) : g_strdup(path);
    g_autofree char *name = text_clean(g_strchug(raw));
    g_ptr_array_add(warnings,
                    g_strdup_printf("It needs %s, which is missing or unreadable. To look into that too, "
                                    "name its folder in LD_LIBRARY_PATH.",
                                    name));
}

static int in_order(const void *a, const void *b)
{
    const struct site *one = a, *other = b;
    int order = NUMBER_ORDER(one->kind, other->kind);
    order = order ? order : strcmp(one->category, other->category);
    order = order ? order : strcmp(one->name, other->name);
    order = order ? order : strcmp(one->module, other->module);
    order = order ? order : strcmp(one->file, other->file);
    return order ? order : NUMBER_ORDER(one->line, other->line);
}

/* Inlining, templates and headers make copies. */
static void drop_copies(GArray *sites)
{
    g_array_sort(sites, in_order);
    for (unsigned i = sites->len; i-- > 1;)
        if (in_order(&g_array_index(sites, struct site, i - 1), &g_array_index(sites, struct site, i)) == 0)
            g_array_remove_index_fast(sites, i);
    g_array_sort(sites, in_order);
}

GPtrArray *sites_modules_of(const char *path, GPtrArray *warnings, GError **error)
{
    struct needs needs = {0};
    if (!add_file(NULL, path, &needs, error))
        return NULL;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(path));
    g_auto(GStrv) lines = needs.libraries && !needs.auditor ? ask_loader(path) : NULL;
    for (char **line = lines; line && *line; line++)
        add_library(paths, *line, warnings);
    if (needs.libraries && !lines)
        g_ptr_array_add(
            warnings, g_strdup("The libraries that it needs could not be looked up. List each by its path."));
    return paths;
}

void sites_find(GArray *sites, const GPtrArray *paths)
{
    FOR_EACH (const char, path, paths)
        add_file(sites, path, NULL, NULL);
    drop_copies(sites);
}
