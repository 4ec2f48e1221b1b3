/* A library of AICPU kernels, which aicpu_kernels.json describes. */
#include <stdint.h>

struct addition {
    uint8_t result;
    int32_t *sum;
    int32_t term;
};

__attribute__((visibility("default"))) unsigned add_term(void *arguments);

unsigned add_term(void *arguments)
{
    const struct addition *addition = arguments;
    *addition->sum += addition->term;
    return addition->result;
}
