#include "preload/code/dormant.h"

#include <sys/prctl.h>

#include "preload/arch/x86_64_code.h"
#include "preload/base/files.h"
#include "preload/code/linkage.h"
#include "preload/code/objects.h"

#define NOTE_NAME "__cygprof_dormant__"

/* The search of one segment. */
struct search {
    const struct object *object;
    const uint8_t *end;
    int error;
    uint8_t *opcode; /* of the dormant hook that was found last; NULL once there are no more */
};

static int refusal;

static void find_from(struct search *search, const uint8_t *code)
{
    for (; (code = arch_find_dormant(code, search->end)); code++) {
        uintptr_t target = arch_relative(code + 1);
        if (objects_has_code(search->object, target, ARCH_STUB_BYTES) &&
            arch_is_hook_stub((const uint8_t *)target))
            break;
    }
    search->opcode = (uint8_t *)code;
}

static void find_next(struct search *search)
{
    find_from(search, search->opcode + ARCH_SHORT_BRANCH_BYTES);
}

/* The segment stays executable throughout, in case a thread is running it. */
static bool wake_in_place(struct search *search, bool is_writable)
{
    uintptr_t start = (uintptr_t)search->opcode & ~(uintptr_t)(ARCH_PAGE_BYTES - 1);
    size_t bytes = (uintptr_t)search->end - start;
    if (!is_writable && SYS(mprotect, start, bytes, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    for (; search->opcode; find_next(search))
        __atomic_store_n(search->opcode, ARCH_CALL_OPCODE, __ATOMIC_RELAXED);
    if (!is_writable)
        SYS(mprotect, start, bytes, PROT_READ | PROT_EXEC);
    return true;
}

/* Where no memory may be both writable and executable, the kernel still writes as it does for a debugger.
 * Each write takes many hooks, with the bytes between them. */
static void wake_through_kernel(void *context)
{
    struct search *search = context;
    uint8_t copy[ARCH_PAGE_BYTES / 2];
    long fd = SYS(openat, AT_FDCWD, "/proc/thread-self/mem", O_WRONLY | O_CLOEXEC);
    long result = fd;
    while (result >= 0 && search->opcode) {
        const uint8_t *first = search->opcode;
        size_t bytes = 0;
        for (; search->opcode && search->opcode < first + sizeof copy; find_next(search)) {
            for (; first + bytes < search->opcode; bytes++)
                copy[bytes] = first[bytes];
            copy[bytes++] = ARCH_CALL_OPCODE;
        }
        result = SYS(pwrite64, fd, copy, bytes, first);
        result = result >= 0 && (size_t)result < bytes ? -EIO : result;
        search->opcode = result < 0 ? (uint8_t *)first : search->opcode;
    }
    if (fd >= 0)
        SYS(close, fd);
    search->error = result < 0 ? (int)-result : 0;
}

static void wake_module(const struct object *object, bool is_at_start)
{
    for (const Elf64_Phdr *segment = NULL; (segment = image_segment(object->segments, PT_LOAD, segment));) {
        if (!(segment->p_flags & PF_X) || !(segment->p_flags & PF_R))
            continue;
        const uint8_t *start = (const uint8_t *)(object->segments.bias + segment->p_vaddr);
        struct search search = {.object = object, .end = start + segment->p_filesz};
        find_from(&search, start + 1);
        /* A filter from before the program began may kill for writable code, so under one that is the second
         * choice. */
        bool is_filtered = search.opcode && SYS(prctl, PR_GET_SECCOMP) > 0;
        if (!search.opcode || (!is_filtered && wake_in_place(&search, segment->p_flags & PF_W)))
            continue;
        if (is_at_start)
            wake_through_kernel(&search);
        else
            files_do(wake_through_kernel, &search);
        if (search.error &&
            !(is_filtered && search.opcode && wake_in_place(&search, segment->p_flags & PF_W)))
            refusal = search.error;
    }
}

bool dormant_are_in(const struct object *object)
{
    return image_each_note(object->segments, NOTE_NAME, NULL, NULL);
}

bool dormant_wake_page(const struct object *object, uintptr_t page)
{
    struct span segment = objects_segment_at(object, page + ARCH_PAGE_BYTES - 1, PF_R | PF_X, PF_W);
    segment = segment.high ? segment : objects_segment_at(object, page, PF_R | PF_X, PF_W);
    struct search search = {
        .object = object,
        .end = (const uint8_t *)least(page + ARCH_PAGE_BYTES + sizeof(int32_t), segment.high)};
    find_from(&search, (const uint8_t *)greatest(page, segment.low + 1));
    return !search.opcode || wake_in_place(&search, false);
}

static void claim_by_note(uint32_t type, struct image_bytes content, void *is_claimed)
{
    (void)type;
    bool *is_awake = (bool *)(content.start + *(const int32_t *)content.start);
    if (!*is_awake && !__atomic_exchange_n(is_awake, true, __ATOMIC_RELAXED))
        *(bool *)is_claimed = true;
}

struct pass {
    uint64_t loads; /* the loader's count of all that it has ever loaded */
    struct object claimed;
};

/* That count, when no module was left to wake. */
static uint64_t loads_seen;

static int claim_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct pass *pass = context;
    pass->loads = module->dlpi_adds;
    if (pass->loads == __atomic_load_n(&loads_seen, __ATOMIC_RELAXED))
        return 1;
    struct image_segments segments = {module->dlpi_phdr, module->dlpi_phnum, module->dlpi_addr};
    bool is_claimed = false;
    image_each_note(segments, NOTE_NAME, claim_by_note, &is_claimed);
    if (is_claimed)
        pass->claimed.segments = segments;
    return is_claimed;
}

/* libc's own. A sanitizer's stands in front of it, and is not ready at the start. */
static __typeof__(dl_iterate_phdr) *iterate;

/* All of them, since one's constructor may call another's functions. The work is done outside the loader's
 * lock, which a child that is forked meanwhile would find taken. */
static void wake_all(bool is_at_start)
{
    while (iterate) {
        struct pass pass = {0};
        iterate(claim_module, &pass);
        if (!pass.claimed.segments.first) {
            __atomic_store_n(&loads_seen, pass.loads, __ATOMIC_RELAXED);
            return;
        }
        wake_module(&pass.claimed, is_at_start);
    }
}

void dormant_wake_at_start(void)
{
    const struct link_map *libc = _r_debug.r_map;
    while (libc && !linkage_find(libc, "gnu_get_libc_version"))
        libc = libc->l_next;
    iterate = (__typeof__(iterate))linkage_find(libc, "dl_iterate_phdr");
    wake_all(true);
}

int dormant_wake(void)
{
    static bool is_told;
    wake_all(false);
    return refusal && !__atomic_exchange_n(&is_told, true, __ATOMIC_RELAXED) ? refusal : 0;
}
