#include <string.h>

#include "common/plumbing.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"
#include "tests/unit/reader/suites.h"

#define LAMBDA "ns::f(char const*) const::{lambda(int, long)#1}"
#define HANDLER(callable) "std::_Function_handler<Reply (Request&, int), " callable ">::_M_invoke"
#define THREAD(types) "std::thread::_State_impl<std::thread::_Invoker<std::tuple<" types "> > >::_M_run"
#define LIBCXX_THREAD(types)                                                                                 \
    "std::__1::__thread_proxy<std::__1::tuple<std::__1::unique_ptr<std::__1::__thread_struct>, " types "> >"
#define RECEIVE(handler)                                                                                     \
    "asio::detail::reactive_socket_recv_op<MyBuffers, " handler ", MyExecutor>::do_complete"

static const struct {
    const char *name;
    enum plumbing plumbing;
    const char *shown; /* NULL if it is the name */
} NAMES[] = {
    {"parse", PLUMBING_NONE, NULL},
    {"std::vector<" LAMBDA ">::push_back", PLUMBING_NONE, NULL},
    {"my::std::function<void ()>::swap", PLUMBING_NONE, NULL},
    {"asio::detail::scheduler::run", PLUMBING_NONE, NULL},
    {"f(int)::Local::run", PLUMBING_NONE, NULL},
    {"ns::$_0::run", PLUMBING_NONE, NULL},

    {"Task::operator()", PLUMBING_CALLABLE, NULL},
    {LAMBDA "::operator()", PLUMBING_CALLABLE, "ns::f::lambda"},
    {"f()::{lambda(auto:1)#12}::operator()<int>", PLUMBING_CALLABLE, "f::lambda#12<int>"},
    {"f()::$_2::operator()", PLUMBING_CALLABLE, "f::lambda#3"},
    {"{lambda()#1}::operator()", PLUMBING_CALLABLE, "lambda"},
    {LAMBDA "::operator()(int, long) const::{lambda()#2}::operator()", PLUMBING_CALLABLE,
     "ns::f::lambda::lambda#2"},
    {"Task::operator()() const &::{lambda()#1}::operator()", PLUMBING_CALLABLE, "Task::operator()::lambda"},
    {"(anonymous namespace)::Pool<int>::add<long>(long)::{lambda()#1}::operator()", PLUMBING_CALLABLE,
     "(anonymous namespace)::Pool<int>::add<long>::lambda"},

    {LAMBDA "::_FUN", PLUMBING_STAND_IN, "ns::f::lambda"},
    {"f()::$_0::__invoke", PLUMBING_STAND_IN, "f::lambda"},
    {HANDLER(LAMBDA), PLUMBING_STAND_IN, "ns::f::lambda"},
    {HANDLER("Task<int, long> "), PLUMBING_STAND_IN, "Task<int, long>::operator()"},
    {HANDLER("(anonymous namespace)::Task"), PLUMBING_STAND_IN, "(anonymous namespace)::Task::operator()"},
    {HANDLER("std::reference_wrapper<Task const> "), PLUMBING_STAND_IN, "Task::operator()"},
    {HANDLER("std::_Bind<" LAMBDA " (int, Config)> "), PLUMBING_STAND_IN, "ns::f::lambda"},
    {THREAD(LAMBDA ", Config"), PLUMBING_STAND_IN, "ns::f::lambda"},
    {LIBCXX_THREAD("f()::$_0, Config"), PLUMBING_STAND_IN, "f::lambda"},
    {"std::__1::__function::__func<Task, std::__1::allocator<Task>, Reply (int)>::operator()",
     PLUMBING_STAND_IN, "Task::operator()"},
    {"std::__1::__call_once_proxy<std::__1::tuple<f()::$_3&&> >", PLUMBING_STAND_IN, "f::lambda#4"},
    {RECEIVE(LAMBDA), PLUMBING_STAND_IN, "ns::f::lambda"},
    {"boost::" RECEIVE("boost::asio::executor_binder<Task, MyStrand>"), PLUMBING_STAND_IN,
     "Task::operator()"},
    {RECEIVE("asio::detail::read_op<MyStream, MyBuffers, " LAMBDA ">"), PLUMBING_STAND_IN,
     "ns::f::lambda [I/O step]"},

    /* None of the user's types in these is what they call. */
    {HANDLER("Reply (*)(Request&, int)"), PLUMBING_PIPE, NULL},
    {HANDLER("std::_Bind<Reply (Server::*(Server*, " LAMBDA "))(int) const> "), PLUMBING_PIPE, NULL},
    {HANDLER("std::function<Reply (Request&, int)> "), PLUMBING_PIPE, NULL},
    {HANDLER("int Request::*"), PLUMBING_PIPE, NULL},
    {THREAD("void (*)(Config), Config, " LAMBDA), PLUMBING_PIPE, NULL},
    {THREAD("void (Server::*)() noexcept, Server*"), PLUMBING_PIPE, NULL},
    {LIBCXX_THREAD("void (*)(Config), Config"), PLUMBING_PIPE, NULL},
    {RECEIVE("asio::detail::awaitable_handler<MyExecutor, Reply>"), PLUMBING_PIPE, NULL},
    {"std::_Function_handler<void (), " LAMBDA ">::_M_manager", PLUMBING_PIPE, NULL},
    {"std::__invoke_impl<Reply, " LAMBDA "&>", PLUMBING_PIPE, NULL},
    {"std::call_once<" LAMBDA ">(std::once_flag&)::{lambda()#1}::operator()", PLUMBING_PIPE, NULL},
};

START_TEST(plumbing_is_known_and_named_after_what_it_calls)
{
    g_autofree char *shown = name_as_shown(NAMES[_i].name);
    ck_assert_str_eq(shown, NAMES[_i].shown ? NAMES[_i].shown : NAMES[_i].name);
    ck_assert_int_eq(plumbing_of(NAMES[_i].name), NAMES[_i].plumbing);
}
END_TEST

START_TEST(a_name_matches_as_it_is_shown_at_any_width)
{
    const char *name = NAMES[_i].name;
    for (int width = 4; width <= text_width(name); width++) {
        g_autofree char *shown = name_shorten_shown(name, width), *own = name_shorten(name, width);
        ck_assert_msg(name_matches_list(glob_of(shown), name), "%s", shown);
        ck_assert_msg(name_matches_list(glob_of(own), name), "%s", own);
    }
}
END_TEST

/* The sanitizer sees any read outside the name, and any write outside the room. */
START_TEST(a_damaged_name_is_harmless)
{
    static const char noise[] = "<>(){}:,$_#1 *&";
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) text = g_string_new(NAMES[_i].name);
        for (int i = g_rand_int_range(random, 1, 4); i > 0 && text->len; i--) {
            int at = g_rand_int_range(random, 0, (int)text->len);
            if (g_rand_boolean(random))
                g_string_erase(text, at, g_rand_int_range(random, 0, (int)text->len - at + 1));
            else
                text->str[at] = noise[g_rand_int(random) % strlen(noise)];
        }
        size_t capacity = (size_t)g_rand_int_range(random, 1, 40);
        g_autofree char *name = g_strdup(text->str), *shown = g_malloc(capacity);
        bool is_renamed = plumbing_show(name, shown, capacity);
        ck_assert_uint_lt(strlen(shown), capacity);
        ck_assert(is_renamed || plumbing_of(name) != PLUMBING_STAND_IN);
    }
}
END_TEST

TCase *plumbing_tests(void)
{
    TCase *tests = tcase_create("plumbing");
    ADD_TABLE_TEST(tests, plumbing_is_known_and_named_after_what_it_calls, NAMES);
    ADD_TABLE_TEST(tests, a_name_matches_as_it_is_shown_at_any_width, NAMES);
    ADD_TABLE_TEST(tests, a_damaged_name_is_harmless, NAMES);
    return tests;
}
