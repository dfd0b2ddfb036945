// Has the name of ../left/util.h, and its code on the same line.
namespace right
{
inline long mix(long value)
{
    return value % 1021 ^ value << 3;
}
} // namespace right
