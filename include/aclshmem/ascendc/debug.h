/* Printing from a kernel, which here goes straight to standard output. */
#ifndef ISOMEM_ASCENDC_DEBUG_H
#define ISOMEM_ASCENDC_DEBUG_H

#include <stdio.h>

#include "ascendc/cores.h"

namespace isomem
{
/* AscendC's %f takes a short real too. */
template <typename T>
using Printed = typename std::conditional<std::is_class<T>::value, float, T>::type;
} // namespace isomem

namespace AscendC
{

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-security"
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
template <typename... Values> int PRINTF(const char *format, Values... values)
{
    return ::fprintf(stdout, format, static_cast<isomem::Printed<Values>>(values)...);
}
#pragma GCC diagnostic pop

template <typename... Values> int printf(const char *format, Values... values)
{
    return PRINTF(format, values...);
}

/* Printing needs no buffer here. */
template <typename... Arguments> void InitDump(Arguments...)
{
}

/* A fault. */
inline void Trap()
{
    isomem_core_trap(__func__);
}

} // namespace AscendC

using AscendC::PRINTF;

#endif
