/* Hooks that a program brings along, which take precedence over any preloaded ones. */
__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *call_site)
{
    (void)function, (void)call_site;
}

__attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *function, void *call_site)
{
    (void)function, (void)call_site;
}
