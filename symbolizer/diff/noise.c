#include "symbolizer/diff/noise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"

enum { MOST_CONTROLS = 32, CONTROL_LEAST_CALLS = 10, CONTROL_LEAST_HOOKS = 2, SENSITIVITY_STEPS = 8 };

/* The machine is granted the slowdown that a quarter of the controls reach: it may spare the others. */
static const double GRANTED_QUANTILE = 0.75;
/* A busy neighbour that slows the hooks by some factor slows the most sensitive code by its square. */
static const double MOST_SENSITIVITY = 2;
/* A run that is this much slower than the fastest counts half as much. */
static const double HALF_WEIGHT_PACE = 0.15;
/* Runs that agree more closely than half a histogram's slot do so by luck. */
static const double LEAST_DEVIATION = 0.015;
/* Runs in a row share the machine's mood, so they differ less than two batches do: by this factor, and by a
 * drift that no run shows. */
static const double BATCH_DEVIATION = 1.5, BATCH_DRIFT = 0.05;
/* A function with less time in a run may have spent it all in one spell, as start-up code does. */
static const double BRIEF_NS = 10e6;

/* Code that waits for memory can change speed twofold with the machine's other tenants, while no control
 * does. Unless the sides took turns, that cannot be told from a regression. */
struct noise {
    const struct comparison *comparison;
    GPtrArray *controls;
    double *hooks; /* by run: the logarithm of their cost */
};

static int rising(const void *a, const void *b)
{
    return NUMBER_ORDER(*(const double *)a, *(const double *)b);
}

/* Of those that are not NAN; 0 if there are none. Reorders the values. */
static double quantile(double *values, unsigned count, double fraction)
{
    unsigned known = 0;
    for (unsigned i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[known++] = values[i];
    if (known == 0)
        return 0;
    qsort(values, known, sizeof *values, rising);
    double place = fraction * (known - 1), low = values[(unsigned)place];
    return low + (values[(unsigned)ceil(place)] - low) * (place - floor(place));
}

/* `pick` is fmin or fmax. */
static double extreme(const struct noise *noise, const double *by_run, enum side side,
                      double (*pick)(double, double))
{
    double found = NAN;
    for (unsigned run = 0; run < noise->comparison->run_count; run++)
        if (noise->comparison->runs[run].side == side)
            found = pick(found, by_run[run]);
    return found;
}

static double best_rise(const struct noise *noise, const double *by_run, enum side higher)
{
    return extreme(noise, by_run, higher, fmin) - extreme(noise, by_run, !higher, fmin);
}

static double median_of(const struct noise *noise, const double *by_run, enum side side)
{
    const unsigned *counts = noise->comparison->side_runs;
    g_autofree double *values =
        g_memdup2(by_run + (side == SIDE_OLD ? 0 : counts[SIDE_OLD]), counts[side] * sizeof *values);
    return quantile(values, counts[side], 0.5);
}

/* One lucky run can hide a rise between the best. Sides that took turns can be held to their medians too. */
static double plain_rise(const struct noise *noise, const double *by_run, enum side higher)
{
    double best = best_rise(noise, by_run, higher);
    if (isnan(best) || !noise->comparison->is_alternated)
        return best;
    return fmax(best, median_of(noise, by_run, higher) - median_of(noise, by_run, !higher));
}

static double logarithm(double value)
{
    return isfinite(value) ? log(fmax(value, 1)) : NAN;
}

static void take_logarithms(const struct noise *noise, const struct subject *subject, enum metric metric,
                            double *by_run)
{
    for (unsigned run = 0; run < noise->comparison->run_count; run++)
        by_run[run] = logarithm(subject->metrics[run].of[metric]);
}

/* A function that mostly calls others would only repeat what they say. */
static bool can_control(const struct comparison *comparison, const struct subject *subject)
{
    for (unsigned run = 0; run < comparison->run_count; run++) {
        const struct metrics *metrics = &subject->metrics[run];
        if (!(metrics->of[METRIC_CALLS] >= CONTROL_LEAST_CALLS) || metrics->self_ns < metrics->total_ns / 2 ||
            metrics->of[METRIC_P50] < CONTROL_LEAST_HOOKS * comparison->runs[run].hooks_ns)
            return false;
    }
    return true;
}

static int busiest_first(const void *a, const void *b)
{
    const struct subject *one = *(struct subject *const *)a, *other = *(struct subject *const *)b;
    return NUMBER_ORDER(other->metrics->self_ns, one->metrics->self_ns);
}

struct noise *noise_new(const struct comparison *comparison)
{
    struct noise noise = {comparison, g_ptr_array_new(), g_new(double, comparison->run_count)};
    for (unsigned run = 0; run < comparison->run_count; run++)
        noise.hooks[run] = log(comparison->runs[run].hooks_ns);
    for (unsigned i = 0; i < comparison->subjects->len; i++)
        if (can_control(comparison, comparison->subjects->pdata[i]))
            g_ptr_array_add(noise.controls, comparison->subjects->pdata[i]);
    g_ptr_array_sort(noise.controls, busiest_first);
    g_ptr_array_set_size(noise.controls, (int)MIN(noise.controls->len, MOST_CONTROLS));
    return g_memdup2(&noise, sizeof noise);
}

void noise_free(struct noise *noise)
{
    g_ptr_array_unref(noise->controls);
    g_free(noise->hooks);
    g_free(noise);
}

/* The controls are code under test too, and may all have got slower. The hooks are the same code in every
 * run, though timed only as it starts, so they bound what the machine can have done. */
static double most_machine(const struct noise *noise, enum side higher)
{
    double least = extreme(noise, noise->hooks, !higher, fmin);
    if (isnan(least - extreme(noise, noise->hooks, higher, fmin)))
        return INFINITY;
    return MOST_SENSITIVITY * fmax(median_of(noise, noise->hooks, higher) - least, 0);
}

/* Sets each run's pace, 0 at the fastest, and returns the machine's part of a rise. Nobody is a control in
 * their own case. */
static double hear_controls(const struct noise *noise, const struct subject *subject, enum metric metric,
                            enum side higher, double *paces)
{
    unsigned runs = noise->comparison->run_count, heard = 0;
    g_autofree double *said = SCRATCH_NEW(double, (size_t)runs *(MOST_CONTROLS + 1));
    double rises[MOST_CONTROLS + 1], bests[MOST_CONTROLS + 1], lags[MOST_CONTROLS + 1];
    for (unsigned i = 0; i <= noise->controls->len; i++) {
        double *by_run = said + (size_t)heard * runs;
        if (i < noise->controls->len && noise->controls->pdata[i] != subject)
            take_logarithms(noise, noise->controls->pdata[i], metric, by_run);
        else if (i == noise->controls->len && heard < 2)
            memcpy(by_run, noise->hooks, runs * sizeof *by_run);
        else
            continue;
        bests[heard] = fmin(extreme(noise, by_run, SIDE_OLD, fmin), extreme(noise, by_run, SIDE_NEW, fmin));
        rises[heard] = best_rise(noise, by_run, higher);
        heard += !isnan(rises[heard]);
    }
    double claimed = fmax(quantile(rises, heard, GRANTED_QUANTILE), 0);
    double granted = fmin(claimed, most_machine(noise, higher));
    for (unsigned run = 0; run < runs; run++) {
        for (unsigned i = 0; i < heard; i++)
            lags[i] = said[(size_t)i * runs + run] - bests[i];
        double refused = noise->comparison->runs[run].side == higher ? claimed - granted : 0;
        paces[run] = fmax(quantile(lags, heard, 0.5) - refused, 0);
    }
    return granted;
}

double noise_machine(const struct noise *noise, enum side higher)
{
    g_autofree double *paces = SCRATCH_NEW(double, noise->comparison->run_count);
    return hear_controls(noise, NULL, METRIC_P50, higher, paces);
}

double noise_more_calls(const struct noise *noise)
{
    g_autofree double *calls = SCRATCH_NEW(double, noise->comparison->run_count);
    double rises[MOST_CONTROLS];
    for (unsigned i = 0; i < noise->controls->len; i++) {
        take_logarithms(noise, noise->controls->pdata[i], METRIC_CALLS, calls);
        rises[i] = best_rise(noise, calls, SIDE_NEW);
    }
    return fmax(quantile(rises, noise->controls->len, 0.25), 0);
}

/* The finite series that the distribution has for whole degrees of freedom. */
double noise_t_tail(double t, unsigned degrees)
{
    double angle = atan(t / sqrt(degrees)), cosine = cos(angle), sum = 0;
    bool is_odd = degrees % 2;
    double term = is_odd ? cosine : 1;
    for (unsigned power = is_odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    sum *= sin(angle);
    return (1 - (is_odd ? (angle + sum) * M_2_PI : sum)) / 2;
}

struct fit {
    double variance, rise, chance;
};

/* Weighted means by side, and the squares around them. */
struct scatter {
    double weights[SIDES], means[SIDES], squares;
};

static void scatter_add(struct scatter *scatter, enum side side, double value, double weight)
{
    double before = value - scatter->means[side];
    scatter->weights[side] += weight;
    scatter->means[side] += before * weight / scatter->weights[side];
    scatter->squares += weight * before * (value - scatter->means[side]);
}

/* A weighted t-test, for a function that follows the pace with this sensitivity. That was chosen to fit these
 * same runs, so it costs a degree of freedom, and its error counts as far as the sides differ in pace. */
static struct fit fit_to(const struct comparison *comparison, const double *values, const double *paces,
                         double sensitivity, enum side higher)
{
    struct scatter corrected = {0}, pace = {0};
    unsigned count = 0;
    for (unsigned run = 0; run < comparison->run_count; run++) {
        if (isnan(values[run]))
            continue;
        enum side side = comparison->runs[run].side;
        double weight = 1 / (1 + pow(paces[run] / HALF_WEIGHT_PACE, 2));
        scatter_add(&corrected, side, values[run] - sensitivity * paces[run], weight);
        scatter_add(&pace, side, paces[run], weight);
        count++;
    }
    if (count <= SIDES)
        return (struct fit){0, 0, 1};
    unsigned degrees = MAX(count - SIDES - (pace.squares > 0), 1);
    double variance = corrected.squares / degrees * pow(comparison->is_alternated ? 1 : BATCH_DEVIATION, 2) +
                      pow(LEAST_DEVIATION, 2);
    /* At worst it is anywhere in its range. */
    double sensitivity_variance = fmin(variance / pace.squares, pow(MOST_SENSITIVITY, 2) / 12);
    double error = sqrt(variance * (1 / corrected.weights[SIDE_OLD] + 1 / corrected.weights[SIDE_NEW]) +
                        sensitivity_variance * pow(pace.means[SIDE_NEW] - pace.means[SIDE_OLD], 2));
    double rise = corrected.means[higher] - corrected.means[!higher];
    double drift = comparison->is_alternated ? 0 : BATCH_DRIFT;
    return (struct fit){variance, rise, noise_t_tail((rise - drift) / error, degrees)};
}

double noise_plain_rise(const struct noise *noise, const struct subject *subject, enum metric metric,
                        enum side higher)
{
    g_autofree double *values = SCRATCH_NEW(double, noise->comparison->run_count);
    take_logarithms(noise, subject, metric, values);
    return plain_rise(noise, values, higher);
}

/* Waits and chains of dependent instructions ignore a busy neighbour. Other code feels it more than most. */
static struct fit best_fit(const struct comparison *comparison, const double *values, const double *paces,
                           enum side higher)
{
    struct fit best = {INFINITY, 0, 1};
    for (int step = 0; step <= SENSITIVITY_STEPS; step++) {
        struct fit fit =
            fit_to(comparison, values, paces, MOST_SENSITIVITY * step / SENSITIVITY_STEPS, higher);
        best = fit.variance < best.variance ? fit : best;
    }
    return best;
}

struct rise noise_rise_of(const struct noise *noise, const struct subject *subject, enum metric metric,
                          const double *ns, double total_ns, enum side higher)
{
    g_autofree double *values = SCRATCH_NEW(double, noise->comparison->run_count);
    g_autofree double *paces = SCRATCH_NEW(double, noise->comparison->run_count);
    for (unsigned run = 0; run < noise->comparison->run_count; run++)
        values[run] = logarithm(ns[run]);
    double plain = plain_rise(noise, values, higher);
    if (!(plain > 0))
        return (struct rise){plain, plain, 1};
    double machine = metric == METRIC_CALLS ? 0 : hear_controls(noise, subject, metric, higher, paces);
    struct fit best = best_fit(noise->comparison, values, paces, higher);
    if (total_ns < BRIEF_NS) {
        /* The whole run's pace may not be the one that it met, so the rise must show without that too. */
        memset(paces, 0, noise->comparison->run_count * sizeof *paces);
        best.chance = fmax(best.chance, fit_to(noise->comparison, values, paces, 0, higher).chance);
    }
    double gap = extreme(noise, values, higher, fmin) - extreme(noise, values, !higher, fmax);
    double size = best_rise(noise, values, higher) - machine;
    if (noise->comparison->is_alternated)
        size = fmax(size, fmin(plain, best.rise));
    return (struct rise){size, gap - machine, best.chance};
}

struct rise noise_rise(const struct noise *noise, const struct subject *subject, enum metric metric,
                       enum side higher)
{
    g_autofree double *values = SCRATCH_NEW(double, noise->comparison->run_count);
    for (unsigned run = 0; run < noise->comparison->run_count; run++)
        values[run] = subject->metrics[run].of[metric];
    return noise_rise_of(noise, subject, metric, values, LEAST(noise->comparison, subject, higher, total_ns),
                         higher);
}
