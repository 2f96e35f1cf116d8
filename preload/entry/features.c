/* The table of features. Where several are told of one thing, it is in this order. */
#include "preload/core/sampler.h"
#include "preload/entry/calibration.h"
#include "preload/features/budget/budget.h"
#include "preload/features/counters/counters.h"
#include "preload/features/doze/doze.h"
#include "preload/features/events/events.h"
#include "preload/features/frames/frames.h"
#include "preload/features/samples/samples.h"
#include "preload/features/spans/spans.h"
#include "preload/features/threshold/threshold.h"
#include "preload/features/trace/trace.h"
#include "preload/features/zones/zones.h"
#include "preload/outline/journal.h"
#include "preload/outline/slow.h"
#include "preload/outline/tails.h"
#include "preload/outline/windows.h"
#include "preload/recorder/renewal.h"
#include "preload/recorder/subjects.h"

const struct feature *const features[] = {
    &calibration_feature,
    &budget_feature,
    &trace_feature,
    &journal_feature,
    &slow_feature,
    &threshold_feature,
    &sampler_feature,
    &samples_feature,
    &doze_feature,
    &renewal_feature,
    &events_feature,
    &zones_feature,
    &counters_feature,
    &frames_feature,
    &windows_feature,
    &tails_feature,
    &subjects_feature,
    &spans_feature,
    NULL,
};
