/* Making and walking GLib's two kinds of array: a GArray of structs, called rows here, and a GPtrArray. */
#ifndef CYGPROF_BASE_ARRAYS_H
#define CYGPROF_BASE_ARRAYS_H

#include <glib.h>
#include <stdbool.h>

/* An empty array whose new rows are zeroed. `clear`, which may be NULL, is called on each row that leaves. */
static inline GArray *array_new(size_t row_bytes, GDestroyNotify clear)
{
    GArray *rows = g_array_new(FALSE, TRUE, (unsigned)row_bytes);
    g_array_set_clear_func(rows, clear);
    return rows;
}

#define ARRAY_NEW(type, clear) array_new(sizeof(struct type), clear)

/* In an array that is kept in `order`, and is made now if it is NULL: the row that equals `like`, or else a
 * copy of that, which is put in. Sets `*is_new` to which. */
static inline void *array_find_or_insert(GArray **rows, const void *like, size_t row_bytes,
                                         GCompareFunc order, bool *is_new)
{
    *rows = *rows ? *rows : array_new(row_bytes, NULL);
    unsigned low = 0;
    for (unsigned high = (*rows)->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        if (order((*rows)->data + middle * row_bytes, like) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *is_new = low == (*rows)->len || order((*rows)->data + low * row_bytes, like) != 0;
    if (*is_new)
        g_array_insert_vals(*rows, low, like, 1);
    return (*rows)->data + low * row_bytes;
}

/* The address of a row, or NULL if the array is NULL or empty. C allows no arithmetic on a null pointer. */
static inline void *array_row_at(const GArray *rows, size_t row_bytes, bool is_end)
{
    return rows && rows->len ? rows->data + (is_end ? rows->len * row_bytes : 0) : NULL;
}

static inline void *array_pointer_at(const GPtrArray *pointers, bool is_end)
{
    return pointers && pointers->len ? pointers->pdata + (is_end ? pointers->len : 0) : NULL;
}

/* Each declares `type *item`, and runs a statement for every element. The array may be NULL. It is evaluated
 * twice, and must keep its length during the loop. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them. */
#define FOR_EACH_ROW(type, item, rows)                                                                       \
    for (type *item = array_row_at(rows, sizeof(type), false),                                               \
              *item##_end = array_row_at(rows, sizeof(type), true);                                          \
         item != item##_end; item++)
#define FOR_EACH(type, item, pointers)                                                                       \
    for (type * item, **item##_at = array_pointer_at(pointers, false),                                       \
                      **item##_end = array_pointer_at(pointers, true);                                       \
         item##_at != item##_end && (item = *item##_at, true); item##_at++)
#define FOR_EACH_BACKWARDS(type, item, pointers)                                                             \
    for (type * item, **item##_at = array_pointer_at(pointers, true),                                        \
                      **item##_end = array_pointer_at(pointers, false);                                      \
         item##_at != item##_end && (item = *--item##_at, true);)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
