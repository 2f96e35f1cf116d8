#include "common/globs.h"

#include "tests/unit/preload/suites.h"

enum { SEEDS = 5, TRIES = 20000, LONGEST = 8 };

static const struct {
    const char *list, *name;
    bool matches;
} EXAMPLES[] = {
    {"", "parse", false},
    {",", "parse", false},
    {"parse", "parse", true},
    {"parse", "Parse", false},
    {"parse", "parse_all", false},
    {"parse", "reparse", false},
    {"a, parse ,b", "parse", true},
    {"a,,parse,", "parse", true},
    {"p[a]rse", "parse", false},
    {"area", "geo::Box::area", true},
    {"Box::area", "geo::Box::area", true},
    {"ox::area", "geo::Box::area", false},
    {"Box", "geo::Box::area", false},
    {"geo::*", "geo::Box::area", true},
    {"~Box", "geo::Box::~Box", true},
    {"~Box", "geo::Box::Box", false},
    {"read::lambda", "Session::read::lambda [I/O step]", true},
    {"~ …Box::area †", "geo::Box::area", true},
    {"helper", "(anonymous namespace)::helper", true},
    {"name", "geo::name[abi:cxx11]", true},
    {"std::map::find", "std::map<int, std::pair<int, int> >::find", true},
    {"map<int,std::pair<int,int>>::find", "std::map<int, std::pair<int, int> >::find", true},
    {"map<int, long>::find", "std::map<int, int>::find", false},
    {"pair<int, long>::swap, other", "other", true},
    {"pair<int, other, long>", "other", false},
    {"string*", "hash<std::string>", false},
    {"operator<, other", "other", true},
    {"operator<<, other", "other", true},
    {"operator->, other", "other", true},
    {"operator<", "Box::operator<", true},
    {"operator<", "Box::operator<<", false},
    {"operator<<", "Box::operator<< <int>", true},
    {"operator", "Box::operator<", false},
    {"operator()", "main::{lambda(int, int)#1}::operator()", true},
    {"operator[]", "std::vector<int>::operator[]", true},
    {"operator new", "Pool::operator new", true},
    {"unclosed<a, b", "b", false},
    {"operator,", "Box::operator,", true},
    {"string", "Box::operator std::string", false},
    {"name[abi:cxx11]", "geo::name", true},
    {"caf?", "café", true},
    {"caf??", "café", false},
    {"*??", "語", false},
    {"", "", false},
};

START_TEST(names_match_as_people_type_them)
{
    ck_assert_msg(glob_list_matches_name(glob_of(EXAMPLES[_i].list), EXAMPLES[_i].name) ==
                      EXAMPLES[_i].matches,
                  "'%s' on '%s'", EXAMPLES[_i].list, EXAMPLES[_i].name);
}
END_TEST

START_TEST(a_list_ends_where_it_is_told_to)
{
    const char *text = " a , f<b, c>,,last<=1ms,more>";
    g_autoptr(GString) found = g_string_new(NULL);
    for (struct glob list = {text, strchr(text, '=')}, pattern; glob_next(&list, &pattern);)
        g_string_append_printf(found, "[%.*s]", (int)(pattern.end - pattern.start), pattern.start);
    ck_assert_str_eq(found->str, "[a][f<b, c>][][last<]");
}
END_TEST

static void fill(char *text, GRand *random, const char *alphabet)
{
    int length = g_rand_int_range(random, 1, LONGEST + 1);
    for (int i = 0; i < length; i++)
        text[i] = alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))];
    text[length] = 0;
}

START_TEST(wildcards_agree_with_glib)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    for (int i = 0; i < TRIES; i++) {
        char pattern[LONGEST + 1], name[LONGEST + 1];
        fill(pattern, random, "ab*?");
        fill(name, random, "ab");
        EXPECT(glob_matches_text(glob_of(pattern), name) == g_pattern_match_simple(pattern, name),
               "'%s' on '%s'", pattern, name);
    }
}
END_TEST

TCase *globs_tests(void)
{
    TCase *tests = tcase_create("globs");
    ADD_TABLE_TEST(tests, names_match_as_people_type_them, EXAMPLES);
    tcase_add_test(tests, a_list_ends_where_it_is_told_to);
    tcase_add_loop_test(tests, wildcards_agree_with_glib, 0, SEEDS);
    return tests;
}
