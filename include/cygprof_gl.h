/* GPU zones for OpenGL 3.3, or 3.0 with ARB_timer_query. It includes cygprof.h.
 *
 *   cygprof_gl_context(context, eglGetProcAddress, CYGPROF_GL_STATISTICS);   whenever one is made current
 *   CYGPROF_GL_ZONE("shadows");             the GPU's time for what is issued up to the end of the scope
 *   CYGPROF_GL_ZONE_IN("debug.gl", "wire"); in a category
 *   cygprof_gl_finish();                    before the context is destroyed: waits for the last results
 *
 * `context` is any pointer that tells it from the others. The second argument is the function that finds GL's
 * own, such as glXGetProcAddress, glfwGetProcAddress or SDL_GL_GetProcAddress, so this needs no GL header,
 * loader or library. The last is CYGPROF_GL_STATISTICS, or 0 in a program that begins pipeline statistics
 * queries of its own inside zones: GL allows only one at a time.
 *
 * Keep zones out of glBegin and display lists, where their calls can raise GL errors.
 * GL is not called until a zone is recorded. With -DCYGPROF_DISABLE all of this compiles to nothing. */
#ifndef CYGPROF_GL_H
#define CYGPROF_GL_H

#include "cygprof_gpu.h"

#define CYGPROF_GL_STATISTICS 1U

#ifdef CYGPROF_DISABLE

#define cygprof_gl_context(context, find, flags) CYGPROF_NOTHING_(((void)(context), (void)(find), (flags)))
#define cygprof_gl_finish() CYGPROF_NOTHING_(0)
#define CYGPROF_GL_ZONE(name) CYGPROF_ZONE(name)
#define CYGPROF_GL_ZONE_IN(category, name) CYGPROF_ZONE_IN(category, name)

#else

#ifdef __cplusplus
#define CYGPROF_GL_RECAST_(type, value) reinterpret_cast<type>(value)
#else
#define CYGPROF_GL_RECAST_(type, value) ((type)(value))
#endif

/* Loaders differ in the types of their functions, though not in how they are called. */
#ifdef __clang__
#define CYGPROF_GL_HELPER_ static __inline__ __attribute__((no_instrument_function, no_sanitize("undefined")))
#else
#define CYGPROF_GL_HELPER_ static __inline__ __attribute__((no_instrument_function))
#endif

enum {
    CYGPROF_GL_LIST_INDEX_ = 0x0b33,
    CYGPROF_GL_RENDERER_ = 0x1f01,
    CYGPROF_GL_VERSION_ = 0x1f02,
    CYGPROF_GL_EXTENSIONS_ = 0x1f03,
    CYGPROF_GL_NUM_EXTENSIONS_ = 0x821d,
    CYGPROF_GL_VERTICES_SUBMITTED_ = 0x82ee,
    CYGPROF_GL_PRIMITIVES_SUBMITTED_ = 0x82ef,
    CYGPROF_GL_FRAGMENT_SHADER_INVOCATIONS_ = 0x82f4,
    CYGPROF_GL_QUERY_COUNTER_BITS_ = 0x8864,
    CYGPROF_GL_CURRENT_QUERY_ = 0x8865,
    CYGPROF_GL_QUERY_RESULT_ = 0x8866,
    CYGPROF_GL_QUERY_RESULT_AVAILABLE_ = 0x8867,
    CYGPROF_GL_TIMESTAMP_ = 0x8e28,
    CYGPROF_GL_QUERY_BUFFER_ = 0x9192,
    CYGPROF_GL_QUERY_BUFFER_BINDING_ = 0x9193
};

/* A zone's queries. Statistics cannot nest, so they run from each edge of a zone to the next: a zone has the
 * stretch before its beginning, which is its parent's work, and the stretch before its end. */
enum {
    CYGPROF_GL_BEGINNING_,
    CYGPROF_GL_END_,
    CYGPROF_GL_BEFORE_END_,
    CYGPROF_GL_BEFORE_BEGINNING_ = CYGPROF_GL_BEFORE_END_ + CYGPROF_GPU_COUNTS_,
    CYGPROF_GL_QUERIES_ = CYGPROF_GL_BEFORE_BEGINNING_ + CYGPROF_GPU_COUNTS_
};

typedef void (*cygprof_gl_function_)(void);
typedef cygprof_gl_function_ (*cygprof_gl_finder_)(const char *name);

/* Modules that were compiled with different versions of this header share it, so it may only grow at the end,
 * by fields that may be left zero. The same holds for a zone's queries. */
struct cygprof_gl_ {
    cygprof_gl_finder_ find;
    unsigned flags;
    unsigned is_examined, has_statistics, has_query_buffer, has_lists, must_flush, is_counting;
    __UINT64_TYPE__ clock_mask;            /* 0 if there are no timestamps */
    unsigned witness;                      /* a query that exists for as long as the context does */
    unsigned running[CYGPROF_GPU_COUNTS_]; /* the statistics of the stretch under way */

    const char *(*GetString)(unsigned name);
    const char *(*GetStringi)(unsigned name, unsigned index);
    void (*GetIntegerv)(unsigned name, int *value);
    void (*Flush)(void);
    void (*BindBuffer)(unsigned target, unsigned buffer);
    void (*GenQueries)(int count, unsigned *queries);
    unsigned char (*IsQuery)(unsigned query);
    void (*BeginQuery)(unsigned target, unsigned query);
    void (*EndQuery)(unsigned target);
    void (*QueryCounter)(unsigned query, unsigned target);
    void (*GetQueryiv)(unsigned target, unsigned name, int *value);
    void (*GetQueryObjectui64v)(unsigned query, unsigned name, __UINT64_TYPE__ *value);
};

CYGPROF_GL_HELPER_ unsigned cygprof_gl_target_(int count)
{
    return count == 0   ? CYGPROF_GL_VERTICES_SUBMITTED_
           : count == 1 ? CYGPROF_GL_PRIMITIVES_SUBMITTED_
                        : CYGPROF_GL_FRAGMENT_SHADER_INVOCATIONS_;
}

CYGPROF_GL_HELPER_ int cygprof_gl_about_(const struct cygprof_gl_ *gl, unsigned target, unsigned name)
{
    int value = 0;
    gl->GetQueryiv(target, name, &value);
    return value;
}

CYGPROF_GL_HELPER_ __UINT64_TYPE__ cygprof_gl_read_(const struct cygprof_gl_ *gl, unsigned query,
                                                    unsigned name)
{
    __UINT64_TYPE__ value = 0;
    gl->GetQueryObjectui64v(query, name, &value);
    return value;
}

/* `since` is the version that has it anyway, times ten. */
CYGPROF_GL_HELPER_ int cygprof_gl_has_(const struct cygprof_gl_ *gl, int version, int since, const char *name)
{
    int count = 0;
    if (version < since)
        gl->GetIntegerv(CYGPROF_GL_NUM_EXTENSIONS_, &count);
    while (count-- > 0) {
        const char *extension = gl->GetStringi(CYGPROF_GL_EXTENSIONS_, CYGPROF_CAST_(unsigned, count));
        if (extension && __builtin_strcmp(extension, name) == 0)
            return 1;
    }
    return version >= since;
}

/* A query would go into the display list, and be issued again at each call of that. */
CYGPROF_GL_HELPER_ int cygprof_gl_is_in_list_(const struct cygprof_gl_ *gl)
{
    int list = 0;
    if (gl->has_lists)
        gl->GetIntegerv(CYGPROF_GL_LIST_INDEX_, &list);
    return list != 0;
}

#define CYGPROF_GL_FIND_(name) (gl->name = CYGPROF_GL_RECAST_(__typeof__(gl->name), gl->find("gl" #name)))

/* Asks only what this context is sure to know, so that it raises no error. */
CYGPROF_GL_HELPER_ void cygprof_gl_examine_(struct cygprof_gl_ *gl)
{
    int version, bits, i;
    const char *text = gl->find && CYGPROF_GL_FIND_(GetString) && CYGPROF_GL_FIND_(GetStringi) &&
                               CYGPROF_GL_FIND_(GetIntegerv) && CYGPROF_GL_FIND_(Flush) &&
                               CYGPROF_GL_FIND_(BindBuffer) && CYGPROF_GL_FIND_(GenQueries) &&
                               CYGPROF_GL_FIND_(IsQuery) && CYGPROF_GL_FIND_(BeginQuery) &&
                               CYGPROF_GL_FIND_(EndQuery) && CYGPROF_GL_FIND_(QueryCounter) &&
                               CYGPROF_GL_FIND_(GetQueryiv) && CYGPROF_GL_FIND_(GetQueryObjectui64v)
                           ? gl->GetString(CYGPROF_GL_VERSION_)
                           : CYGPROF_NULL_;
    gl->is_examined = text != CYGPROF_NULL_;
    if (!text || text[0] < '3' || text[0] > '9' || text[1] != '.')
        return;
    version = (text[0] - '0') * 10 + text[2] - '0';
    gl->has_lists = cygprof_gl_has_(gl, version, __INT_MAX__, "GL_ARB_compatibility") != 0;
    gl->is_examined = !cygprof_gl_is_in_list_(gl);
    if (!gl->is_examined)
        return;
    bits = cygprof_gl_has_(gl, version, 33, "GL_ARB_timer_query")
               ? cygprof_gl_about_(gl, CYGPROF_GL_TIMESTAMP_, CYGPROF_GL_QUERY_COUNTER_BITS_)
               : 0;
    if (bits <= 0)
        return;
    gl->clock_mask = __UINT64_MAX__ >> (bits < 64 ? 64 - bits : 0);
    gl->has_query_buffer = cygprof_gl_has_(gl, version, 44, "GL_ARB_query_buffer_object") ||
                           cygprof_gl_has_(gl, version, 44, "GL_AMD_query_buffer_object");
    gl->has_statistics = cygprof_gl_has_(gl, version, 46, "GL_ARB_pipeline_statistics_query") != 0;
    for (i = 0; i < CYGPROF_GPU_COUNTS_ && gl->has_statistics; i++)
        gl->has_statistics = cygprof_gl_about_(gl, cygprof_gl_target_(i), CYGPROF_GL_QUERY_COUNTER_BITS_) > 0;
    /* llvmpipe draws a whole batch tile by tile, so two timestamps in one batch say nothing. */
    text = gl->GetString(CYGPROF_GL_RENDERER_);
    gl->must_flush = text && __builtin_strncmp(text, "llvmpipe", sizeof "llvmpipe" - 1) == 0;
    gl->GenQueries(CYGPROF_GPU_COUNTS_, gl->running);
    gl->GenQueries(1, &gl->witness);
    gl->QueryCounter(gl->witness, CYGPROF_GL_TIMESTAMP_);
}

/* Returns 0 if that would have to wait, and is not to. */
CYGPROF_GL_HELPER_ int cygprof_gl_take_(const struct cygprof_gl_ *gl, struct cygprof_gpu_zone_ *zone,
                                        int waits)
{
    const unsigned result = CYGPROF_GL_QUERY_RESULT_;
    const unsigned *queries = zone->own;
    int i = !zone->is_counted ? CYGPROF_GL_BEFORE_END_
            : zone->parent    ? CYGPROF_GL_QUERIES_
                              : CYGPROF_GL_BEFORE_BEGINNING_;
    while (!waits && i-- > 0)
        if (!cygprof_gl_read_(gl, queries[i], CYGPROF_GL_QUERY_RESULT_AVAILABLE_))
            return 0;
    zone->ns = (cygprof_gl_read_(gl, queries[CYGPROF_GL_END_], result) -
                cygprof_gl_read_(gl, queries[CYGPROF_GL_BEGINNING_], result)) &
               gl->clock_mask;
    for (i = 0; zone->is_counted && i < CYGPROF_GPU_COUNTS_; i++) {
        zone->counts[i] += cygprof_gl_read_(gl, queries[CYGPROF_GL_BEFORE_END_ + i], result);
        if (zone->parent)
            zone->parent->counts[i] +=
                zone->counts[i] + cygprof_gl_read_(gl, queries[CYGPROF_GL_BEFORE_BEGINNING_ + i], result);
    }
    return 1;
}

/* While the program has a query buffer bound, GL would write the results there. */
CYGPROF_GL_HELPER_ void cygprof_gl_collect_(const struct cygprof_gpu_ *gpu, const struct cygprof_gl_ *gl,
                                            int waits)
{
    struct cygprof_gpu_zone_ *zone = gpu->oldest(waits);
    int buffer = 0;
    if (zone && gl->has_query_buffer)
        gl->GetIntegerv(CYGPROF_GL_QUERY_BUFFER_BINDING_, &buffer);
    if (buffer)
        gl->BindBuffer(CYGPROF_GL_QUERY_BUFFER_, 0);
    for (; zone && cygprof_gl_take_(gl, zone, waits); zone = gpu->oldest(waits))
        gpu->report(zone);
    if (buffer)
        gl->BindBuffer(CYGPROF_GL_QUERY_BUFFER_, CYGPROF_CAST_(unsigned, buffer));
}

/* Ends the stretch under way, whose queries change places with those at `ended`. */
CYGPROF_GL_HELPER_ void cygprof_gl_next_stretch_(struct cygprof_gl_ *gl, unsigned *ended, unsigned goes_on)
{
    int i;
    for (i = 0; i < CYGPROF_GPU_COUNTS_; i++) {
        if (gl->is_counting) {
            unsigned spare = ended[i];
            gl->EndQuery(cygprof_gl_target_(i));
            ended[i] = gl->running[i];
            gl->running[i] = spare;
        }
        if (goes_on)
            gl->BeginQuery(cygprof_gl_target_(i), gl->running[i]);
    }
    gl->is_counting = goes_on;
}

CYGPROF_GL_HELPER_ unsigned cygprof_gl_may_count_(const struct cygprof_gl_ *gl)
{
    unsigned may = gl->has_statistics && (gl->flags & CYGPROF_GL_STATISTICS);
    int i;
    for (i = 0; may && !gl->is_counting && i < CYGPROF_GPU_COUNTS_; i++)
        may = !cygprof_gl_about_(gl, cygprof_gl_target_(i), CYGPROF_GL_CURRENT_QUERY_);
    return may;
}

CYGPROF_GL_HELPER_ void cygprof_gl_stamp_(const struct cygprof_gl_ *gl, unsigned query)
{
    gl->QueryCounter(query, CYGPROF_GL_TIMESTAMP_);
    if (gl->must_flush)
        gl->Flush();
}

CYGPROF_GL_HELPER_ struct cygprof_gpu_zone_ *cygprof_gl_begin_(const struct cygprof_site_ *site)
{
    const struct cygprof_gpu_ *gpu = cygprof_find_gpu_();
    void *context = CYGPROF_NULL_;
    struct cygprof_gpu_zone_ *zone = gpu ? gpu->begin(site, &context) : CYGPROF_NULL_;
    struct cygprof_gl_ *gl = CYGPROF_CAST_(struct cygprof_gl_ *, context);
    if (gl && !gl->is_examined)
        cygprof_gl_examine_(gl);
    if (gl)
        cygprof_gl_collect_(gpu, gl, 0);
    if (!zone || !gl)
        return CYGPROF_NULL_;
    zone->is_lost = !gl->clock_mask || cygprof_gl_is_in_list_(gl);
    if (zone->is_lost)
        return zone;
    if (!zone->own[CYGPROF_GL_BEGINNING_])
        gl->GenQueries(CYGPROF_GL_QUERIES_, zone->own);
    zone->is_counted = zone->parent ? gl->is_counting : cygprof_gl_may_count_(gl);
    cygprof_gl_next_stretch_(gl, zone->own + CYGPROF_GL_BEFORE_BEGINNING_, zone->is_counted);
    cygprof_gl_stamp_(gl, zone->own[CYGPROF_GL_BEGINNING_]);
    return zone;
}

CYGPROF_GL_HELPER_ void cygprof_gl_end_(struct cygprof_gpu_zone_ *zone)
{
    struct cygprof_gl_ *gl = CYGPROF_CAST_(struct cygprof_gl_ *, cygprof_module_.library->gpu->end(zone));
    if (!gl)
        return;
    cygprof_gl_stamp_(gl, zone->own[CYGPROF_GL_END_]);
    cygprof_gl_next_stretch_(gl, zone->own + CYGPROF_GL_BEFORE_END_, zone->parent && gl->is_counting);
}

CYGPROF_GL_HELPER_ __attribute__((always_inline)) void
cygprof_gl_leave_(struct cygprof_gpu_zone_ *const *zone)
{
    if (*zone)
        cygprof_gl_end_(*zone);
}

CYGPROF_GL_HELPER_ void cygprof_gl_choose_(const void *context, cygprof_gl_function_ find, unsigned flags)
{
    const struct cygprof_gpu_ *gpu = cygprof_find_gpu_();
    struct cygprof_gl_ *gl = CYGPROF_CAST_(struct cygprof_gl_ *, gpu ? gpu->choose(context) : CYGPROF_NULL_);
    (void)sizeof(char[sizeof *gl <= CYGPROF_GPU_CONTEXT_BYTES_ ? 1 : -1]);
    if (!gl)
        return;
    /* A new context may lie where one that was never finished did. */
    if (gl->witness && !gl->IsQuery(gl->witness))
        gpu->forget();
    gl->find = CYGPROF_GL_RECAST_(cygprof_gl_finder_, find);
    gl->flags = flags;
}

CYGPROF_GL_HELPER_ void cygprof_gl_finish(void)
{
    const struct cygprof_gpu_ *gpu = cygprof_find_gpu_();
    struct cygprof_gl_ *gl = CYGPROF_CAST_(struct cygprof_gl_ *, gpu ? gpu->current() : CYGPROF_NULL_);
    unsigned ended[CYGPROF_GPU_COUNTS_] = {0};
    if (!gl)
        return;
    cygprof_gl_next_stretch_(gl, ended, 0);
    cygprof_gl_collect_(gpu, gl, 1);
    gpu->forget();
}

#define cygprof_gl_context(context, find, flags)                                                             \
    cygprof_gl_choose_(context, CYGPROF_GL_RECAST_(cygprof_gl_function_, find), flags)

#define CYGPROF_GL_ZONE_IN(category, name)                                                                   \
    CYGPROF_BAR_JUMPS_                                                                                       \
    struct cygprof_gpu_zone_ *const CYGPROF_JOIN_(cygprof_gl_zone_, __COUNTER__)                             \
        __attribute__((cleanup(cygprof_gl_leave_), unused)) =                                                \
            CYGPROF_IS_ON_(category)                                                                         \
                ? cygprof_gl_begin_(CYGPROF_SITE_(CYGPROF_KIND_GPU_ZONE_, category, name))                   \
                : CYGPROF_NULL_
#define CYGPROF_GL_ZONE(name) CYGPROF_GL_ZONE_IN("gpu", name)

#endif
#endif
