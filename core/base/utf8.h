/* Text from a file can hold any bytes. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/common.h"

/* The length of the well-formed character that starts `bytes`, or 0. */
size_t utf8_character_at(const uint8_t *bytes, size_t left, uint32_t *code);

/* The most that put_valid_utf8 writes for `size` bytes, with room for a NUL. */
#define VALID_UTF8_SIZE(size) (4 * (size_t)(size) + 1)

/* Copies text, with \xNN for each byte that is no part of a character. Returns the end. */
char *put_valid_utf8(char *out, const char *text, size_t size);

#endif
