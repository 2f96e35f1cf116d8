/* Every column of every view. A new one is a row here, and a place in a view's fields or in a group below.
 *
 *   X(id, key in JSON and CSV, title in text or NULL, enum cell_kind, when a row has it, its cell)
 *   P(id, key, title, per mille, when a row has it, the figures that it is a percentile of)
 *
 * The last two are evaluated in cell_get(), which has the names that they use. */
#ifndef CYGPROF_COLUMNS_COLUMN_LIST_H
#define CYGPROF_COLUMNS_COLUMN_LIST_H

/* clang-format off */
#define COLUMNS(X, P) \
    X(ID, "id", NULL, LABEL, function, of_number(function->id)) \
    X(NAME, "name", "function", NAME, function, of_name(function)) \
    X(SIGNATURE, "signature", NULL, NAME, function, of_text(function->symbol.signature)) \
    X(FILE, "file", NULL, TEXT, true, of_text(place_of(row).file)) \
    X(LINE, "line", NULL, LABEL, place_of(row).file, of_real(place_of(row).line)) \
    X(MODULE, "module", NULL, TEXT, function, of_text(function->symbol.module)) \
    X(SOURCE, "source", NULL, TEXT, true, of_source(place_of(row))) \
    X(CATEGORY, "category", NULL, TEXT, function, of_text(function->symbol.category)) \
    X(RETIRED, "retired", NULL, FLAG, function, of_number(function->retirement.retired)) \
    X(FUNCTION, "function", NULL, NAME, function, of_name(function)) \
    X(FUNCTION_ID, "function_id", NULL, LABEL, function, of_number(function->id)) \
    X(PARENT, "parent", NULL, NAME, row->parent, of_name(row->parent)) \
    X(PARENT_ID, "parent_id", NULL, LABEL, row->parent, of_number(row->parent->id)) \
    /* Figures. */ \
    X(CALLS, "calls", NULL, COUNT, figures, of_number(figures->calls)) \
    X(ESTIMATED_CALLS, "estimated_calls", "estimated calls", COUNT, figures && !figures->estimate.is_uncounted, of_number(figures_all_calls(figures))) \
    X(ESTIMATED, "estimated", NULL, FLAG, true, of_number(figures && figures_are_estimated(figures))) \
    X(OPEN_CALLS, "open_calls", "open", COUNT, figures, of_number(figures_open_calls(figures))) \
    X(TOTAL, "total_ns", "total", DURATION, figures, of_real(figures->total_ns)) \
    X(SELF, "self_ns", "self", DURATION, figures, of_real(figures->self_ns)) \
    X(OVERHEAD, "overhead_ns", "overhead", DURATION, figures, of_real(figures->overhead_ns)) \
    X(OFF_CPU, "off_cpu_ns", "off CPU", DURATION, figures, of_real(figures_off_cpu_ns(figures))) \
    X(PARTIAL, "partial", NULL, FLAG, figures, of_number(figures->partial)) \
    X(MEAN, "mean_ns", "mean", DURATION, timed, of_real(moments_mean(&timed->finished))) \
    X(STDDEV, "stddev_ns", "stddev", DURATION, timed, of_real(moments_stddev(&timed->finished))) \
    X(MIN, "min_ns", "min", DURATION, timed, of_real(timed->min_ns)) \
    X(MAX, "max_ns", "max", DURATION, timed, of_real(timed->finished.max_ns)) \
    P(P50, "p50_ns", "p50", 500, timed, timed) \
    P(P90, "p90_ns", "p90", 900, timed, timed) \
    P(P99, "p99_ns", "p99", 990, timed, timed) \
    P(P999, "p999_ns", "p99.9", 999, timed, timed) \
    /* Spreads over threads and over ranks. */ \
    X(THREADS, "threads", NULL, COUNT, spread, of_number(spread->count)) \
    X(THREAD_MEAN, "thread_mean_ns", "thread mean", DURATION, spread, of_real(moments_mean(spread))) \
    X(THREAD_STDDEV, "thread_stddev_ns", "thread stddev", DURATION, spread, of_real(moments_stddev(spread))) \
    X(THREAD_MAX, "thread_max_ns", "thread max", DURATION, spread && spread->count, of_real(spread->max_ns)) \
    X(RANKS, "ranks", NULL, COUNT, ranks, of_number(ranks->count)) \
    X(RANK_MEAN, "rank_mean_ns", "rank mean", DURATION, ranks, of_real(moments_mean(ranks))) \
    X(RANK_STDDEV, "rank_stddev_ns", "rank stddev", DURATION, ranks, of_real(moments_stddev(ranks))) \
    X(RANK_MAX, "rank_max_ns", "rank max", DURATION, ranks, of_real(ranks->max_ns)) \
    X(SLOWEST_RANK, "slowest_rank", "slowest rank", LABEL, ranks, of_real(row->edge->slowest_rank)) \
    /* Nodes of the tree. */ \
    X(NODE, "node", NULL, LABEL, path, of_number(path->id)) \
    X(PARENT_NODE, "parent_node", NULL, LABEL, path && path->parent, of_number(path->parent->id)) \
    X(DEPTH, "depth", NULL, LABEL, path && !node_is(path, DUMP_NODE_UNSPLIT), of_number(row->depth)) \
    X(FOLDED, "folded", NULL, FLAG, path, of_number(node_is(path, DUMP_NODE_REPEAT))) \
    X(CUT, "cut", NULL, FLAG, path, of_number(node_is(path, DUMP_NODE_CUT))) \
    X(UNSPLIT, "unsplit", NULL, FLAG, path, of_number(node_is(path, DUMP_NODE_UNSPLIT))) \
    X(ADOPTED, "adopted", NULL, FLAG, path, of_number(path->adopted)) \
    /* Threads. */ \
    X(PID, "pid", NULL, LABEL, thread && !thread->is_pooled, of_number(thread->process->pid)) \
    X(PROCESS, "process", NULL, TEXT, thread, of_text(thread->process->name)) \
    X(TITLE, "title", NULL, TEXT, thread && !thread->is_pooled, of_text(thread->process->title)) \
    X(PROCESS_SHOWN, "process", NULL, TEXT, thread, of_text(thread->is_pooled ? thread->process->name : process_label(thread->process))) \
    X(TID, "tid", NULL, LABEL, thread && !thread->is_pooled, of_number(thread->tid)) \
    X(THREAD, "thread", NULL, TEXT, thread, of_text(thread->name)) \
    X(TENANTS, "threads", NULL, COUNT, thread, of_number(thread->tenants)) \
    X(BUSIEST, "busiest", "busiest function", NAME, thread, of_name(thread->busiest)) \
    X(STACK, "stack", NULL, TEXT, thread, of_open_calls(thread->open_calls)) \
    /* Slow calls, and waits for work. */ \
    X(CALL_PID, "pid", NULL, LABEL, call, of_number(call->process->pid)) \
    X(CALL_TID, "tid", NULL, LABEL, call, of_number(call->tid)) \
    X(CALL_THREAD, "thread", NULL, TEXT, call, of_text(call->thread_name)) \
    X(CALL_STACK, "stack", NULL, TEXT, call, of_callers(call)) \
    X(START, "start_ns", "start", LABEL, call, of_real(call->start_ns + call->paused_ns)) \
    X(CALL_TIME, "time", NULL, TEXT, call, of_time(slow_call_unix_ns(call))) \
    X(DURATION, "duration_ns", "duration", DURATION, call, of_real(slow_call_ns(call))) \
    X(USUAL, "p50_ns", "p50", DURATION, call, of_real(row->verdict->p50_ns)) \
    X(CULPRIT, "culprit", NULL, NAME, call && row->verdict->has_culprit, of_culprit(row->verdict)) \
    X(CAUSE, "cause", NULL, TEXT, call, of_text(verdict_cause_name(row->verdict))) \
    X(BLOCKED, "blocked_ns", "blocked", DURATION, call && call->has_usage, of_real(call->blocked_ns)) \
    X(PREEMPTED, "preempted_ns", "preempted", DURATION, call && call->has_usage, of_real(call->preempted_ns)) \
    X(FAULTS, "page_faults", NULL, COUNT, call && call->has_usage, of_number(call->faults)) \
    X(OWN, "cygprof_ns", NULL, DURATION, call, of_real(call->own_ns)) \
    X(SUMMARY, "summary", NULL, TEXT, call, of_new_text(verdict_sentence(row->verdict, SUMMARY_WIDTH))) \
    X(IDLE, "idle_ns", "idle", DURATION, true, of_real(row->idle_ns)) \
    X(WAITS, "waits", NULL, COUNT, true, of_number(row->count)) \
    /* Waits. */ \
    X(WAIT_CALL, "wait_call", "call", TEXT, wait, of_text(wait->call)) \
    X(WAIT_OBJECT, "wait_object", "on", TEXT, wait, of_text(wait->object)) \
    X(HOLDER_THREAD, "holder_thread", NULL, TEXT, wait, of_text(wait->holder_thread)) \
    X(HOLDER_FUNCTION, "holder_function", NULL, NAME, wait, of_name(wait->holder)) \
    X(HOLDER, "holder", "mostly held by", TEXT, wait, of_new_text(wait->kind == DUMP_WAIT_QUEUE && wait->holder ? wait_queue_words(wait->holder, SUMMARY_WIDTH) : wait_holder_words(wait, SUMMARY_WIDTH))) \
    X(WAITED, "blocked_ns", "blocked", DURATION, row->waited, of_real(row->waited->ns)) \
    X(LONGEST_WAIT, "max_ns", "longest", DURATION, row->waited, of_real(row->waited->max_ns)) \
    /* Tails and their parts. */ \
    X(EXAMINED, "examined_calls", "examined", COUNT, row->makeup, of_number(row->makeup->examined)) \
    X(PART_CULPRIT, "culprit", NULL, NAME, part, of_name(part->culprit)) \
    X(UNDER, "under", NULL, NAME, true, of_name(part ? part->under : row->under)) \
    X(PART_CAUSE, "cause", NULL, TEXT, part, of_text(cause_name(part->cause, part->wait.kind == DUMP_WAIT_QUEUE))) \
    X(CALLS_SHARE, "calls_share", NULL, REAL, part, of_share(part->calls_share)) \
    X(TIME_SHARE, "time_share", NULL, REAL, part, of_share(part->time_share)) \
    X(PART_CALLS, "culprit_calls", NULL, COUNT, part, of_real(part->calls)) \
    X(PART_USUAL_CALLS, "usual_culprit_calls", NULL, COUNT, part, of_real(part->usual_calls)) \
    X(PART_SUMMARY, "summary", NULL, TEXT, part, of_new_text(makeup_part_words(part, SUMMARY_WIDTH))) \
    /* Tags. */ \
    X(CALL_TAGS, "tags", NULL, TEXT, call, of_new_text(tags_words(call->tags))) \
    X(TAG, "tag", NULL, TEXT, row->tagged, of_name(row->tagged->value)) \
    X(TAG_VALUE, "value", NULL, TEXT, row->tagged, of_text(tagged_value(row->tagged))) \
    X(TAG_SHOWN, "shown_value", "value", TEXT, row->tagged, of_text(tagged_value(row->tagged) ? tagged_value(row->tagged) : "(other values, and calls that ~ rows lack)")) \
    X(TAG_POOLED, "pooled", NULL, FLAG, row->tagged, of_number(!tagged_value(row->tagged))) \
    X(TAG_TOTAL, "total_ns", "total", DURATION, row->tagged, of_real(row->tagged->figures.finished.sum_ns)) \
    /* Windows of time. */ \
    X(WINDOW_TIME, "time", NULL, TEXT, row->window, of_time((double)window_start_unix_ns(row->window))) \
    X(WINDOW_DURATION, "duration_ns", "duration", DURATION, row->window, of_real(window_ns(row->window))) \
    /* Counters. */ \
    X(COUNTER, "counter", NULL, TEXT, series, of_name(series->function)) \
    X(VALUES, "values", NULL, COUNT, series, of_number(series->count)) \
    X(IGNORED, "ignored", NULL, COUNT, series, of_number(series->ignored)) \
    X(LAST_VALUE, "last", NULL, REAL, series, of_value(series, series_last(series))) \
    X(MIN_VALUE, "min", NULL, REAL, series, of_value(series, series->min)) \
    X(MAX_VALUE, "max", NULL, REAL, series, of_value(series, series->max)) \
    X(MEAN_VALUE, "mean", NULL, REAL, series, of_value(series, series_mean(series))) \
    X(ROLLING_MEAN, "rolling_mean", "rolling mean", REAL, series, of_value(series, series_rolling_mean(series))) \
    /* Frames and GPU zones. */ \
    X(FRAMES, "frames", NULL, COUNT, set, of_number(set->frames.calls)) \
    X(WORST_FRAME, "worst_frame", NULL, LABEL, set && frames_longest(set), of_number(frames_longest(set)->number)) \
    P(CPU_P50, "cpu_p50_ns", "CPU p50", 500, set, &set->cpu) \
    P(CPU_P99, "cpu_p99_ns", "CPU p99", 990, set, &set->cpu) \
    P(GPU_P50, "gpu_p50_ns", "GPU p50", 500, set, &set->gpu) \
    P(GPU_P99, "gpu_p99_ns", "GPU p99", 990, set, &set->gpu) \
    P(BLOCKED_P50, "blocked_p50_ns", "blocked p50", 500, set, &set->blocked) \
    X(BOUND, "bound", NULL, TEXT, set, of_text(frame_bound_name(frames_bound(set)))) \
    X(GPU_ZONE, "gpu_zone", NULL, NAME, set, of_name(frames_costliest_zone(set, &(double){0}))) \
    X(VERTICES, "mean_vertices", "vertices", COUNT, row->gpu_zone, of_gpu_mean(row, DUMP_GPU_VERTICES)) \
    X(PRIMITIVES, "mean_primitives", "primitives", COUNT, row->gpu_zone, of_gpu_mean(row, DUMP_GPU_PRIMITIVES)) \
    X(FRAGMENTS, "mean_fragments", "fragments", COUNT, row->gpu_zone, of_gpu_mean(row, DUMP_GPU_FRAGMENTS)) \
    /* Bins of a histogram. */ \
    X(LOW, "low_ns", NULL, DURATION, true, of_real(row->low_ns)) \
    X(HIGH, "high_ns", NULL, DURATION, true, of_real(row->high_ns)) \
    X(COUNT, "calls", NULL, COUNT, true, of_number(row->count)) \
    /* Samples. */ \
    X(NATIVE, "native", "native code", TEXT, sample->native.stack, of_native(sample->native.stack)) \
    X(NATIVE_MODULE, "native_module", NULL, TEXT, true, of_text(sample->leaf.module)) \
    X(NATIVE_FILE, "native_file", NULL, TEXT, true, of_text(sample->leaf.file)) \
    X(NATIVE_LINE, "native_line", NULL, LABEL, sample->leaf.file, of_real(sample->leaf.line)) \
    X(NATIVE_SOURCE, "innermost", NULL, TEXT, true, of_source(sample->leaf)) \
    X(SAMPLES, "samples", NULL, COUNT, true, of_real(sample->count)) \
    X(CPU, "cpu_ns", "CPU", DURATION, true, of_real(sample->cpu_ns)) \
    /* Only in text. */ \
    X(CPU_SHARE, "CPU%", NULL, SHARE, true, of_real(row->share * 1e6)) \
    X(SELF_SHARE, "self%", NULL, SHARE, true, of_real(row->share * 1e6)) \
    X(TOTAL_SHARE, "total%", NULL, SHARE, true, of_real(row->share * 1e6)) \
    X(EXCESS_SHARE, "tail%", NULL, SHARE, true, of_real(row->share * 1e6)) \
    X(EXCESS, "tail", NULL, DURATION, true, of_real(row->excess_ns))
/* clang-format on */

#define COLUMNS_OF_CALLS COLUMN_CALLS, COLUMN_OPEN_CALLS, COLUMN_TOTAL, COLUMN_SELF
#define COLUMNS_OF_ESTIMATE COLUMN_ESTIMATED, COLUMN_ESTIMATED_CALLS
#define COLUMNS_OF_DISTRIBUTION                                                                              \
    COLUMN_MEAN, COLUMN_STDDEV, COLUMN_MIN, COLUMN_P50, COLUMN_P90, COLUMN_P99, COLUMN_P999, COLUMN_MAX
#define COLUMNS_OF_THREADS COLUMN_THREADS, COLUMN_THREAD_MEAN, COLUMN_THREAD_STDDEV, COLUMN_THREAD_MAX
#define COLUMNS_OF_RANKS                                                                                     \
    COLUMN_RANKS, COLUMN_RANK_MEAN, COLUMN_RANK_STDDEV, COLUMN_RANK_MAX, COLUMN_SLOWEST_RANK
#define COLUMNS_OF_EDGE COLUMN_FUNCTION, COLUMN_FUNCTION_ID, COLUMN_PARENT, COLUMN_PARENT_ID

#define COLUMNS_OF_WAIT COLUMN_WAIT_CALL, COLUMN_WAIT_OBJECT, COLUMN_HOLDER_THREAD, COLUMN_HOLDER_FUNCTION
#define COLUMNS_OF_PLACE COLUMN_CALL_PID, COLUMN_CALL_TID, COLUMN_CALL_THREAD

#endif
