/* Where PE 0 listens when no address is given. */
#ifndef ISM_BOOTSTRAP_INTERFACE_H
#define ISM_BOOTSTRAP_INTERFACE_H

#include "base/interfaces.h"
#include "base/status.h"

/* `wanted` is name, name:inet4 or name:inet6. If it is empty, the interfaces are searched, and
 * loopback is the last resort, with a warning. */
enum ism_status ism_interface_choose(const char *wanted, struct ism_interface *chosen);

#endif
