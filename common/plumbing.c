#include "common/plumbing.h"

#include "common/syntax.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Real callables are wrapped in far fewer templates. */
enum { MOST_WRAPPERS = 16, HEAD_BYTES = 44, TAIL_BYTES = 16 };

/* A part of a name. Its `start` is NULL if there is none. */
struct part {
    const char *start, *end;
};

/* The tables hold arrays, which need no relocation: the library may not have had that when it first runs.
 * A head is how a name begins. It also matches in `boost::asio`, and in libc++'s `std::__1`. */
static const char PIPES[][HEAD_BYTES] = {
    /* libstdc++ */
    "std::function<", "std::_Function_", "std::_Any_data::", "std::__invoke", "std::invoke<",
    "std::invoke_r<", "std::apply<", "std::__apply_", "std::forward<", "std::_Bind", "std::_Mu<",
    "std::_Mem_fn", "std::reference_wrapper<", "std::move_only_function<", "std::thread::_",
    "std::__future_base::", "std::packaged_task<", "std::once_flag::", "std::call_once<", "__gthread_once",
    /* libc++ */
    "std::__function::", "std::__thread_proxy<", "std::__thread_execute<", "std::__bind", "std::__async_",
    "std::__deferred_assoc_state<", "std::__packaged_task_", "std::__call_once_",
    /* Asio */
    "asio::detail::", "asio::execution::", "asio::any_io_executor::",
    "asio::io_context::basic_executor_type<", "asio::async_result<", "asio::async_initiate<",
    "asio::executor_binder<", "asio::asio_handler_", "asio_handler_", "boost_asio_handler_"};

/* Asio's loop and its wait for events are where a thread's time really goes. */
static const char NO_PIPES[][HEAD_BYTES] = {"asio::detail::scheduler::run",
                                            "asio::detail::epoll_reactor::run"};

/* A template that holds a callable. The first row that matches decides. */
struct wrapper {
    char head[HEAD_BYTES];
    char tail[TAIL_BYTES]; /* of a stand-in: how its name ends, without template arguments */
    signed char argument;  /* which is the callable; below 0 from the end */
    bool skips_first;      /* of the tuple that is that argument */
    bool takes_steps;      /* it runs several times for one call of the callable */
};

/* Each is called through a pointer, so it stays a function however much is inlined. */
static const struct wrapper STAND_INS[] = {
    {"std::_Function_handler<", "::_M_invoke", .argument = 1},
    {"std::move_only_function<", "::_S_invoke", .argument = 0},
    {"std::thread::_State_impl<", "::_M_run", .argument = 0},
    {"std::once_flag::_Prepare_execution::", "::_FUN", .argument = 0},
    {"std::once_flag::_Prepare_execution::", "::__invoke", .argument = 0},
    {"std::__function::__func<", "::operator()", .argument = 0},
    {"std::__thread_proxy<", "", .argument = 0, .skips_first = true},
    {"std::__async_assoc_state<", "::__execute", .argument = 1},
    {"std::__deferred_assoc_state<", "::__execute", .argument = 1},
    {"std::__packaged_task_func<", "::operator()", .argument = 0},
    {"std::__call_once_proxy<", "", .argument = 0},
    {"asio::detail::executor_op<", "::do_complete", .argument = 0},
    {"asio::detail::", "::do_complete", .argument = -2}, /* the last is its executor */
    {"asio::detail::executor_function", "::complete", .argument = 0},
    {"asio::detail::posix_thread::func<", "::run", .argument = 0},
};

static const struct wrapper WRAPPERS[] = {
    {"std::thread::_Invoker<", .argument = 0},
    {"std::tuple<", .argument = 0},
    {"std::_Bind<", .argument = 0},
    {"std::_Bind_front<", .argument = 0},
    {"std::reference_wrapper<", .argument = 0},
    {"std::call_once<", .argument = 0},
    {"std::__future_base::_Task_setter<", .argument = 1},
    {"std::__future_base::_Task_state<", .argument = 0},
    {"std::__bind<", .argument = 0},
    {"std::__async_func<", .argument = 0},
    {"asio::executor_binder<", .argument = 0},
    {"asio::detail::binder", .argument = 0},
    {"asio::detail::move_binder", .argument = 0},
    {"asio::detail::work_dispatcher<", .argument = 0},
    {"asio::detail::rewrapped_handler<", .argument = 0},
    {"asio::detail::wrapped_handler<", .argument = 1},
    {"asio::detail::read_", .argument = -1, .takes_steps = true},
    {"asio::detail::write_", .argument = -1, .takes_steps = true},
    {"asio::detail::range_connect_op<", .argument = -1, .takes_steps = true},
    {"asio::detail::iterator_connect_op<", .argument = -1, .takes_steps = true},
    {"asio::ssl::detail::io_op<", .argument = -1, .takes_steps = true},
};

static struct part whole(const char *text)
{
    struct part part = {text, text};
    while (*part.end)
        part.end++;
    return part;
}

static bool has_head(const char *name, const char *head)
{
    const char *in_libcxx = syntax_after_prefix(name, "std::__1::");
    if (in_libcxx)
        return syntax_after_prefix(head, "std::") &&
               syntax_after_prefix(in_libcxx, syntax_without_prefix(head, "std::"));
    return syntax_after_prefix(syntax_without_prefix(name, "boost::"), head);
}

static bool has_any_head(const char *name, const char (*heads)[HEAD_BYTES], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (has_head(name, heads[i]))
            return true;
    return false;
}

static bool is_of_a_library(const char *name)
{
    return has_head(name, "std::") || has_head(name, "asio::") || syntax_after_prefix(name, "boost::");
}

/* Cuts `suffix` from the end of a part, if it is there. */
static bool cut(struct part *part, const char *suffix)
{
    ptrdiff_t bytes = whole(suffix).end - suffix;
    if (part->end - part->start < bytes || !syntax_after_prefix(part->end - bytes, suffix))
        return false;
    part->end -= bytes;
    return true;
}

/* The last bracket of a part that opens with `opener`, and is in no other. */
static struct part last_bracket(struct part part, char opener)
{
    struct part found = {0};
    for (const char *at = part.start, *next; at < part.end; at = next) {
        next = syntax_skip(at);
        if (*at == opener && next <= part.end)
            found = (struct part){at, next};
    }
    return found;
}

static struct part without_final(struct part part, char opener)
{
    struct part bracket = last_bracket(part, opener);
    return bracket.start && bracket.end == part.end ? (struct part){part.start, bracket.start} : part;
}

static struct part unqualified(struct part type)
{
    while (cut(&type, " ") || cut(&type, "&") || cut(&type, " const") || cut(&type, " volatile") ||
           cut(&type, " noexcept"))
        ;
    return type;
}

/* Of the last template in a name. */
static struct part argument_of(struct part name, int index)
{
    struct part list = last_bracket(name, '<');
    if (!list.start)
        return list;
    const char *last = list.end - 1;
    int count = 1;
    for (const char *at = list.start + 1; at < last; at = syntax_skip(at))
        count += *at == ',';
    index += index < 0 ? count : 0;
    for (const char *at = list.start + 1; at < last && index >= 0; at++, index--) {
        const char *start = syntax_without_prefix(at, " ");
        while (at < last && *at != ',')
            at = syntax_skip(at);
        if (index == 0 && start < at && at <= last)
            return unqualified((struct part){start, at});
    }
    return (struct part){0};
}

static const struct wrapper *find_wrapper(struct part name, const struct wrapper *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!has_head(name.start, rows[i].head))
            continue;
        struct part bare = without_final(name, '<');
        if (cut(&bare, rows[i].tail))
            return &rows[i];
    }
    return NULL;
}

/* Moves the first scope of `rest` to `scope`, or its last name. Returns false when none is left. */
static bool next_scope(struct part *rest, struct part *scope)
{
    const char *at = rest->start;
    while (at < rest->end && !(at[0] == ':' && at[1] == ':'))
        at = syntax_skip(at);
    *scope = (struct part){rest->start, at < rest->end ? at : rest->end};
    rest->start = at + 2 < rest->end ? at + 2 : rest->end;
    return scope->start < scope->end;
}

/* Returns 0 unless the scope is a lambda, and otherwise its number from 1. clang names a lambda that only one
 * file can see `$_0`, as it does a struct with no name; `rest` tells them apart. */
static unsigned lambda_number(struct part scope, struct part rest)
{
    bool is_clangs = syntax_after_prefix(scope.start, "$_") &&
                     (rest.start == rest.end || syntax_after_prefix(rest.start, "operator()") ||
                      syntax_after_prefix(rest.start, "__invoke"));
    if (!is_clangs && !(syntax_after_prefix(scope.start, "{lambda") && cut(&scope, "}")))
        return 0;
    unsigned number = 0;
    for (unsigned unit = 1; scope.end[-1] >= '0' && scope.end[-1] <= '9'; unit *= 10)
        number += unit * (unsigned)(*--scope.end - '0');
    return number + is_clangs;
}

/* The end of the last lambda among a name's scopes, or NULL. */
static const char *end_of_lambdas(struct part name)
{
    const char *end = NULL;
    for (struct part scope; next_scope(&name, &scope);)
        end = lambda_number(scope, name) ? scope.end : end;
    return end;
}

struct callable {
    struct part type;
    bool takes_steps;
};

/* The user's lambda or functor that a stand-in runs. A pointer to a function has no type of its own. */
static struct callable callable_of(struct part name)
{
    struct callable found = {name, false};
    const struct wrapper *row = find_wrapper(name, STAND_INS, COUNT_OF(STAND_INS));
    bool skips_first = false;
    for (int depth = 0; row && depth < MOST_WRAPPERS; depth++) {
        struct part type = argument_of(found.type, row->argument + skips_first);
        if (!type.start)
            break;
        /* std::bind puts the types of its arguments behind the callable's. */
        struct part bound = without_final(type, '(');
        type = cut(&bound, " ") ? bound : type;
        if (type.start == type.end || type.end[-1] == ')' || type.end[-1] == '*')
            break;
        found = (struct callable){type, found.takes_steps || row->takes_steps};
        if (!is_of_a_library(type.start))
            return found;
        skips_first = row->skips_first;
        row = find_wrapper(type, WRAPPERS, COUNT_OF(WRAPPERS));
    }
    return (struct callable){0};
}

/* A lambda that is passed as a pointer to a function is inlined into one of these. */
static bool cut_thunk(struct part *name)
{
    struct part lambda = *name;
    if (!(cut(&lambda, "::_FUN") || cut(&lambda, "::__invoke")) || end_of_lambdas(*name) != lambda.end)
        return false;
    *name = lambda;
    return true;
}

enum plumbing plumbing_of(const char *name)
{
    struct part all = whole(name);
    if (callable_of(all).type.start)
        return PLUMBING_STAND_IN;
    if (has_any_head(name, PIPES, COUNT_OF(PIPES)))
        return has_any_head(name, NO_PIPES, COUNT_OF(NO_PIPES)) ? PLUMBING_NONE : PLUMBING_PIPE;
    if (cut_thunk(&all))
        return PLUMBING_STAND_IN;
    all = without_final(all, '<');
    return cut(&all, "::operator()") ? PLUMBING_CALLABLE : PLUMBING_NONE;
}

/* What does not fit before `last` is left out. */
struct output {
    char *at, *last;
};

static void add(struct output *out, struct part part)
{
    for (const char *at = part.start; at < part.end && out->at < out->last; at++)
        *out->at++ = *at;
    *out->at = '\0';
}

static void add_lambda(struct output *out, unsigned number)
{
    char digits[sizeof "#4294967295"], *end = digits + sizeof digits, *at = end;
    add(out, whole("lambda"));
    if (number == 1)
        return;
    for (; number; number /= 10)
        *--at = (char)('0' + number % 10);
    *--at = '#';
    add(out, (struct part){at, end});
}

/* The functions around a lambda lose their parameters, and a lambda its `operator()`. */
static void add_name(struct output *out, struct part name)
{
    const char *first = name.start, *lambdas_end = end_of_lambdas(name);
    bool follows_lambda = false;
    for (struct part scope; next_scope(&name, &scope);) {
        unsigned number = lambda_number(scope, name);
        const char *after_call = follows_lambda ? syntax_after_prefix(scope.start, "operator()") : NULL;
        follows_lambda = number;
        if (!after_call && scope.start != first)
            add(out, whole("::"));
        struct part bare = without_final(unqualified(scope), '(');
        /* `(anonymous namespace)` is no list of parameters. */
        if (lambdas_end && scope.end < lambdas_end && bare.end > bare.start)
            scope = bare;
        if (number)
            add_lambda(out, number);
        else
            add(out, (struct part){after_call ? after_call : scope.start, scope.end});
    }
}

bool plumbing_show(const char *name, char *shown, size_t capacity)
{
    struct part all = whole(name);
    struct output out = {shown, shown + capacity - 1};
    struct callable callable = callable_of(all);
    *shown = '\0';
    if (callable.type.start) {
        add_name(&out, callable.type);
        add(&out, whole(end_of_lambdas(callable.type) == callable.type.end ? "" : "::operator()"));
        add(&out, whole(callable.takes_steps ? " " PLUMBING_STEP : ""));
        return true;
    }
    if (!end_of_lambdas(all) || plumbing_of(name) == PLUMBING_PIPE)
        return false;
    cut_thunk(&all);
    add_name(&out, all);
    return true;
}
