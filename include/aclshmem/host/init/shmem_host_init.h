/* Starting and ending instances. An instance is a job with its own PE numbers, heaps and teams; all
 * other calls act on the active one. Call these from one thread at a time, and not in a kernel
 * unless they say so. */
#ifndef ISOMEM_SHMEM_HOST_INIT_H
#define ISOMEM_SHMEM_HOST_INIT_H

#include "host/shmem_host_def.h"

ISOMEM_API_BEGIN

/* Collective. Starts the instance attr->instance_id and makes it active. The first flag that is set
 * says how the PEs meet:
 *   UNIQUEID  comm_args points to a unique id
 *   MPI       comm_args points to an MPI_Comm, or is NULL for MPI_COMM_WORLD
 *   DEFAULT   PE 0 listens at ip_port. Only if that is not valid is comm_args read, as a unique id
 * An instance above 0 that meets at ip_port gives port 0 there. The port becomes the start of
 * SHMEM_INSTANCE_PORT_RANGE plus the instance's id, and is written back.
 * A bad attribute or setting is ACLSHMEM_INVALID_PARAM or _VALUE. An instance that runs already, or
 * PEs that cannot meet or disagree, are ACLSHMEM_INNER_ERROR. */
int aclshmemx_init_attr(aclshmemx_bootstrap_t flags, aclshmemx_init_attr_t *attr);

/* An aclshmemx_init_status_t, of the active instance. */
int aclshmemx_init_status(void);

/* Call it on PE 0, which starts to listen, and hand the bytes to the other PEs. */
int aclshmemx_get_uniqueid(aclshmemx_uniqueid_t *uid);

/* Sets those three fields, and comm_args to `uid`, which must last until the init. */
int aclshmemx_set_attr_uniqueid_args(int my_pe, int n_pes, int64_t local_mem_size,
                                     aclshmemx_uniqueid_t *uid, aclshmemx_init_attr_t *attr);

/* Collective. They wait for the instance's work on every stream, end the active or the named
 * instance, and make instance 0 active. An id that is not running is ACLSHMEM_INNER_ERROR, unless
 * it is 0 or no instance runs. */
int aclshmem_finalize(void);
int aclshmemx_finalize(uint64_t instance_id);

/* The active instance of the whole process; never NULL. A kernel starts with the one that was
 * active at its launch, and there a choice holds for the calling block alone. Choosing one is not
 * collective; one that is not running is ACLSHMEM_INNER_ERROR. */
aclshmem_instance_ctx *aclshmemx_instance_ctx_get(void);
int aclshmemx_instance_ctx_set(uint64_t instance_id);
#define aclshmemx_instance_ctx_set_impl aclshmemx_instance_ctx_set

/* Before the first init: checks a count of queue pairs for RoCE, UDMA or SDMA. It has no other
 * effect, since every engine takes calls from all blocks at once. A count out of range is
 * ACLSHMEM_INVALID_VALUE; another engine, or a running instance, is ACLSHMEM_NOT_SUPPORTED. */
int aclshmemx_set_qp_num(data_op_engine_type_t engine, uint32_t count);

/* The interface's version, and its name in at most ACLSHMEM_MAX_NAME_LEN bytes. With a NULL,
 * nothing is written. */
void aclshmem_info_get_version(int *major, int *minor);
void aclshmem_info_get_name(char *name);

/* Every PE exits with `status`. Before init it does nothing. */
void aclshmem_global_exit(int status);

/* Puts the rendezvous of later inits under TLS 1.3; the data path stays plain. `tls_info` has at
 * most 10240 bytes of "key:value;" items: tlsCaPath, tlsCaFile, tlsCrlPath, tlsCrlFile, tlsCert,
 * tlsPk, tlsPkPwd and packagePath. If TLS is enabled and cannot be set up, the init fails. */
int32_t aclshmemx_set_conf_store_tls(bool enable, const char *tls_info, uint32_t tls_info_len);

/* The PEM text of the private key, and its password, in place of the files tlsPk and tlsPkPwd. Both
 * are copied. `decrypt`, unless NULL, is applied to the password at each init. */
int32_t aclshmemx_set_config_store_tls_key(const char *key, uint32_t key_len, const char *password,
                                           uint32_t password_len, aclshmem_decrypt_handler decrypt);

ISOMEM_API_END

#endif
