/* A table of symbols.
 *
 * Symbols are added in any order. Finishing sorts them, keeps the best name for each address, and divides the
 * addresses into equal buckets, about one for each symbol, so that a look-up reads little memory. */
#ifndef PLACES_SYMBOLS_H
#define PLACES_SYMBOLS_H

#include "base/arena.h"
#include "base/array.h"
#include "base/cursor.h"
#include "base/table.h"

#include <stdatomic.h>
#include <tracedump/item.h>

/* Of several names for one address, the strongest is shown. */
enum strength { STRENGTH_WEAK, STRENGTH_LOCAL, STRENGTH_GLOBAL };

struct symbol {
    uint64_t address, end;
    const char *name;                      /* NULL only marks where the symbol before it ends */
    _Atomic(const struct td_text *) shown; /* demangled when first wanted */
    uint32_t outer;                        /* the index plus one of a symbol that it starts within */
    uint8_t strength;
    bool is_label;     /* has no size: it ends at the next symbol, or at `end` */
    bool is_ambiguous; /* several functions of a JIT map lay here, and the name is that of two of them */
    bool is_fragment;  /* the rest of the function is ambiguous, and `outer` is this part's offset in it */
};

enum symbol_kind { SYMBOLS_OF_CODE, SYMBOLS_OF_DATA, SYMBOLS_OF_MARKERS };

/* A zeroed table is empty. */
struct symbols {
    enum symbol_kind kind; /* which it takes from a source that has both */
    ARRAY(struct symbol) list;
    uint32_t *buckets; /* how many symbols lie before each, and then how many there are */
    uint64_t bucket_base;
    size_t last_bucket;
    unsigned bucket_bits;
    struct arena names;
    bool exhausted; /* memory ran out */
};

/* With a size of 0 the symbol is a label that reaches `limit` at most. The name is copied. */
void symbols_add(struct symbols *symbols, struct string name, uint64_t address, uint64_t size, uint64_t limit,
                 enum strength strength);

/* The same for a name that outlasts the table, and is not copied. */
static inline void symbols_add_lasting(struct symbols *symbols, const char *name, uint64_t address,
                                       uint64_t size, uint64_t limit, enum strength strength)
{
    struct symbol symbol = {.address = address,
                            .end = size ? add_saturating(address, size) : limit,
                            .name = name,
                            .strength = (uint8_t)strength,
                            .is_label = !size};
    symbols->exhausted |= !ARRAY_PUSH(symbols->list, symbol);
}

/* Where the function or variable starts. */
static inline uint64_t symbol_start(const struct symbol *symbol)
{
    return symbol->address - (symbol->is_fragment ? symbol->outer : 0);
}

/* Call it after the last symbols_add. */
void symbols_finish(struct symbols *symbols);
struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);
void symbols_free(struct symbols *symbols);

/* The other way round: from a name to its address. A zeroed one is empty. */
struct symbol_names {
    struct table table;
};

/* Adds the symbols of a table that is not yet finished, each moved by `shift`. False when memory runs out. */
bool symbol_names_add(struct symbol_names *names, const struct symbols *symbols, uint64_t shift,
                      bool takes_locals);

/* 0 if no symbol has the name, or if several at different addresses do. */
uint64_t symbol_names_find(const struct symbol_names *names, const char *name);

/* NULL unless the name is a mangled one. The caller frees it. */
char *demangle(const char *name);

#endif
