/* The Ascend chip that the process stands in for, where programs can tell the difference. */
#ifndef ISM_DEVICE_CHIP_H
#define ISM_DEVICE_CHIP_H

#include <stdint.h>

/* In the order of ISOMEM_HCCL_CHIP's forms. */
enum ism_chip {
    ISM_CHIP_ANY,
    ISM_CHIP_A2,
    ISM_CHIP_A3,
    ISM_CHIP_950
};

/* The first call reads the settings. After a mistake in them, which it logs, it is ISM_CHIP_ANY. */
enum ism_chip ism_chosen_chip(void);

/* That chip's cycle counter. Programs derive its rate from the SoC's name. */
unsigned ism_chip_cycles_per_microsecond(void);
int64_t ism_chip_cycles(void);

#endif
