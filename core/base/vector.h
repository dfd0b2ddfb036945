/* Sixteen bytes at a time. The compiler's vector types do the arithmetic; these are the moves that it cannot
 * spell portably. */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include "base/common.h"

#if defined(__x86_64__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

typedef uint8_t vector __attribute__((vector_size(16)));
typedef int8_t signed_vector __attribute__((vector_size(16)));

static ALWAYS_INLINE vector vector_load(const void *bytes)
{
    vector value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static ALWAYS_INLINE void vector_store(void *out, vector value)
{
    memcpy(out, &value, sizeof value);
}

static ALWAYS_INLINE vector vector_of_word(uint64_t word)
{
    typedef uint64_t words __attribute__((vector_size(16)));
    return (vector)(words){word, 0};
}

/* Whether this CPU has the instruction behind vector_pick. */
static inline bool vector_can_shuffle(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("ssse3");
#elif defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

/* Byte i of the result is bytes[picks[i]], or 0 where the pick is 0x80. */
static ALWAYS_INLINE vector vector_pick(vector bytes, vector picks, bool can_shuffle)
{
    if (LIKELY(can_shuffle)) {
#if defined(__x86_64__)
        /* The intrinsic could not be inlined into code that must also run without SSSE3. */
        __asm__ volatile("pshufb %1, %0" : "+x"(bytes) : "x"(picks));
        return bytes;
#elif defined(__aarch64__)
        return (vector)vqtbl1q_u8((uint8x16_t)bytes, (uint8x16_t)picks);
#endif
    }
    vector picked = {0};
    for (int i = 0; i < 16; i++)
        picked[i] = picks[i] < 16 ? bytes[picks[i]] : 0;
    return picked;
}

/* a[0], b[0], a[1], b[1] and so on, from the first or the second halves. */
#if defined(__x86_64__)
#define vector_zip_first(a, b) ((vector)_mm_unpacklo_epi8((__m128i)(a), (__m128i)(b)))
#define vector_zip_second(a, b) ((vector)_mm_unpackhi_epi8((__m128i)(a), (__m128i)(b)))
#elif defined(__aarch64__)
#define vector_zip_first(a, b) ((vector)vzip1q_u8((uint8x16_t)(a), (uint8x16_t)(b)))
#define vector_zip_second(a, b) ((vector)vzip2q_u8((uint8x16_t)(a), (uint8x16_t)(b)))
#else
static inline vector vector_zip_from(vector a, vector b, int start)
{
    vector zipped = {0};
    for (int i = 0; i < 16; i++)
        zipped[i] = (i % 2 ? b : a)[start + i / 2];
    return zipped;
}
#define vector_zip_first(a, b) vector_zip_from(a, b, 0)
#define vector_zip_second(a, b) vector_zip_from(a, b, 8)
#endif

#endif
