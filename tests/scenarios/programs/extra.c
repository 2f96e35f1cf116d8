/* A second source file, to be built with other flags than the first. */
int extra(int x)
{
    return x + 1;
}
