/* The options that stand for what the library's messages name. */
#ifndef CLI_WORDING_H
#define CLI_WORDING_H

/* For td_open_options.wording. */
extern const char *const option_wording[];

#endif
