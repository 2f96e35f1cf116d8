/* Zones, tags, spans, frames, counters and control for cygprof, from C99 and C++11 on, with gcc or clang.
 *
 *   CYGPROF_ZONE("parse");                   from here to the end of the scope
 *   CYGPROF_ZONE_IN("debug.gl", "draw");     in a category, which CYGPROF_CATEGORIES switches
 *   CYGPROF_SCOPE();                         named after its function and line
 *   CYGPROF_FRAME("render");                 one frame ends and the next begins
 *   CYGPROF_COUNTER("queue depth", n);
 *
 *   CYGPROF_TAG("query", text);              on the innermost open call, zone or span; the text is copied
 *   CYGPROF_TAG_INT("id", id);
 *
 *   cygprof_span request = CYGPROF_SPAN_BEGIN("request");   a small value: copy it, store it, queue it
 *   CYGPROF_IN_SPAN(request);                in any thread: calls belong to the span, to the end of the scope
 *   CYGPROF_SPAN_END(request);               in any thread
 *
 *   cygprof_parent job = cygprof_current();  in the thread that hands work over
 *   CYGPROF_ADOPT(job);                      in the worker: the parent of its calls, to the end of the scope
 *
 *   cygprof_start(); cygprof_stop(); cygprof_clear();
 *   cygprof_snapshot("path");                0, or -1 if none was written
 *
 * Keep co_await out of these scopes. Names and categories are string literals. There is nothing to link, and
 * without libcygprof.so all of this does nothing. With -DCYGPROF_DISABLE, or for another platform than x86-64
 * Linux, it compiles to nothing, and no argument is evaluated.
 *
 * Names that end in an underscore are not for programs to use. */
#ifndef CYGPROF_H
#define CYGPROF_H

#if !defined CYGPROF_DISABLE && !(defined __linux__ && defined __x86_64__)
#define CYGPROF_DISABLE
#endif

#ifdef CYGPROF_DISABLE

/* Not sizeof: clang warns of a static function or variable that is named nowhere else. */
#define CYGPROF_NOTHING_(value) __extension__({ 0 ? (void)(value) : (void)0; })

/* A zone is a declaration here too, so that others may follow it. */
#ifdef __cplusplus
#define CYGPROF_ZONE_IN(category, name) static_assert(sizeof("" category name) > 0, "")
#else
#define CYGPROF_ZONE_IN(category, name) __extension__ _Static_assert(sizeof("" category name) > 0, "")
#endif
#define CYGPROF_ZONE(name) CYGPROF_ZONE_IN("", name)
#define CYGPROF_SCOPE() CYGPROF_ZONE("")
#define CYGPROF_FRAME(name) CYGPROF_NOTHING_("" name)
#define CYGPROF_COUNTER(name, value) CYGPROF_NOTHING_(+(value))
#define CYGPROF_ADOPT(parent) CYGPROF_NOTHING_(!(parent))
#define CYGPROF_TAG(name, text) CYGPROF_NOTHING_(((void)("" name), (text)))
#define CYGPROF_TAG_INT(name, value) CYGPROF_NOTHING_(((void)("" name), (value)))
#define CYGPROF_SPAN_BEGIN(name) (sizeof("" name) / ~0UL)
#define CYGPROF_IN_SPAN(span) CYGPROF_NOTHING_(!(span))
#define CYGPROF_SPAN_END(span) CYGPROF_NOTHING_(!(span))

/* Macros, since even a type's name would be in the debugging information. */
#define cygprof_parent __typeof__(void *)
#define cygprof_span __typeof__(0UL)
#ifdef __cplusplus
#define cygprof_current() static_cast<void *>(nullptr)
#else
#define cygprof_current() ((void *)0)
#endif
#define cygprof_start() CYGPROF_NOTHING_(0)
#define cygprof_stop() CYGPROF_NOTHING_(0)
#define cygprof_clear() CYGPROF_NOTHING_(0)
#define cygprof_snapshot(path)                                                                               \
    __extension__({                                                                                          \
        CYGPROF_NOTHING_(path);                                                                              \
        -1;                                                                                                  \
    })

#else

#ifdef __cplusplus
#define CYGPROF_NULL_ nullptr
#define CYGPROF_CAST_(type, value) static_cast<type>(value)
extern "C" {
#else
#define CYGPROF_NULL_ ((void *)0)
#define CYGPROF_CAST_(type, value) ((type)(value))
#endif

typedef void *cygprof_parent;
typedef unsigned long cygprof_span; /* 0 is none */

/* Compiled programs hold what follows. The table may grow at its end, and a site only for a new kind. */

#define CYGPROF_MAGIC_ "cygprof"
#define CYGPROF_KIND_LINK_ 0 /* only says that the module needs the library */
#define CYGPROF_KIND_ZONE_ 1
#define CYGPROF_KIND_FRAME_ 2
#define CYGPROF_KIND_COUNTER_ 3
#define CYGPROF_KIND_GPU_ZONE_ 4
#define CYGPROF_KIND_SPAN_ 6
#define CYGPROF_KIND_TAG_ 7
#define CYGPROF_SWITCHES_ 4096

/* A place in the source. For a zone, its address stands for a function's. */
struct cygprof_site_ {
    char magic[8];
    const char *category;
    const char *name; /* empty if it goes by its function and line */
    const char *function;
    const char *file;
    unsigned line;
    unsigned kind;
};

struct cygprof_library_ {
    unsigned long bytes; /* of this table: an older library has a shorter one */
    void (*enter)(const void *zone, void *call_site);
    void (*leave)(const void *zone, void *call_site);
    cygprof_parent (*current)(void);
    void (*start)(void);
    void (*stop)(void);
    void (*clear)(void);
    int (*snapshot)(const char *path);
    void (*frame)(const struct cygprof_site_ *site);
    void (*counter)(const struct cygprof_site_ *site, double value);
    const struct cygprof_gpu_ *gpu; /* see cygprof_gpu.h */
    void (*tag)(const struct cygprof_site_ *site, const char *text);
    void (*tag_int)(const struct cygprof_site_ *site, long value);
    cygprof_span (*begin_span)(const struct cygprof_site_ *site);
    const void *(*enter_span)(cygprof_span span); /* gives a zone to enter, or null */
    void (*leave_span)(cygprof_span span);
    void (*end_span)(cygprof_span span);
};

/* Each executable and shared library has one, which the library fills in before any constructor runs. The
 * switches are a page of their own, so that a page of the dump can stand in for them. */
struct __attribute__((aligned(CYGPROF_SWITCHES_))) cygprof_module_ {
    volatile unsigned char switches[CYGPROF_SWITCHES_];
    const struct cygprof_library_ *library;
};

/* A category's switch, from a few of its `length` letters, so that the compiler can work it out. Categories
 * may share one: the library has the last word on a zone whose switch is on. */
#define CYGPROF_LETTER_(text, length, eighths, factor)                                                       \
    (CYGPROF_CAST_(unsigned, (text)[(length) * (eighths) / 8] & 0xff) * (factor))
#define CYGPROF_SWITCH_(text, length)                                                                        \
    (((length)*419U + CYGPROF_LETTER_(text, length, 0, 1U) + CYGPROF_LETTER_(text, length, 1, 37U) +         \
      CYGPROF_LETTER_(text, length, 2, 1369U) + CYGPROF_LETTER_(text, length, 3, 1501U) +                    \
      CYGPROF_LETTER_(text, length, 4, 2289U) + CYGPROF_LETTER_(text, length, 5, 2773U) +                    \
      CYGPROF_LETTER_(text, length, 6, 201U) + CYGPROF_LETTER_(text, length, 7, 3341U) +                     \
      CYGPROF_LETTER_(text, (length) - ((length) > 0), 8, 737U)) %                                           \
     CYGPROF_SWITCHES_)

#ifndef CYGPROF_LAYOUT_ONLY_

extern __attribute__((weak, visibility("hidden"))) struct cygprof_module_ cygprof_module_;
/* NOLINTNEXTLINE(misc-definitions-in-headers): it is weak, so the linker keeps one. */
__attribute__((used)) struct cygprof_module_ cygprof_module_;

#define CYGPROF_QUOTE_AS_IS_(text) #text
#define CYGPROF_QUOTE_(text) CYGPROF_QUOTE_AS_IS_(text)
#define CYGPROF_JOIN_AS_IS_(a, b) a##b
#define CYGPROF_JOIN_(a, b) CYGPROF_JOIN_AS_IS_(a, b)

/* An ELF note tells the library and `cygprof list` of each site before it runs: the distance to the module's
 * record, the line, and three strings. Unlike a variable in a section of its own, a note works in inline
 * functions and templates, needs no relocation, and survives strip. */
/* clang-format off */
#define CYGPROF_NOTE_(kind, category, name) \
    __asm__(".pushsection .note.cygprof, \"a\", @note; .balign 4;" \
            ".long 8, 992f - 991f, " CYGPROF_QUOTE_(kind) "; .asciz \"" CYGPROF_MAGIC_ "\";" \
            "991: .long cygprof_module_ - ., " CYGPROF_QUOTE_(__LINE__) ";" \
            ".ascii " CYGPROF_QUOTE_(category) "; .byte 0; .ascii " CYGPROF_QUOTE_(name) "; .byte 0;" \
            ".asciz " CYGPROF_QUOTE_(__FILE__) "; 992: .balign 4; .popsection")
/* clang-format on */

#define CYGPROF_SITE_(kind, category, name)                                                                  \
    __extension__({                                                                                          \
        static const struct cygprof_site_ cygprof_here_ = {CYGPROF_MAGIC_, "" category, "" name, __func__,   \
                                                           __FILE__,       __LINE__,    kind};               \
        CYGPROF_NOTE_(kind, category, name);                                                                 \
        &cygprof_here_;                                                                                      \
    })

#define CYGPROF_IS_ON_(category) cygprof_module_.switches[CYGPROF_SWITCH_(category, sizeof(category) - 1)]

/* Never compiled on their own, so they are in no profile, and their return address is their user's. */
#define CYGPROF_HELPER_                                                                                      \
    extern __inline __attribute__((gnu_inline, always_inline, no_instrument_function, artificial))

CYGPROF_HELPER_ const struct cygprof_library_ *cygprof_find_library_(void)
{
    CYGPROF_NOTE_(CYGPROF_KIND_LINK_, "", "");
    return cygprof_module_.library;
}

CYGPROF_HELPER_ const void *cygprof_enter_(const void *zone)
{
    cygprof_module_.library->enter(zone, __builtin_return_address(0));
    return zone;
}

CYGPROF_HELPER_ void cygprof_leave_(const void *const *zone)
{
    if (*zone)
        cygprof_module_.library->leave(*zone, __builtin_return_address(0));
    /* As a tail call, that would come after the exit hook of the function around the zone. */
    __asm__ __volatile__("");
}

CYGPROF_HELPER_ const void *cygprof_adopt_(cygprof_parent parent)
{
    return parent && cygprof_find_library_() ? cygprof_enter_(parent) : CYGPROF_NULL_;
}

CYGPROF_HELPER_ void cygprof_frame_(const struct cygprof_site_ *site)
{
    if (cygprof_module_.library)
        cygprof_module_.library->frame(site);
}

CYGPROF_HELPER_ void cygprof_counter_(const struct cygprof_site_ *site, double value)
{
    if (cygprof_module_.library)
        cygprof_module_.library->counter(site, value);
}

CYGPROF_HELPER_ int cygprof_has_spans_(void)
{
    return cygprof_find_library_() &&
           cygprof_module_.library->bytes > __builtin_offsetof(struct cygprof_library_, end_span);
}

CYGPROF_HELPER_ void cygprof_tag_(const struct cygprof_site_ *site, const char *text)
{
    if (cygprof_has_spans_())
        cygprof_module_.library->tag(site, text);
}

CYGPROF_HELPER_ void cygprof_tag_int_(const struct cygprof_site_ *site, long value)
{
    if (cygprof_has_spans_())
        cygprof_module_.library->tag_int(site, value);
}

CYGPROF_HELPER_ cygprof_span cygprof_begin_span_(const struct cygprof_site_ *site)
{
    return cygprof_has_spans_() ? cygprof_module_.library->begin_span(site) : 0;
}

CYGPROF_HELPER_ void cygprof_end_span_(cygprof_span span)
{
    if (span && cygprof_has_spans_())
        cygprof_module_.library->end_span(span);
}

struct cygprof_in_span_ {
    const void *zone;
    cygprof_span span;
};

CYGPROF_HELPER_ struct cygprof_in_span_ cygprof_enter_span_(cygprof_span span)
{
    struct cygprof_in_span_ scope;
    scope.span = span;
    scope.zone = span && cygprof_has_spans_() ? cygprof_module_.library->enter_span(span) : CYGPROF_NULL_;
    if (scope.zone)
        cygprof_enter_(scope.zone);
    return scope;
}

CYGPROF_HELPER_ void cygprof_leave_span_(const struct cygprof_in_span_ *scope)
{
    cygprof_leave_(&scope->zone);
    if (scope->zone)
        cygprof_module_.library->leave_span(scope->span);
    __asm__ __volatile__("");
}

/* In C, gcc lets a goto or a case label jump past a declaration, whose cleanup then gets garbage. It refuses
 * only if the type has a variable length, as this one has by its comma. */
#if defined __cplusplus || defined __clang__
#define CYGPROF_BAR_JUMPS_
#else
/* clang-format off */
#define CYGPROF_BAR_JUMPS_ \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wvla\"") \
    typedef char (*CYGPROF_JOIN_(cygprof_zone_needs_braces_, __COUNTER__))[((void)0, 1)] __attribute__((unused)); \
    _Pragma("GCC diagnostic pop")
/* clang-format on */
#endif

#define CYGPROF_UNTIL_SCOPE_ENDS_                                                                            \
    CYGPROF_BAR_JUMPS_                                                                                       \
    const void *const CYGPROF_JOIN_(cygprof_zone_, __COUNTER__)                                              \
        __attribute__((cleanup(cygprof_leave_), unused))

#define CYGPROF_ZONE_IN(category, name)                                                                      \
    CYGPROF_UNTIL_SCOPE_ENDS_ = CYGPROF_IS_ON_(category)                                                     \
                                    ? cygprof_enter_(CYGPROF_SITE_(CYGPROF_KIND_ZONE_, category, name))      \
                                    : CYGPROF_NULL_
#define CYGPROF_ZONE(name) CYGPROF_ZONE_IN("default", name)
#define CYGPROF_SCOPE() CYGPROF_ZONE("")
#define CYGPROF_ADOPT(parent) CYGPROF_UNTIL_SCOPE_ENDS_ = cygprof_adopt_(parent)
#define CYGPROF_FRAME(name) cygprof_frame_(CYGPROF_SITE_(CYGPROF_KIND_FRAME_, "", name))
#define CYGPROF_COUNTER(name, value)                                                                         \
    cygprof_counter_(CYGPROF_SITE_(CYGPROF_KIND_COUNTER_, "", name), CYGPROF_CAST_(double, value))

#define CYGPROF_TAG(name, text) cygprof_tag_(CYGPROF_SITE_(CYGPROF_KIND_TAG_, "", name), text)
#define CYGPROF_TAG_INT(name, value)                                                                         \
    cygprof_tag_int_(CYGPROF_SITE_(CYGPROF_KIND_TAG_, "", name), CYGPROF_CAST_(long, value))
#define CYGPROF_SPAN_BEGIN(name) cygprof_begin_span_(CYGPROF_SITE_(CYGPROF_KIND_SPAN_, "", name))
#define CYGPROF_SPAN_END(span) cygprof_end_span_(span)
#define CYGPROF_IN_SPAN(span)                                                                                \
    CYGPROF_BAR_JUMPS_ const struct cygprof_in_span_ CYGPROF_JOIN_(cygprof_zone_, __COUNTER__)               \
        __attribute__((cleanup(cygprof_leave_span_), unused)) = cygprof_enter_span_(span)

/* Stands for the innermost open function or zone of this thread, and stays valid for ever. NULL if there is
 * none. */
CYGPROF_HELPER_ cygprof_parent cygprof_current(void)
{
    return cygprof_find_library_() ? cygprof_module_.library->current() : CYGPROF_NULL_;
}

CYGPROF_HELPER_ void cygprof_start(void)
{
    if (cygprof_find_library_())
        cygprof_module_.library->start();
}

CYGPROF_HELPER_ void cygprof_stop(void)
{
    if (cygprof_find_library_())
        cygprof_module_.library->stop();
}

CYGPROF_HELPER_ void cygprof_clear(void)
{
    if (cygprof_find_library_())
        cygprof_module_.library->clear();
}

CYGPROF_HELPER_ int cygprof_snapshot(const char *path)
{
    return cygprof_find_library_() ? cygprof_module_.library->snapshot(path) : -1;
}

#endif

#ifdef __cplusplus
}
#endif

#endif
#endif
