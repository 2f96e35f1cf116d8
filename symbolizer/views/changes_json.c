#include <json.h>
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/views/changes.h"

enum { SCHEMA = 1 };

const char *const CHANGES_MEASURES[MEASURES] = {
    [MEASURE_P50] = "p50",   [MEASURE_P1] = "p1",   [MEASURE_MEAN] = "mean",
    [MEASURE_SELF] = "self", [MEASURE_P99] = "p99", [MEASURE_CALLS] = "calls"};

static const char *const CHANGES[] = {
    [CHANGE_SLOWER] = "slower", [CHANGE_FASTER] = "faster",   [CHANGE_NEW] = "new",
    [CHANGE_GONE] = "gone",     [CHANGE_RETIRED] = "retired", [CHANGE_NONE] = "same"};

static json_object *of_text(const char *text)
{
    return text ? json_object_new_string(text) : NULL;
}

static json_object *of_fraction(double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return isfinite(value)
               ? json_object_new_double_s(value, g_ascii_formatd(digits, sizeof digits, "%.4g", value))
               : NULL;
}

static json_object *of_side(const struct comparison *comparison, const struct subject *subject,
                            enum side side)
{
    json_object *object = json_object_new_object();
    for (int measure = 0; measure < MEASURES; measure++) {
        double value = LEAST(comparison, subject, side, of[measure]);
        g_autofree char *key =
            g_strconcat(CHANGES_MEASURES[measure], measure == MEASURE_CALLS ? "" : "_ns", NULL);
        json_object_object_add(object, key,
                               isnan(value) ? NULL : json_object_new_uint64(number_round(value)));
    }
    return object;
}

static json_object *of_subject(const struct comparison *comparison, const struct subject *subject)
{
    const struct symbol *symbol = &subject->symbol;
    const struct finding *finding = &subject->finding;
    bool has_size = finding->change <= CHANGE_FASTER;
    const struct {
        const char *key;
        json_object *value;
    } fields[] = {
        {"name", of_text(symbol->name)},
        {"signature", of_text(symbol->signature)},
        {"file", of_text(symbol->file)},
        {"line", symbol->file ? json_object_new_int(symbol->line) : NULL},
        {"module", of_text(symbol->module)},
        {"change", of_text(CHANGES[finding->change])},
        {"measure", has_size ? of_text(CHANGES_MEASURES[finding->measure]) : NULL},
        {"ratio", has_size ? of_fraction(finding->ratio) : NULL},
        {"certain", has_size ? json_object_new_boolean(finding->is_sure) : NULL},
        {"fails", json_object_new_boolean(finding->fails)},
        {"through", finding->cause ? of_text(finding->cause->symbol.name) : NULL},
        {"calls_from", finding->calls_from ? of_text(finding->calls_from->symbol.name) : NULL},
        {"share", of_fraction(finding->share)},
        {"old", of_side(comparison, subject, SIDE_OLD)},
        {"new", of_side(comparison, subject, SIDE_NEW)},
    };
    json_object *object = json_object_new_object();
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_object_add(object, fields[i].key, fields[i].value);
    return object;
}

static void write_item(FILE *out, unsigned index, json_object *item)
{
    (void)fprintf(out, "%s\n  %s", index ? "," : "",
                  json_object_to_json_string_ext(item, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(item);
}

void changes_write_json(FILE *out, const struct comparison *comparison)
{
    (void)fprintf(out, "{\"schema\":%d,\"fails\":%s,\"old_runs\":%u,\"new_runs\":%u,\n \"warnings\":[",
                  SCHEMA, comparison->fails ? "true" : "false", comparison->side_runs[SIDE_OLD],
                  comparison->side_runs[SIDE_NEW]);
    for (unsigned i = 0; i < comparison->warnings->len; i++)
        write_item(out, i, of_text(comparison->warnings->pdata[i]));
    (void)fputs("],\n \"functions\":[", out);
    for (unsigned i = 0; i < comparison->subjects->len; i++)
        write_item(out, i, of_subject(comparison, comparison->subjects->pdata[i]));
    (void)fputs("]}\n", out);
}
