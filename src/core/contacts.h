/* What PEs must know of each other to make contact. Each host gets one copy of it, so that a first
 * contact does not ask the hub, which may be busy, or stopped with PE 0. */
#ifndef ISM_CORE_CONTACTS_H
#define ISM_CORE_CONTACTS_H

#include "core/job.h"

/* Both are collective, in a job of several hosts: before its network opens, and once it has exposed
 * the globals. */
enum ism_status ism_contacts_survey(struct ism_job *job);
enum ism_status ism_contacts_share(struct ism_job *job);

/* Collective: every PE has made an allocation that ends at `end`, and so may have new RDMA keys. */
void ism_contacts_refresh(struct ism_job *job, enum ism_region_id heap, size_t end);

/* Whether this PE has an RDMA link, and so registers its heaps. */
bool ism_has_rdma(struct ism_job *job);

#endif
