#include "symbolizer/analysis/family.h"

#include "symbolizer/base/scratch.h"

struct family *family_new(const struct profile *profile)
{
    const GPtrArray *paths = profile->paths;
    struct family *family = SCRATCH_NEW(struct family, paths->len + 1);
    for (unsigned i = paths->len; i-- > 0;) {
        const struct path *path = paths->pdata[i];
        struct family *above = &family[path->parent ? path->parent->id : paths->len];
        family[i].next_sibling = above->first_callee;
        above->first_callee = path;
    }
    return family;
}
