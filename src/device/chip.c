#include "device/chip.h"

#include <pthread.h>

#include "base/settings.h"
#include "device/profile.h"

static enum ism_chip chosen;

static void read_chip(void)
{
    struct ism_settings settings;
    if (ism_settings_read(&settings) == ISM_OK)
        chosen = (enum ism_chip)settings.hccl_chip;
}

enum ism_chip ism_chosen_chip(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_chip);
    return chosen;
}

unsigned ism_chip_cycles_per_microsecond(void)
{
    return ism_chosen_chip() == ISM_CHIP_950 ? 1000 : ISM_CYCLES_PER_MICROSECOND;
}

int64_t ism_chip_cycles(void)
{
    return (int64_t)(ism_now() / (ISM_MICROSECOND / ism_chip_cycles_per_microsecond()));
}
