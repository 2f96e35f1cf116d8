#include <string.h>

#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"
#include "tests/unit/reader/draft.h"
#include "tests/unit/reader/suites.h"

#define PUSH_BACK "_ZNSt6vectorIiSaIiEE9push_backERKi"

static const char *const SYMBOLS[][3] = {
    {"f", "f", "f"},
    {"step.constprop.0", "step", "step.constprop.0"},
    {"step.llvm.123", "step", "step.llvm.123"},
    {"_ZNK3geo3Box4areaEi", "geo::Box::area", "geo::Box::area(int) const"},
    {"_ZN3geo4stepEv.lto_priv.0", "geo::step", "geo::step() [clone .lto_priv.0]"},
    {"_Z3maxIiET_S0_S0_", "max<int>", "int max<int>(int, int)"},
    {"_Z4nameB5cxx11v", "name", "name[abi:cxx11]()"},
    {"_ZN3BoxltERKS_", "Box::operator<", "Box::operator<(Box const&)"},
    {"_Z3jobPZ3jobiE13_Z3jobi.Frame.actor", "job", "job(job(int)::_Z3jobi.Frame*) [clone .actor]"},
    {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::fmt::write"},
    {"_Zbroken", "_Zbroken", "_Zbroken"},
    {"a\033[2J\xff", "a\\x1b[2J�", "a\\x1b[2J�"},
};

START_TEST(symbols_give_a_name_and_a_signature)
{
    g_autofree char *name = name_from_symbol(SYMBOLS[_i][0]);
    g_autofree char *signature = name_signature(SYMBOLS[_i][0]);
    ck_assert_str_eq(name, SYMBOLS[_i][1]);
    ck_assert_str_eq(signature, SYMBOLS[_i][2]);
}
END_TEST

START_TEST(a_symbol_of_several_kilobytes_is_demangled)
{
    g_autoptr(GString) symbol = g_string_new("_ZN3BoxI");
    for (int i = 0; i < 300; i++)
        g_string_append(symbol, "8Argument");
    g_autofree char *name = name_from_symbol(g_string_append(symbol, "E4areaEv")->str);
    ck_assert(g_str_has_prefix(name, "Box<Argument, ") && g_str_has_suffix(name, ">::area"));
}
END_TEST

static const char *const HUGE_SYMBOLS[][4] = {
    {"_Z5visitI", "8Argument", "EvT_", "visit<…>"},
    {"_ZNK3geo3BoxI", "8Argument", "E4areaEv", "geo::Box<…>::area"},
    {"_ZN3BoxI", "P", "iEC2Ev", "Box<…>::Box"},
    {"_ZZ3runI", "8Argument", "EvT_ENKUlvE_clEv", "run<…>::{lambda()#1}::operator()"},
};

START_TEST(a_symbol_too_large_to_print_keeps_all_but_its_template_arguments)
{
    g_autoptr(GString) symbol = g_string_new(HUGE_SYMBOLS[_i][0]);
    for (int i = 0; i < 100000; i++)
        g_string_append(symbol, HUGE_SYMBOLS[_i][1]);
    g_autofree char *name = name_from_symbol(g_string_append(symbol, HUGE_SYMBOLS[_i][2])->str);
    ck_assert_str_eq(name, HUGE_SYMBOLS[_i][3]);
}
END_TEST

START_TEST(a_symbol_that_doubles_at_each_step_is_cut)
{
    g_autoptr(GString) symbol = g_string_new("_Z1f1pIiiE");
    for (const char *step = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *step; step++)
        g_string_append_printf(symbol, "S_IS%c_S%c_E", *step, *step);
    g_autofree char *signature = name_signature(symbol->str);
    ck_assert(g_str_has_prefix(signature, "f(p<int, int>, ") && g_str_has_suffix(signature, "..."));
    ck_assert_uint_lt(strlen(signature), 20000);
}
END_TEST

static const struct {
    const char *name;
    int width;
    const char *shortened;
} SHORTENINGS[] = {
    {"std::vector<int>::push_back", 40, "std::vector<int>::push_back"},
    {"std::vector<int, std::allocator<int> >::push_back", 30, "std::vector<…>::push_back"},
    {"std::vector<int, std::allocator<int> >::push_back", 20, "…vector::push_back"},
    {"std::vector<int, std::allocator<int> >::push_back", 10, "…push_back"},
    {"std::operator<< <std::char_traits<char> >", 15, "std::operator<<"},
    {"ns::Box<ns::Side>::operator->", 16, "…Box::operator->"},
    {"run(std::string)::{lambda(std::size_t)#1}::operator()", 27, "…{lambda(…)#1}::operator()"},
    {"shop::Server::start::lambda#2", 16, "…start::lambda#2"},
    {"shop::Server::start::lambda#2", 12, "star…ambda#2"},
    {"shop::Server::lambda_count", 14, "…lambda_count"},
    {"duk_js_execute_bytecode", 12, "duk_…ytecode"},
};

START_TEST(names_lose_template_arguments_and_then_scopes)
{
    g_autofree char *shortened = name_shorten(SHORTENINGS[_i].name, SHORTENINGS[_i].width);
    ck_assert_str_eq(shortened, SHORTENINGS[_i].shortened);
}
END_TEST

static const struct {
    const char *glob, *symbol;
    bool matches;
} GLOBS[] = {
    {"push_back", PUSH_BACK, true},
    {"std::vector::push_back", PUSH_BACK, true},
    {"vector<int,std::allocator<int>>::push_back", PUSH_BACK, true},
    {"std::*", PUSH_BACK, true},
    {"other, push_b?ck", PUSH_BACK, true},
    {"push_back(int const&)", PUSH_BACK, true},
    {"push_back(long)", PUSH_BACK, false},
    {"back", PUSH_BACK, false},
    {"allocator*", PUSH_BACK, false},
    {"Box::area(int)", "_ZNK3geo3Box4areaEi", true},
    {"Box::operator[]", "_ZN3BoxixEi", true},
    {"operator<,x", "_ZN3BoxltERKS_", true},
    {"operator()", "_ZN3BoxclEi", true},
    {"std::*", "_Z4makeIiESt6vectorIT_SaIS1_EEv", false},
    {"std::vector<…>::push_back †", PUSH_BACK, true},
    {"…back", PUSH_BACK, false},
    {"main::lambda", "_ZZ4mainENKUliE_clEi", true},
    {"main::lambda", "_ZZ4mainENKUliE0_clEi", false},
    {"main::lambda*", "_ZZ4mainENKUliE0_clEi", true},
};

START_TEST(globs_match_names_as_people_type_them)
{
    struct globs *globs = globs_of(GLOBS[_i].glob);
    struct symbol symbol = symbols_describe(NULL, 0, GLOBS[_i].symbol);
    ck_assert(globs_match_function(globs, &symbol) == GLOBS[_i].matches);
    symbol_clear(&symbol);
    globs_free(globs);
}
END_TEST

START_TEST(any_bytes_become_clean_text_of_any_width)
{
    static const char *const harmful[] = {"\033",     "\r",           "\n",           "\x7f",
                                          "\xc2\x9b", "\342\200\256", "\342\201\246", "\342\200\250"};
    static const char *const pieces[] = {
        "\xff", "\xe2", "<", ">", "(", ")", "::", "operator", "a", " ", "語", "é", "\xcc\x81"};
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) raw = g_string_new(NULL);
        for (int i = g_rand_int_range(random, 0, 30); i > 0; i--)
            g_string_append(raw, g_rand_int(random) % 8
                                     ? pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]
                                     : harmful[g_rand_int(random) % G_N_ELEMENTS(harmful)]);
        g_autofree char *clean = text_clean(raw->str);
        ck_assert(g_utf8_validate(clean, -1, NULL));
        for (size_t i = 0; i < G_N_ELEMENTS(harmful); i++)
            ck_assert_ptr_null(strstr(clean, harmful[i]));
        int width = g_rand_int_range(random, 1, 40);
        g_autofree char *shortened = name_shorten(clean, width);
        ck_assert(g_utf8_validate(shortened, -1, NULL));
        ck_assert_int_le(text_width(shortened), width);
    }
}
END_TEST

TCase *names_tests(void)
{
    TCase *tests = tcase_create("names");
    ADD_TABLE_TEST(tests, symbols_give_a_name_and_a_signature, SYMBOLS);
    tcase_add_test(tests, a_symbol_of_several_kilobytes_is_demangled);
    ADD_TABLE_TEST(tests, a_symbol_too_large_to_print_keeps_all_but_its_template_arguments, HUGE_SYMBOLS);
    tcase_add_test(tests, a_symbol_that_doubles_at_each_step_is_cut);
    ADD_TABLE_TEST(tests, names_lose_template_arguments_and_then_scopes, SHORTENINGS);
    ADD_TABLE_TEST(tests, globs_match_names_as_people_type_them, GLOBS);
    tcase_add_loop_test(tests, any_bytes_become_clean_text_of_any_width, 0, 5);
    return tests;
}
