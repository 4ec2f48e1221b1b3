/* The bounds-checked calls of C11's Annex K that CANN programs use, and that Linux's C libraries
 * lack. `room` is the size of the destination. A call that fails empties the destination, if it has
 * one; memset_s fills it. */
#ifndef ISOMEM_SECUREC_H
#define ISOMEM_SECUREC_H

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef int errno_t;

#define EOK 0

static inline errno_t memset_s(void *dest, size_t room, int value, size_t count)
{
    if (dest == NULL)
        return EINVAL;
    memset(dest, value, count < room ? count : room);
    return count <= room ? EOK : ERANGE;
}

static inline errno_t memmove_s(void *dest, size_t room, const void *source, size_t count)
{
    if (dest != NULL && source != NULL && count <= room) {
        memmove(dest, source, count);
        return EOK;
    }
    memset_s(dest, room, 0, room);
    return dest == NULL || source == NULL ? EINVAL : ERANGE;
}

static inline errno_t memcpy_s(void *dest, size_t room, const void *source, size_t count)
{
    return memmove_s(dest, room, source, count);
}

/* Copies at most `count` characters, and always ends the string. */
static inline errno_t strncpy_s(char *dest, size_t room, const char *source, size_t count)
{
    if (dest == NULL || room == 0)
        return dest == NULL ? EINVAL : ERANGE;
    size_t length = 0;
    while (source != NULL && length < count && length < room && source[length] != '\0')
        length++;
    if (source == NULL || length == room) {
        dest[0] = '\0';
        return source == NULL ? EINVAL : ERANGE;
    }
    memmove(dest, source, length);
    dest[length] = '\0';
    return EOK;
}

static inline errno_t strcpy_s(char *dest, size_t room, const char *source)
{
    return strncpy_s(dest, room, source, SIZE_MAX);
}

/* Both return the length, or -1 if the text does not fit. */
__attribute__((format(printf, 3, 0))) static inline int
vsprintf_s(char *dest, size_t room, const char *format, va_list arguments)
{
    if (dest == NULL || room == 0)
        return -1;
    const int length = format != NULL ? vsnprintf(dest, room, format, arguments) : -1;
    if (length >= 0 && (size_t)length < room)
        return length;
    dest[0] = '\0';
    return -1;
}

__attribute__((format(printf, 3, 4))) static inline int sprintf_s(char *dest, size_t room,
                                                                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsprintf_s(dest, room, format, arguments);
    va_end(arguments);
    return length;
}

#endif
