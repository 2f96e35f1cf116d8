#include "symbolizer/symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <string.h>

#include "symbolizer/base/files.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/code.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum { COMPRESSED_BY_ZSTD = 2 };

struct binary {
    Dwfl_Callbacks callbacks;
    char *search_path;
    Dwfl *dwfl;
    Dwfl_Module *module;
    struct debuginfo *info;
    GHashTable *symbols; /* address -> name; NULL until needed. libdw's own look-up is linear */
    struct code *code;   /* NULL until needed */
    bool has_symtab, has_zstd;
};

static char *build_id_of(Elf *elf)
{
    const void *bytes;
    ssize_t count = dwelf_elf_gnu_build_id(elf, &bytes);
    GString *hex = g_string_new(NULL);
    for (ssize_t i = 0; i < count; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(hex, FALSE);
}

static void inspect_sections(struct binary *binary, Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Chdr compression;
        if (!gelf_getshdr(section, &header))
            continue;
        binary->has_symtab |= header.sh_type == SHT_SYMTAB;
        binary->has_zstd |= (header.sh_flags & SHF_COMPRESSED) && gelf_getchdr(section, &compression) &&
                            compression.ch_type == COMPRESSED_BY_ZSTD;
    }
}

static bool same_build(const struct binary_identity *identity, const char *build_id,
                       const struct stat *status)
{
    if (*identity->build_id)
        return strcmp(identity->build_id, build_id) == 0;
    uint64_t mtime_ns = (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    return (uint64_t)status->st_size == identity->file_bytes && mtime_ns == identity->file_mtime_ns;
}

/* Returns NULL if the file has no code. */
static const Elf_Data *largest_code(Elf *elf)
{
    Elf_Scn *largest = NULL;
    GElf_Xword most_bytes = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            (header.sh_flags & SHF_EXECINSTR) && header.sh_size > most_bytes) {
            largest = section;
            most_bytes = header.sh_size;
        }
    return largest ? elf_rawdata(largest, NULL) : NULL;
}

static bool has_same_code(Dwfl_Module *module, file_fd other_fd)
{
    Dwarf_Addr bias;
    Elf *other = elf_begin(other_fd, ELF_C_READ, NULL);
    const Elf_Data *ours = largest_code(dwfl_module_getelf(module, &bias)), *theirs = largest_code(other);
    bool is_same = ours && theirs && ours->d_size == theirs->d_size &&
                   memcmp(ours->d_buf, theirs->d_buf, ours->d_size) == 0;
    elf_end(other);
    return is_same;
}

/* With neither a build id nor a debug link's checksum, libdwfl takes any file of the same name. */
static int find_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                          const char *file, const char *link, GElf_Word checksum, char **found)
{
    const unsigned char *id;
    GElf_Addr address;
    file_fd fd = dwfl_standard_find_debuginfo(module, data, name, base, file, link, checksum, found);
    if (fd < 0 || link || dwfl_module_build_id(module, &id, &address) > 0 || has_same_code(module, fd))
        return fd;
    file_close(fd);
    g_clear_pointer(found, free);
    return -1;
}

/* libdwfl follows debug links and build ids, and asks debuginfod only if DEBUGINFOD_URLS is set. */
static bool load(struct binary *binary, const char *path, file_fd *fd, char *const *folders)
{
    GString *search = g_string_new(":.debug:" SYSTEM_DEBUG_FOLDER);
    for (; *folders; folders++)
        g_string_append_printf(search, ":%s", *folders);
    binary->search_path = g_string_free(search, FALSE);
    binary->callbacks = (Dwfl_Callbacks){.find_debuginfo = find_debuginfo,
                                         .section_address = dwfl_offline_section_address,
                                         .debuginfo_path = &binary->search_path};
    binary->dwfl = dwfl_begin(&binary->callbacks);
    binary->module = binary->dwfl ? dwfl_report_elf(binary->dwfl, path, path, *fd, 0, true) : NULL;
    if (!binary->module)
        return false;
    *fd = -1;
    dwfl_report_end(binary->dwfl, NULL, NULL);
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(binary->module, &bias);
    binary->info = dwarf ? debuginfo_new(dwarf) : NULL;
    return true;
}

/* Sets `*build_id` if the file is ELF at all. */
static struct binary *try_file(const char *path, const struct binary_identity *identity, char *const *folders,
                               char **build_id)
{
    struct stat status;
    g_auto(file_fd) fd = file_open(path, O_RDONLY, &status, NULL);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    *build_id = elf_kind(elf) == ELF_K_ELF ? build_id_of(elf) : NULL;
    struct binary *binary = NULL;
    if (*build_id && same_build(identity, *build_id, &status)) {
        binary = g_new0(struct binary, 1);
        inspect_sections(binary, elf);
    }
    elf_end(elf);
    if (binary && !load(binary, path, &fd, folders))
        g_clear_pointer(&binary, binary_free);
    return binary;
}

static void add_by_build_id(GPtrArray *paths, const char *folder, const char *build_id)
{
    if (strlen(build_id) > 2)
        g_ptr_array_add(paths, g_strdup_printf("%s/.build-id/%.2s/%s.debug", folder, build_id, build_id + 2));
}

static GPtrArray *candidates(const struct binary_identity *identity, char *const *folders)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(identity->path));
    for (; *folders; folders++) {
        g_ptr_array_add(paths, g_build_filename(*folders, text_base_name(identity->path), NULL));
        g_ptr_array_add(paths, g_build_filename(*folders, identity->path, NULL));
        add_by_build_id(paths, *folders, identity->build_id);
        /* An old binary is often kept under another name. */
        GPtrArray *inside = file_list(*folders, "", NULL);
        if (inside)
            g_ptr_array_extend_and_steal(paths, inside);
    }
    add_by_build_id(paths, SYSTEM_DEBUG_FOLDER, identity->build_id);
    return paths;
}

struct binary *binary_find(const struct binary_identity *identity, char *const *folders, char **other_build)
{
    elf_version(EV_CURRENT);
    g_autoptr(GPtrArray) paths = candidates(identity, folders);
    struct binary *best = NULL;
    *other_build = NULL;
    for (unsigned i = 0; i < paths->len && !(best && best->info); i++) {
        g_autofree char *build_id = NULL;
        struct binary *found = try_file(paths->pdata[i], identity, folders, &build_id);
        if (i == 0 && !found)
            *other_build = g_steal_pointer(&build_id);
        if (found && (!best || found->info || found->has_symtab > best->has_symtab)) {
            struct binary *worse = best;
            best = found;
            found = worse;
        }
        if (found)
            binary_free(found);
    }
    return best;
}

void binary_free(struct binary *binary)
{
    if (binary->symbols)
        g_hash_table_unref(binary->symbols);
    if (binary->info)
        debuginfo_free(binary->info);
    g_clear_pointer(&binary->code, code_free);
    dwfl_end(binary->dwfl);
    g_free(binary->search_path);
    g_free(binary);
}

struct binary *binary_open(const char *path)
{
    struct stat status;
    elf_version(EV_CURRENT);
    g_auto(file_fd) fd = file_open(path, O_RDONLY, &status, NULL);
    struct binary *binary = g_new0(struct binary, 1);
    if (fd < 0 || !load(binary, path, &fd, (char *[]){NULL}))
        g_clear_pointer(&binary, binary_free);
    return binary;
}

void binary_each_function(const struct binary *binary, binary_visitor *visit, void *context)
{
    for (int i = 0, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr value;
        const char *name = dwfl_module_getsym_info(binary->module, i, &symbol, &value, NULL, NULL, NULL);
        if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_value)
            visit(symbol.st_value, name, GELF_ST_BIND(symbol.st_info) != STB_LOCAL, context);
    }
}

static void add_symbol(uint64_t address, const char *symbol, G_GNUC_UNUSED bool is_global, void *symbols)
{
    g_hash_table_insert(symbols, GSIZE_TO_POINTER(address), (char *)symbol);
}

const char *binary_symbol(struct binary *binary, uint64_t address)
{
    if (!binary->symbols)
        binary_each_function(binary, add_symbol, binary->symbols = g_hash_table_new(NULL, NULL));
    return g_hash_table_lookup(binary->symbols, GSIZE_TO_POINTER(address));
}

const char *binary_variable(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    for (int i = dwfl_module_getsymtab(binary->module); i-- > 0;) {
        GElf_Sym symbol;
        GElf_Addr value;
        const char *name = dwfl_module_getsym_info(binary->module, i, &symbol, &value, NULL, NULL, NULL);
        if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
            (*offset = address - symbol.st_value) < symbol.st_size)
            return name;
    }
    return NULL;
}

struct debuginfo *binary_debuginfo(const struct binary *binary)
{
    return binary->info;
}

const struct code *binary_code(struct binary *binary)
{
    if (!binary->code)
        binary->code = code_new(binary->module);
    return binary->code;
}

bool binary_is_stripped(const struct binary *binary)
{
    return !binary->has_symtab;
}

bool binary_has_zstd_sections(const struct binary *binary)
{
    return binary->has_zstd;
}
