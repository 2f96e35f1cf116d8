#include "tests/unit/reader/suites.h"

enum { TIME_LIMIT_S = 60 };

int main(void)
{
    TCase *cases[] = {cost_tests(),   damage_tests(), diff_tests(),    estimates_tests(), figures_tests(),
                      filter_tests(), live_tests(),   merge_tests(),   names_tests(),     plumbing_tests(),
                      notes_tests(),  slow_tests(),   threads_tests(), views_tests()};
    Suite *suite = suite_create("reader");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        tcase_set_timeout(cases[i], TIME_LIMIT_S);
        suite_add_tcase(suite, cases[i]);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
