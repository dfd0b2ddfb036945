/* Two units inline this, and reach it by different paths. */
static inline int clamp(int value)
{
    if (value > 1000)
        return never_called(value);
    return value;
}
