/* One file to explore in a browser: the page that page/assemble made, and then the profile. That is
 * compressed and in base64, so no name in it can be taken for markup. */
#include <zlib.h>

#include "symbolizer/export/formats.h"
#include "symbolizer/export/html_data.h"

/* The rows and the text bound the browser's time; the last leaves the file under 10 MB. */
enum { MOST_ROWS = 60000, MOST_JSON_BYTES = 32000000, MOST_PACKED_BYTES = 7200000 };

extern const char html_page[];
__asm__(".pushsection .rodata\n"
        "html_page: .incbin \"" CYGPROF_PAGE "\"\n"
        ".byte 0\n"
        ".popsection");

/* NULL if it is too long for the page. */
static char *pack(const GString *json)
{
    if (json->len > MOST_JSON_BYTES)
        return NULL;
    uLongf size = MIN(compressBound(json->len), MOST_PACKED_BYTES);
    Bytef *packed = g_malloc(size);
    bool fits = compress(packed, &size, (const Bytef *)json->str, json->len) == Z_OK;
    char *text = fits ? g_base64_encode(packed, size) : NULL;
    g_free(packed);
    return text;
}

static void write_html(FILE *out, const struct report *report)
{
    g_autofree char *packed = NULL;
    for (unsigned most = MOST_ROWS; !packed;) {
        struct html_writer writer;
        html_begin(&writer, report, most);
        html_write_rows(&writer);
        html_write_slow(&writer);
        html_write_tails(&writer);
        html_write_frames(&writer);
        html_write_functions(&writer);
        html_end(&writer, html_run(&writer));
        g_autoptr(GString) json = writer.json;
        packed = pack(json);
        /* A row's size is bounded, so one of each list always fits. */
        g_assert(packed || writer.longest > 1);
        most = writer.longest * 2 / 3;
    }
    (void)fprintf(out, "%s<script type=\"application/zlib\" id=\"profile\">%s</script>\n", html_page, packed);
}

const struct format FORMAT_HTML = {.name = "html",
                                   .files = "*.html,*.htm",
                                   .write = write_html,
                                   .holds_warnings = true,
                                   .folds_plumbing = true,
                                   .needs_shares = true,
                                   .needs_samples = true,
                                   .view = &VIEW_TREE,
                                   .is_whole = true};
