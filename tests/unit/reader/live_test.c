/* Reading a dump while a stand-in for the library writes to it. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/reader/draft.h"
#include "tests/unit/reader/suites.h"

enum { NODES = 8000 };

struct writer {
    volatile struct dump_header *header;
    dump_ref thread, first, last; /* two nodes far apart, whose calls rise in step */
    int stop;
};

static void *write_calls(void *data)
{
    struct writer *writer = data;
    draft_t *mapped = (draft_t *)writer->header;
    volatile struct dump_thread *thread = draft_at(mapped, writer->thread);
    volatile struct dump_node *first = draft_at(mapped, writer->first),
                              *last = draft_at(mapped, writer->last);
    while (!g_atomic_int_get(&writer->stop)) {
        if (writer->header->control.hold == writer->thread)
            continue;
        thread->last_ticks++;
        first->calls++;
        last->calls++;
    }
    return NULL;
}

START_TEST(a_busy_thread_is_copied_at_one_instant)
{
    g_autoptr(draft_t) draft = draft_new();
    draft->state = DUMP_STATE_OPEN;
    struct dump_thread *thread = draft_thread(draft, "busy");
    struct writer writer = {.thread = draft->threads};
    ((struct dump_extent *)draft_at(draft, DUMP_HEADER_BYTES))->owner = writer.thread;
    writer.first = draft_ref(draft, draft_node(draft, thread, NULL, draft_function(draft, "first")));
    draft_add(draft, NODES * sizeof(struct dump_node));
    writer.last = draft_ref(draft, draft_node(draft, thread, NULL, draft_function(draft, "last")));

    g_autofree char *folder = g_dir_make_tmp("cygprof-XXXXXX", NULL);
    g_autofree char *path = draft_save(draft, folder, "live.dump");
    int fd = open(path, O_RDWR);
    ck_assert_int_eq(flock(fd, LOCK_EX), 0);
    writer.header = mmap(NULL, draft->used_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    GThread *busy = g_thread_new("writer", write_calls, &writer);
    for (int i = 0; i < 20; i++) {
        g_autoptr(image_t) image = image_load(path, NULL);
        g_autoptr(records_t) records = records_parse(image, NULL);
        ck_assert_int_eq(records->state, RECORD_RUNNING);
        ck_assert_uint_eq(image->unsteady_threads, 0);
        const struct dump_node *first = (void *)(image->bytes + writer.first),
                               *last = (void *)(image->bytes + writer.last);
        ck_assert_uint_le(first->calls - last->calls + 1, 2);
        ck_assert_uint_eq(writer.header->control.hold, 0);
    }
    g_atomic_int_set(&writer.stop, 1);
    g_thread_join(busy);

    ck_assert(image_stamp_end(path, false, NULL));
    ck_assert_uint_eq(writer.header->end_ticks, 0);
    flock(fd, LOCK_UN);
    ck_assert(image_stamp_end(path, false, NULL));
    g_autoptr(image_t) image = image_load(path, NULL);
    g_autoptr(records_t) records = records_parse(image, NULL);
    remove_folder(folder);
    ck_assert_int_eq(records->state, RECORD_CUT_SHORT);
    ck_assert_uint_gt(records->header->end_ticks, 0);
}
END_TEST

TCase *live_tests(void)
{
    TCase *tests = tcase_create("live");
    tcase_add_test(tests, a_busy_thread_is_copied_at_one_instant);
    return tests;
}
