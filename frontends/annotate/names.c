#include "annotate/names.h"

#include "table/names.h"

static bool is_whole(const char *name, size_t size, const char *wanted)
{
    size_t wanted_size = strlen(wanted);
    if (wanted_size > size || memcmp(name, wanted, wanted_size) != 0)
        return false;
    const char *rest = name + wanted_size;
    /* GCC numbers nested functions. */
    bool is_numbered = size - wanted_size > 1 && rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9';
    return wanted_size == size || is_numbered ||
           ((*rest == '.' || *rest == ' ') &&
            without_clone_suffix(td_text_make(name, size)).size <= wanted_size);
}

/* Steps over template arguments or an ABI tag. */
static const char *skip_brackets(const char *at, const char *end)
{
    for (unsigned depth = 0; at < end && (depth || *at == '<' || *at == '['); at++)
        depth += (unsigned)((*at == '<' || *at == '[') - (*at == '>' || *at == ']'));
    return at;
}

/* Whether the name from `at` on is the wanted one, with template arguments that it leaves out, and then
 * nothing but parameters and qualifiers. Rust's older names end in a hash instead. */
static bool ends_as(const char *at, const char *end, const char *wanted)
{
    enum { RUST_HASH_SIZE = sizeof "::h0123456789abcdef" - 1 };
    for (; *wanted; at++, wanted++) {
        if (at < end && *at != *wanted)
            at = skip_brackets(at, end);
        if (at == end || *at != *wanted)
            return false;
    }
    at = skip_brackets(at, end);
    if (end - at == RUST_HASH_SIZE && !memcmp(at, "::h", 3))
        return true;
    if (at < end && *at != '(' && wanted[-1] != ')')
        return false;
    /* What follows the parameters can be a scope, as of a lambda within the function. */
    for (unsigned depth = 0; at < end; at++) {
        depth += (unsigned)((*at == '(') - (*at == ')'));
        if (!depth && *at == ':')
            return false;
    }
    return true;
}

enum name_match match_function(const struct td_function *function, const char *wanted)
{
    const char *name = function->name->data, *end = name + function->name->size;
    if (is_whole(name, function->name->size, wanted) ||
        is_whole(function->linkage_name, strlen(function->linkage_name), wanted))
        return strchr(wanted, '(') ? MATCH_SIGNATURE : MATCH_QUALIFIED;
    unsigned depth = 0;
    for (const char *at = name; at < end; at++) {
        bool follows_scope = at > name && at[-1] == ':';
        if (!depth && (at == name || at[-1] == ' ' || follows_scope) && ends_as(at, end, wanted))
            return follows_scope ? MATCH_LAST_PART : MATCH_QUALIFIED;
        depth += *at == '<' || *at == '(';
        depth -= depth && (*at == '>' || *at == ')');
    }
    return MATCH_NONE;
}
