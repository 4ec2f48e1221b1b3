/* The jobs that are checked, and the queues on which their transfers wait for a quiet. */
#ifndef ISM_SANITIZER_JOB_H
#define ISM_SANITIZER_JOB_H

#include "sanitizer/actor.h"
#include "sanitizer/shadow.h"

/* One queue's transfers to one PE. Each fence or quiet that follows a transfer ends a period. */
struct ism_queue_target {
    _Atomic uint32_t
        state; /* twice the periods that have ended, plus 1 if this one has been used */
    _Atomic uint16_t
        channels[2]; /* components, made on first use: for what a fence orders, and the rest */
};

/* An OpenSHMEM context, or an engine of CANN. A queue that has ended serves a later context. */
struct ism_queue {
    _Atomic uintptr_t handle; /* the context, or the ism_engine_kind */
    uintptr_t team;
    bool in_shared_domain;
    struct ism_queue *next;
    struct ism_queue_target targets[];
};

struct ism_checked_job {
    _Atomic(const struct ism_job *) job; /* NULL once it has stopped; then the record is reused */
    bool is_cann;
    int n_pes;
    uint64_t identity;     /* the same on all its PEs */
    int32_t *processes;    /* by PE */
    _Atomic uint32_t lock; /* held to add or end a queue, and for the counts */
    _Atomic(struct ism_queue *) queues;
    void *collective_counts; /* a tree, by team */
    struct ism_checked_job *next;
};

void ism_checked_job_start(const struct ism_job *job, ism_race_allgather *allgather);
void ism_checked_job_stop(const struct ism_job *job);

/* For kernels that run without a job. */
void ism_checker_start_alone(void);

/* NULL if that job is not checked. One that is not running stands for kernels that need none. */
struct ism_checked_job *ism_checked_job(const struct ism_job *job);
struct ism_checked_job *ism_first_checked_job(void);

struct ism_spot ism_spot_at(const struct ism_checked_job *checked, int pe, struct ism_place place);

/* Where all PEs of the job find a key. Keys may share a spot, which can only hide races. */
struct ism_spot ism_spot_of_key(const struct ism_checked_job *checked, uint64_t key);

/* Makes it if need be. NULL without memory. */
struct ism_queue *ism_queue_of(struct ism_checked_job *checked, uintptr_t handle);
void ism_queue_end(struct ism_queue *queue);

/* Counts a collective of that team, and gives its number. */
uint64_t ism_count_collective(struct ism_checked_job *checked, uint64_t team);

#endif
