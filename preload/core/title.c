#include "preload/core/title.h"

#include "preload/config/launch.h"

enum { EARLY_LOOKS = 256 };

int title_early_looks;

void title_start(void)
{
    title_early_looks = EARLY_LOOKS;
    title_refresh();
}

/* It is 0 if there is no title. A name that has only been cut short, as by dirname(), is none. */
static size_t title_length(const volatile char *title)
{
    size_t most = least(launch.argument_area_bytes, DUMP_TITLE_BYTES - 1);
    size_t length = 0;
    while (length < most && title[length] && title[length] == launch.command[length])
        length++;
    if (length == most || !title[length])
        return 0;
    while (length < most && title[length])
        length++;
    return length;
}

/* Another thread may be changing the title, or copying it too. The next look mends what that leaves. */
void title_refresh(void)
{
    const volatile char *title = launch.argument_area;
    volatile char *copy = store_header.title;
    size_t length = title_length(title);
    for (size_t i = 0; i < length; i++)
        if (copy[i] != title[i])
            copy[i] = title[i];
    /* A snapshot is not to hold the end of an earlier title. */
    for (size_t i = length; i < DUMP_TITLE_BYTES && copy[i]; i++)
        copy[i] = '\0';
}
