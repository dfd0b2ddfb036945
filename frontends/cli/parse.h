#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include "options.h"

/* False after a complaint. Either way options->arena must be freed. */
bool options_parse(struct options *options, int argc, char **argv);

/* Whether they ask for a timeline, a flame graph or a table of calls. */
bool options_need_calls(const struct options *options);

#endif
