#include "scanner.h"

extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[];

namespace
{

template <char first, char last> bool is_between(char c)
{
    return c >= first && c <= last;
}

template <uint32_t radix, typename Belongs> uint32_t fold(const char *&text, Belongs belongs)
{
    uint32_t value = 0;
    for (; belongs(*text); text++) {
        if (*text == '\\' && text[1])
            value ^= static_cast<uint32_t>(*++text) << 8;
        else
            value = value * radix + static_cast<uint32_t>(*text - '0');
    }
    return value;
}

} // namespace

Token next_token(const char *&text)
{
    while (*text == '\n' || *text == ' ')
        text++;
    if (*text == '#') {
        fold<1>(text, [](char c) { return c && c != '\n'; });
        return {Kind::Mark, '#'};
    }
    if (*text == '"') {
        uint32_t hash = fold<33>(++text, [](char c) { return c && c != '"'; });
        text += *text == '"';
        return {Kind::Quoted, hash};
    }
    if (is_between<'0', '9'>(*text))
        return {Kind::Number, fold<10>(text, is_between<'0', '9'>)};
    if (is_between<'a', 'z'>(*text))
        return {Kind::Word, fold<31>(text, is_between<'a', 'z'>)};
    return *text ? Token{Kind::Mark, static_cast<uint32_t>(*text++)} : Token{Kind::End, 0};
}

const void *scanner_base()
{
    return __ehdr_start;
}
