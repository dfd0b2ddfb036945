// Makes up a text, counts its tokens and ranks them. It links no C library, so that all that runs after the
// dynamic loader is in this program or in its shared library.
#include "scanner.h"
#include "system.h"

#include <algorithm>
#include <array>

extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[];

namespace
{

constexpr int TOKEN_COUNT = 3000; // .ci/rebuild looks for this number in the profiles

template <typename Key, size_t size> class Counter
{
  public:
    struct Entry {
        Key key;
        uint32_t count;
    };

    void add(Key key)
    {
        size_t slot = key * 2654435761U % size;
        while (entries[slot].count && entries[slot].key != key)
            slot = (slot + 1) % size;
        entries[slot] = {key, entries[slot].count + 1};
    }

    uint64_t digest_by_rank()
    {
        auto end = std::partition(entries.begin(), entries.end(), [](Entry entry) { return entry.count; });
        std::make_heap(entries.begin(), end, ranks_higher);
        std::sort_heap(entries.begin(), end, ranks_higher);
        uint64_t digest = 0;
        std::for_each(entries.begin(), end, [&](Entry entry) { digest = digest * 31 + entry.key; });
        return digest;
    }

  private:
    static bool ranks_higher(Entry a, Entry b)
    {
        return a.count != b.count ? a.count > b.count : a.key < b.key;
    }

    std::array<Entry, size> entries;
};

uint32_t seed = 1;
std::array<char, 16 * TOKEN_COUNT> text;
Counter<uint32_t, 1024> words;
Counter<uint64_t, 256> numbers;

uint32_t random_below(uint32_t limit)
{
    seed = seed * 1664525 + 1013904223;
    return (seed >> 16) % limit;
}

template <char first, uint32_t choices> char *put_random(char *out, uint32_t length)
{
    return std::generate_n(out, length, [] { return static_cast<char>(first + random_below(choices)); });
}

__attribute__((noinline)) char *put_token(char *out)
{
    uint32_t dice = random_below(100);
    if (dice < 2) {
        *out++ = '"';
        out = put_random<'a', 26>(out, 1 + random_below(12));
        *out++ = '"';
    } else if (dice < 9) {
        out = put_random<'0', 10>(out, 1 + random_below(2));
    } else if (dice < 12) {
        out = put_random<'(', 5>(out, 1);
    } else {
        out = put_random<'a', 2>(out, 2 + random_below(6));
    }
    *out++ = ' ';
    return out;
}

uint64_t count_tokens(const char *next)
{
    uint64_t others = 0;
    for (Token token; (token = next_token(next)).kind != Kind::End;) {
        if (token.kind == Kind::Number)
            numbers.add(token.value);
        else if (token.kind == Kind::Word)
            words.add(token.value);
        else
            others += token.value;
    }
    return others + words.digest_by_rank() + numbers.digest_by_rank();
}

} // namespace

// Writes four 64-bit numbers: its answer, and the addresses of this function, the program and the library.
extern "C" [[noreturn]] void start()
{
    char *out = text.data();
    for (int i = 0; i < TOKEN_COUNT; i++)
        out = put_token(out);
    const uint64_t report[] = {count_tokens(text.data()), reinterpret_cast<uint64_t>(&start),
                               reinterpret_cast<uint64_t>(__ehdr_start),
                               reinterpret_cast<uint64_t>(scanner_base())};
    system_call(CALL_WRITE, 1, report, sizeof report);
    exit_thread();
}
