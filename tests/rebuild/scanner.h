// The shared library's interface: it splits text into tokens.
#ifndef SCANNER_H
#define SCANNER_H

#include <cstdint>

enum class Kind { End, Word, Number, Quoted, Mark };

struct Token {
    Kind kind;
    uint32_t value; // a number's own, or else a hash
};

Token next_token(const char *&text);

// Where the library was loaded.
const void *scanner_base();

#endif
