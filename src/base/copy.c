#include "base/copy.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#include <stdatomic.h>

#include "base/machine.h"

/* The sizes up to which each method beats the C library's; 0 where the CPU lacks it. Any thread may
 * fill them in, all with the same values, and a reader that sees only some still copies right. */
static struct {
    atomic_size_t wide_in_l1;
    atomic_size_t wide_in_l2;
    atomic_size_t beyond_l2;
    atomic_size_t string;
    atomic_size_t cached; /* 0 until they are known */
} limits;

static size_t limit(const atomic_size_t *which)
{
    return atomic_load_explicit(which, memory_order_relaxed);
}

static ISM_COLD void choose_limits(void)
{
    const unsigned fast_strings = 1U << 9;
    unsigned leaf[4] = {0};
    __get_cpuid_count(7, 0, &leaf[0], &leaf[1], &leaf[2], &leaf[3]);
    /* CPUs older than this feature lower their clock for 512-bit registers. */
    const bool wide = __builtin_cpu_supports("avx512vbmi2");
    const struct ism_caches caches = ism_caches();
    limits.wide_in_l1 = wide ? caches.first / 2 : 0;
    limits.wide_in_l2 = wide ? caches.second / 2 : 0;
    limits.beyond_l2 = caches.second / 4;
    /* A larger last cache than that is shared by dozens of cores. */
    const size_t cached = ism_min(caches.last / 2, 16 * ISM_MIB);
    limits.string = (leaf[1] & fast_strings) != 0 ? cached : 0;
    limits.cached = cached;
}

static size_t bytes_to_next_line(const char *address)
{
    return -(uintptr_t)address % ISM_CACHE_LINE;
}

/* Aligned stores, between an unaligned first and last piece. */
__attribute__((target("avx512f"))) static void copy_wide(char *dest, const char *source,
                                                         size_t size)
{
    enum {
        STEP = 4 * ISM_CACHE_LINE
    };
    _mm512_storeu_si512(dest, _mm512_loadu_si512(source));
    size_t at = bytes_to_next_line(dest);
    for (; at + STEP <= size; at += STEP) {
        const __m512i a = _mm512_loadu_si512(source + at);
        const __m512i b = _mm512_loadu_si512(source + at + 64);
        const __m512i c = _mm512_loadu_si512(source + at + 128);
        const __m512i d = _mm512_loadu_si512(source + at + 192);
        _mm512_store_si512(dest + at, a);
        _mm512_store_si512(dest + at + 64, b);
        _mm512_store_si512(dest + at + 128, c);
        _mm512_store_si512(dest + at + 192, d);
    }
    for (; at < size; at += ISM_CACHE_LINE) {
        const size_t piece = ism_min(at, size - ISM_CACHE_LINE);
        _mm512_storeu_si512(dest + piece, _mm512_loadu_si512(source + piece));
    }
}

static void copy_string(char *dest, const char *source, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(dest), "+S"(source), "+c"(size) : : "memory");
}

static void copy_past_cache(char *dest, const char *source, size_t size)
{
    size_t at = bytes_to_next_line(dest);
    memcpy(dest, source, at);
    for (; at + ISM_CACHE_LINE <= size; at += ISM_CACHE_LINE) {
        /* The CPU's own prefetcher stops at the end of each page. */
        __builtin_prefetch(source + ism_min(at + 4 * ISM_KIB, size), 0, 2);
        const __m128i *from = (const __m128i *)(source + at);
        __m128i *to = (__m128i *)(dest + at);
        _mm_stream_si128(to, _mm_loadu_si128(from));
        _mm_stream_si128(to + 1, _mm_loadu_si128(from + 1));
        _mm_stream_si128(to + 2, _mm_loadu_si128(from + 2));
        _mm_stream_si128(to + 3, _mm_loadu_si128(from + 3));
    }
    /* These stores alone may pass later ones on x86, such as the flag that announces them. */
    _mm_sfence();
    memcpy(dest + at, source + at, size - at);
}

/* Some CPUs are very slow at string moves between unlike alignments. */
static bool suits_string(const char *dest, const char *source, size_t size)
{
    return ((uintptr_t)dest - (uintptr_t)source) % ISM_CACHE_LINE == 0 &&
           size < limit(&limits.string);
}

static ISM_NOINLINE void copy_beyond_l1(char *dest, const char *source, size_t size)
{
    if (limit(&limits.cached) == 0)
        choose_limits();
    const bool large = size > limit(&limits.beyond_l2);
    if (large && size <= limit(&limits.wide_in_l2))
        copy_wide(dest, source, size);
    else if (large && suits_string(dest, source, size))
        copy_string(dest, source, size);
    else if (size >= limit(&limits.cached))
        copy_past_cache(dest, source, size);
    else
        memcpy(dest, source, size);
}

void ism_copy_large(void *dest, const void *source, size_t size)
{
    const bool overlap = (uintptr_t)dest - (uintptr_t)source + size - 1 < 2 * size - 1;
    if (ISM_UNLIKELY(overlap))
        memmove(dest, source, size);
    else if (size <= limit(&limits.wide_in_l1))
        copy_wide(dest, source, size);
    else
        copy_beyond_l1(dest, source, size);
}

/* A string move takes whole lines from the reader's cache without fetching what they held. */
void ism_copy_for_reader(void *dest, const void *source, size_t size)
{
    if (size >= ISM_KIB && dest != source && suits_string(dest, source, size))
        copy_string(dest, source, size);
    else
        ism_copy(dest, source, size);
}

#else

void ism_copy_large(void *dest, const void *source, size_t size)
{
    memmove(dest, source, size);
}

void ism_copy_for_reader(void *dest, const void *source, size_t size)
{
    ism_copy(dest, source, size);
}

#endif

ISM_INLINE void copy_blocks(char *dest, const char *source, const struct ism_strides *strides,
                            size_t size)
{
    const ptrdiff_t blocks = (ptrdiff_t)strides->blocks;
    const ptrdiff_t dest_stride = strides->dest_stride;
    const ptrdiff_t source_stride = strides->source_stride;
    for (ptrdiff_t i = 0; i < blocks; i++)
        ism_copy(dest + i * dest_stride, source + i * source_stride, size);
}

void ism_copy_strided(void *dest, const void *source, const struct ism_strides *strides)
{
    /* A constant size turns each block into one load and one store. */
    if (strides->size == 4)
        copy_blocks(dest, source, strides, 4);
    else if (strides->size == 8)
        copy_blocks(dest, source, strides, 8);
    else if (strides->size == 16)
        copy_blocks(dest, source, strides, 16);
    else
        copy_blocks(dest, source, strides, strides->size);
}
