/* A table of symbols. */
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
    uint64_t hidden_size;                  /* how much of it lies below `address`, under other code */
    const char *name;                      /* NULL only marks where the symbol before it ends */
    _Atomic(const struct td_text *) shown; /* demangled when first wanted */
    uint32_t outer;                        /* the index plus one of a symbol that it starts within */
    uint32_t strength : 31;
    bool is_label : 1; /* has no size: it ends at the next symbol, or at `end` */
};

enum symbol_sort { SYMBOLS_OF_CODE, SYMBOLS_OF_DATA, SYMBOLS_OF_MARKERS };

/* A zeroed table is empty. */
struct symbols {
    enum symbol_sort sort; /* which it takes from a source that has both */
    ARRAY(struct symbol) list;
    ARRAY(uint64_t) milestones; /* the address of every few symbols, so that a search touches less memory */
    struct arena names;
    bool exhausted; /* memory ran out */
};

/* With a size of 0 the symbol is a label that reaches `limit` at most. The name is copied. */
void symbols_add(struct symbols *symbols, struct string name, uint64_t address, uint64_t size, uint64_t limit,
                 uint32_t strength);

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
