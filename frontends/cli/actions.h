/* What the command line can do. */
#ifndef CLI_ACTIONS_H
#define CLI_ACTIONS_H

#include "report.h"

enum exit_status run_dump(struct options *options, struct console *console);
enum exit_status run_extract(struct options *options, struct console *console);
void print_help(struct console *console);
void print_version(struct console *console);

#endif
