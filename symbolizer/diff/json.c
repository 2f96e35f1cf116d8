#include <math.h>

#include "symbolizer/diff/latency.h"
#include "symbolizer/diff/output.h"

enum { SCHEMA = 1 };

const char *const METRIC_NAMES[METRICS] = {
    [METRIC_P50] = "p50",   [METRIC_P1] = "p1",   [METRIC_MEAN] = "mean",
    [METRIC_SELF] = "self", [METRIC_P99] = "p99", [METRIC_CALLS] = "calls"};

static const char *const CHANGES[] = {
    [CHANGE_SLOWER] = "slower", [CHANGE_FASTER] = "faster",   [CHANGE_NEW] = "new",
    [CHANGE_GONE] = "gone",     [CHANGE_RETIRED] = "retired", [CHANGE_NONE] = "same"};

static json_object *of_side(const struct comparison *comparison, const struct subject *subject,
                            enum side side)
{
    json_object *object = json_object_new_object();
    for (int metric = 0; metric < METRICS; metric++) {
        double value = LEAST(comparison, subject, side, of[metric]);
        g_autofree char *key = g_strconcat(METRIC_NAMES[metric], metric == METRIC_CALLS ? "" : "_ns", NULL);
        json_put(object, g_intern_string(key), json_ns(value));
    }
    json_put(object, "estimated_total_ns", json_ns(LEAST(comparison, subject, side, estimated_ns)));
    return object;
}

static json_object *of_symbol(const struct symbol *symbol)
{
    json_object *object = json_object_new_object();
    json_put_text(object, "name", symbol->name);
    json_put_text(object, "signature", symbol->signature);
    json_put_text(object, "file", symbol->file);
    json_put(object, "line", symbol->file ? json_object_new_int(symbol->line) : NULL);
    json_put_text(object, "module", symbol->module);
    return object;
}

static json_object *of_subject(const struct comparison *comparison, const struct subject *subject)
{
    const struct finding *finding = &subject->finding;
    bool has_size = finding->change <= CHANGE_FASTER;
    json_object *object = of_symbol(&subject->symbol);
    json_put_text(object, "change", CHANGES[finding->change]);
    json_put(object, "measure", has_size ? json_text(METRIC_NAMES[finding->metric]) : NULL);
    json_put(object, "ratio", has_size ? json_rounded(finding->ratio) : NULL);
    json_put(object, "certain", has_size ? json_object_new_boolean(finding->is_sure) : NULL);
    json_put_flag(object, "fails", finding->fails);
    json_put(object, "through", finding->cause ? json_text(finding->cause->symbol.name) : NULL);
    json_put(object, "calls_from", finding->calls_from ? json_text(finding->calls_from->symbol.name) : NULL);
    json_put(object, "share", json_rounded(finding->share));
    json_put(object, "old", of_side(comparison, subject, SIDE_OLD));
    json_put(object, "new", of_side(comparison, subject, SIDE_NEW));
    return object;
}

static json_object *of_added(const struct latency *latency)
{
    json_object *parts = json_object_new_array();
    FOR_EACH_ROW (const struct breakdown_part, part, latency->added) {
        json_object *object = json_object_new_object();
        json_put_text(object, "culprit", part->culprit);
        json_put_text(object, "cause", cause_name(part->cause, part->is_queued));
        json_put_text(object, "wait_call", part->wait_call);
        json_put_text(object, "wait_object", part->wait_object);
        json_put_ns(object, "old_ns", part->old_ns);
        json_put_ns(object, "new_ns", part->ns);
        json_put_text(object, "summary", part->words);
        json_object_array_add(parts, object);
    }
    return parts;
}

static json_object *of_latency(const struct latency *latency)
{
    json_object *object = of_symbol(&latency->symbol);
    json_put_text(object, "statistic", latency->statistic->name);
    json_put_text(object, "change", CHANGES[latency->change]);
    json_put_rounded(object, "ratio", latency->ratio);
    json_put(object, "certain",
             latency->change <= CHANGE_FASTER ? json_object_new_boolean(latency->is_sure) : NULL);
    json_put_flag(object, "fails", latency->fails);
    for (int side = 0; side < SIDES; side++) {
        const struct latency_side *best = &latency->sides[side];
        json_put_ns(object, side == SIDE_OLD ? "old_ns" : "new_ns", best->runs ? best->ns : NAN);
        json_put_count(object, side == SIDE_OLD ? "old_calls" : "new_calls", best->calls);
    }
    json_put(object, "added_to",
             latency->added ? json_text(latency->is_added_to_tail ? "tail" : "mean") : NULL);
    json_put(object, "added", of_added(latency));
    return object;
}

void diff_write_json(FILE *out, const struct comparison *comparison)
{
    (void)fprintf(out, "{\"schema\":%d,\"fails\":%s,\"old_runs\":%u,\"new_runs\":%u,\n \"warnings\":[",
                  SCHEMA, comparison->fails ? "true" : "false", comparison->side_runs[SIDE_OLD],
                  comparison->side_runs[SIDE_NEW]);
    for (unsigned i = 0; i < comparison->warnings->len; i++)
        json_write(out, i ? ",\n  " : "\n  ", json_text(comparison->warnings->pdata[i]));
    (void)fputs("],\n \"latencies\":[", out);
    for (unsigned i = 0; comparison->latencies && i < comparison->latencies->len; i++)
        json_write(out, i ? ",\n  " : "\n  ", of_latency(comparison->latencies->pdata[i]));
    (void)fputs("],\n \"functions\":[", out);
    for (unsigned i = 0; i < comparison->subjects->len; i++)
        json_write(out, i ? ",\n  " : "\n  ", of_subject(comparison, comparison->subjects->pdata[i]));
    (void)fputs("]}\n", out);
}
