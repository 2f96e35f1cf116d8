/* The tags on a thread's calls: see format/requests.h. The hooks know nothing of them. A tagged call's node
 * is made to refuse the usual path, so that its end is heard of. */
#ifndef CYGPROF_RECORDER_TAGS_H
#define CYGPROF_RECORDER_TAGS_H

#include "format/requests.h"
#include "preload/base/text.h"
#include "preload/recorder/recorder.h"

struct tag {
    struct function *name; /* of DUMP_KIND_TAG */
    uint64_t hash;         /* of that and the value */
    int64_t number;
    uint32_t text_bytes; /* with the NUL; 0 for a number */
    char text[];
};

/* Room for any tag. */
union any_tag {
    struct tag tag;
    char bytes[sizeof(struct tag) + DUMP_TAG_MOST_BYTES + sizeof "…"];
};

static inline size_t tag_bytes(const struct tag *tag)
{
    return sizeof *tag + tag->text_bytes;
}

/* Puts a tag on the top call, with `text`, or if that is NULL, `number`. Returns it, or NULL if there is no
 * room. */
const struct tag *tags_set(struct recorder *recorder, struct function *name, const char *text,
                           int64_t number);

/* The call in `frame` has just ended. Only for a recorder that has `tags`. */
void tags_end_call(struct recorder *recorder, const struct shadow_frame *frame, uint64_t ticks);

/* Counts a duration of `function`, a dump_function, under the tag's value. */
void tags_count(struct recorder *recorder, dump_ref function, const struct tag *tag, uint64_t ticks);

/* Adds to a list of tags, if it fits whole. */
void tags_add_to_list(struct text *list, const struct tag *tag);

/* Adds those of the call that has just ended; and if `with_others`, for each other name, that of the longest
 * call inside it, or else of the nearest around it. */
void tags_list(const struct recorder *recorder, struct text *list, uint32_t depth, uint64_t start_ticks,
               bool with_others);

void tags_release(struct recorder *recorder);

#endif
