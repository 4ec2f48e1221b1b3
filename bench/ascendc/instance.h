/* The CANN instance of the AscendC benchmark. A failure ends the process. */
#ifndef BENCH_ASCENDC_INSTANCE_H
#define BENCH_ASCENDC_INSTANCE_H

struct instance_id {
    int words[64];
};

void instance_make_id(struct instance_id *id);
void instance_open(const struct instance_id *id, int pe, int n_pes);
void instance_close(void);

#endif
