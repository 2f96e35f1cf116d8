#include "symbolizer/cli/diagnose.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "symbolizer/base/files.h"
#include "symbolizer/symbols/sites.h"

#define REBUILD                                                                                              \
    "through cygprof cc, links included, or with -finstrument-functions (old object files count: make "      \
    "clean)"

struct traits {
    bool is_elf, is_foreign, is_program, has_interpreter, calls_hooks, defines_hooks, has_zones;
};

static void inspect_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, struct traits *traits)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (name && (g_str_has_prefix(name, "__cyg_profile_func_enter") ||
                     g_str_has_prefix(name, "__cygprof_frame_enter")))
            *(symbol.st_shndx == SHN_UNDEF ? &traits->calls_hooks : &traits->defines_hooks) = true;
    }
}

/* Linkers drop the stubs' weak references from a program, and strip drops their names. */
static bool is_note_of_stubs(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    return elf_getshdrstrndx(elf, &names) == 0 &&
           g_strcmp0(elf_strptr(elf, names, header->sh_name), ".note.__cygprof__") == 0;
}

static bool has_pie_flag(Elf_Scn *dynamic)
{
    Elf_Data *data = elf_getdata(dynamic, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_FLAGS_1)
            return entry.d_un.d_val & DF_1_PIE;
    return false;
}

static struct traits inspect(file_fd fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr file;
    struct traits traits = {.is_elf = gelf_getehdr(elf, &file) != NULL};
    if (traits.is_elf) {
        traits.is_foreign = file.e_machine != EM_X86_64 || gelf_getclass(elf) != ELFCLASS64;
        traits.is_program = file.e_type == ET_EXEC;
        traits.has_zones = sites_add(NULL, elf, NULL);
        GElf_Phdr segment;
        for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
            traits.has_interpreter |= segment.p_type == PT_INTERP;
        GElf_Shdr header;
        for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
            if (!gelf_getshdr(section, &header))
                continue;
            if (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB)
                inspect_symbols(elf, section, &header, &traits);
            traits.is_program |= header.sh_type == SHT_DYNAMIC && has_pie_flag(section);
            traits.calls_hooks |= is_note_of_stubs(elf, &header);
        }
    }
    elf_end(elf);
    return traits;
}

bool diagnose_is_static(const char *path)
{
    struct stat status;
    g_auto(file_fd) fd = file_open(path, O_RDONLY, &status, NULL);
    struct traits traits = fd < 0 ? (struct traits){0} : inspect(fd);
    return traits.is_program && !traits.has_interpreter;
}

static bool gains_privilege(file_fd fd, const struct stat *status)
{
    return ((status->st_mode & S_ISUID) && status->st_uid != getuid()) ||
           ((status->st_mode & S_ISGID) && status->st_gid != getgid()) ||
           (getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0);
}

static const char *cause_in_file(const char *program, bool is_patched)
{
    g_autofree char *path = g_find_program_in_path(program);
    struct stat status;
    g_auto(file_fd) fd = path ? file_open(path, O_RDONLY, &status, NULL) : -1;
    if (fd < 0)
        return "Its file cannot be read to tell why. Build it " REBUILD ".";
    struct traits traits = inspect(fd);
    if (!traits.is_elf && is_patched)
        return NULL;
    if (!traits.is_elf)
        return "It is a script, and no program that it started reached a hook. Build those " REBUILD
               ", and see that the script keeps LD_PRELOAD.";
    if (traits.is_foreign)
        return "It is not a 64-bit x86 program, so the library cannot be loaded into it.";
    if (!traits.has_interpreter)
        return "It is statically linked, so nothing can be preloaded into it. Link it without -static.";
    if (gains_privilege(fd, &status))
        return "It is set-uid, set-gid or has capabilities, so the loader ignores LD_PRELOAD. Profile a "
               "plain copy.";
    if (traits.defines_hooks)
        return "It defines __cyg_profile_func_enter itself, so cygprof's hooks are not called. Link it "
               "without its own.";
    return traits.calls_hooks || traits.has_zones || is_patched
               ? NULL
               : "It has no hooks and no zones, and nothing that it loaded or started "
                 "reached a hook. To time it as it is, run: cygprof run --patch '*' -- PROGRAM. Or "
                 "rebuild " REBUILD ".";
}

char *diagnose_no_dump(const char *program, const char *folder, const char *patched)
{
    const char *cause = cause_in_file(program, patched && *patched);
    if (cause)
        return g_strdup_printf("%s left no dump. %s", program, cause);
    if (access(folder, W_OK | X_OK) != 0)
        return g_strdup_printf(
            "%s left no dump: the folder %s is missing or not writable. Choose another with "
            "--output.",
            program, folder);
    if (patched && *patched)
        return g_strdup_printf(
            "%s left no dump: no function that --patch names was patched and then called. See the names "
            "with: cygprof list --patch '*' PROGRAM. A library's functions are written GLOB@LIBRARY, as in "
            "'fsync@libc*'.",
            program);
    return g_strdup_printf(
        "%s left no dump in %s, though it has the hooks, or zones. Either it reached no instrumented "
        "function and no zone, or the library said above why it could not write.",
        program, folder);
}
