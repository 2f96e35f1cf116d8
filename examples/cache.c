/* A key-value cache with a latency problem that an average hides.
 *
 * table_find has two callers. Users' names spread well over the table, so find_user's look-ups are all quick.
 * Most pages' paths do too, but the hash reads only the start of a key, and the archive's paths all start
 * alike: they share one long chain. So one look-up in fifty from find_page takes a hundred times as long.
 *
 * To see the tail go, raise HASHED_BYTES to KEY_BYTES. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1 << 14, KEY_BYTES = 48, HASHED_BYTES = 12 };
enum { USERS = 2000, PAGES = 2000, ARCHIVED_PAGES = 4000, REQUESTS = 500000 };

struct entry {
    struct entry *next;
    char key[KEY_BYTES];
    long hits;
};

static struct entry *buckets[BUCKETS];
static struct entry users[USERS], pages[PAGES], archive[ARCHIVED_PAGES];

static struct entry **bucket_of(const char *key)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < HASHED_BYTES && key[i]; i++)
        hash = (hash ^ (unsigned char)key[i]) * 16777619U;
    return &buckets[hash % BUCKETS];
}

static void table_fill(struct entry *entries, int count, const char *prefix)
{
    for (int i = 0; i < count; i++) {
        snprintf(entries[i].key, sizeof entries[i].key, "%s%d", prefix, i);
        struct entry **bucket = bucket_of(entries[i].key);
        entries[i].next = *bucket;
        *bucket = &entries[i];
    }
}

static struct entry *table_find(const char *key)
{
    struct entry *entry = *bucket_of(key);
    while (entry && strcmp(entry->key, key) != 0)
        entry = entry->next;
    return entry;
}

static long find_user(const char *name)
{
    struct entry *user = table_find(name);
    return user ? ++user->hits : 0;
}

static long find_page(const char *path)
{
    struct entry *page = table_find(path);
    return page ? ++page->hits : 0;
}

static int serve(const char *name, const char *path)
{
    return find_user(name) && find_page(path);
}

int main(void)
{
    table_fill(archive, ARCHIVED_PAGES, "/news/archive/");
    table_fill(pages, PAGES, "/page/");
    table_fill(users, USERS, "user:");

    long served = 0;
    for (int i = 0; i < REQUESTS; i++) {
        const struct entry *page =
            random() % 50 ? &pages[random() % PAGES] : &archive[random() % ARCHIVED_PAGES];
        served += serve(users[random() % USERS].key, page->key);
    }
    printf("served %ld of %d requests\n", served, REQUESTS);
    return served == REQUESTS ? EXIT_SUCCESS : EXIT_FAILURE;
}
