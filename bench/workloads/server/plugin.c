/* What the server loads and unloads. Its requests never call it. */
int plugin_entry(int x)
{
    return x + 1;
}
