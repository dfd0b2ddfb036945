/* Which functions a name on the command line means. */
#ifndef ANNOTATE_NAMES_H
#define ANNOTATE_NAMES_H

#include <tracedump/code.h>

/* Only the closest matches that there are get listed. */
enum name_match {
    MATCH_NONE,
    MATCH_LAST_PART, /* `push` for `ns::Stack<int>::push(int)` */
    MATCH_QUALIFIED, /* with its scopes, or mangled; template arguments may be left out */
    MATCH_SIGNATURE, /* the whole C++ name, with its parameters */
};

/* A part or copy that the compiler made, such as `f.cold` or `f.constprop.0`, matches as `f` does. */
enum name_match match_function(const struct td_function *function, const char *wanted);

#endif
