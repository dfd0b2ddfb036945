#include "base/digits.h"

/* clang-format off */
#define DECIMAL(a, b, c) {{'0' + (a) + !(a) * ((b) + !(b) * (c)), '0' + !!(a) * (b) + !(a) * (c), '0' + (c)}, \
                          1 + !!((a) + (b)) + !!(a)}
#define TEN(a, b) DECIMAL(a, b, 0), DECIMAL(a, b, 1), DECIMAL(a, b, 2), DECIMAL(a, b, 3), DECIMAL(a, b, 4), \
                  DECIMAL(a, b, 5), DECIMAL(a, b, 6), DECIMAL(a, b, 7), DECIMAL(a, b, 8), DECIMAL(a, b, 9)
#define HUNDRED(a) TEN(a, 0), TEN(a, 1), TEN(a, 2), TEN(a, 3), TEN(a, 4), \
                   TEN(a, 5), TEN(a, 6), TEN(a, 7), TEN(a, 8), TEN(a, 9)
/* clang-format on */

const struct short_decimal short_decimals[] = {HUNDRED(0), HUNDRED(1), HUNDRED(2), HUNDRED(3), HUNDRED(4),
                                               HUNDRED(5), HUNDRED(6), HUNDRED(7), HUNDRED(8), HUNDRED(9)};
