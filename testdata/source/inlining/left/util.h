// Has the name of ../right/util.h, and its code on the same line.
namespace left
{
inline long mix(long value)
{
    return value * 31 + (value >> 7);
}
} // namespace left
