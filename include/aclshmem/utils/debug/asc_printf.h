/* Its names are in ascendc/debug.h. */
#include "kernel_operator.h"
