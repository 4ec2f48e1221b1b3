/* CANN SHMEM's former names. They exist only in this header: the library's shmem_ symbols are
 * OpenSHMEM's. */
#ifndef ISOMEM_SHMEM_LEGACY_H
#define ISOMEM_SHMEM_LEGACY_H

#include "host/data_plane/shmem_host_amo.h"
#include "host/data_plane/shmem_host_rma.h"
#include "host/data_plane/shmem_host_so.h"
#include "host_device/shmem_wait_forms.h"

#define shmem_error_code_t aclshmem_error_code_t
#define shmem_init_optional_attr_t aclshmem_init_optional_attr_t
#define shmem_decrypt_handler aclshmem_decrypt_handler
#define shmem_team_t aclshmem_team_t
#define shmem_team_config_t aclshmem_team_config_t
#define shmem_handle_t aclshmem_handle_t
#define shmem_finalize aclshmem_finalize
#define shmem_global_exit aclshmem_global_exit
#define shmem_info_get_version aclshmem_info_get_version
#define shmem_info_get_name aclshmem_info_get_name
#define shmem_malloc aclshmem_malloc
#define shmem_calloc aclshmem_calloc
#define shmem_align aclshmem_align
#define shmem_free aclshmem_free
#define shmem_ptr aclshmem_ptr
#define shmem_roce_ptr aclshmem_roce_ptr
#define shmem_my_pe aclshmem_my_pe
#define shmem_n_pes aclshmem_n_pes
#define shmem_team_split_strided aclshmem_team_split_strided
#define shmem_team_split_2d aclshmem_team_split_2d
#define shmem_team_destroy aclshmem_team_destroy
#define shmem_team_my_pe aclshmem_team_my_pe
#define shmem_team_n_pes aclshmem_team_n_pes
#define shmem_team_translate_pe aclshmem_team_translate_pe
#define shmem_team_pe_mapping aclshmem_team_pe_mapping
#define shmem_team_get_config aclshmem_team_get_config
#define shmem_putmem aclshmem_putmem
#define shmem_getmem aclshmem_getmem
#define shmem_putmem_nbi aclshmem_putmem_nbi
#define shmem_getmem_nbi aclshmem_getmem_nbi
#define shmem_fence aclshmem_fence
#define shmem_quiet aclshmem_quiet
#define shmem_barrier aclshmem_barrier
#define shmem_barrier_all aclshmem_barrier_all
#define shmem_sync aclshmem_sync
#define shmem_sync_all aclshmem_sync_all
#define shmem_signal_wait_until aclshmem_signal_wait_until

#define shmem_init_status_t aclshmemx_init_status_t
#define shmem_init_attr_t aclshmemx_init_attr_t
#define shmem_uniqueid_t aclshmemx_uniqueid_t
#define shmem_init_attr aclshmemx_init_attr
#define shmem_init_status aclshmemx_init_status
#define shmem_get_uniqueid aclshmemx_get_uniqueid
#define shmem_set_attr_uniqueid_args aclshmemx_set_attr_uniqueid_args
#define shmem_set_conf_store_tls aclshmemx_set_conf_store_tls
#define shmem_set_config_store_tls_key aclshmemx_set_config_store_tls_key
#define shmem_set_log_level aclshmemx_set_log_level
#define shmem_set_extern_logger aclshmemx_set_extern_logger
#define shmem_putmem_signal aclshmemx_putmem_signal
#define shmem_putmem_signal_nbi aclshmemx_putmem_signal_nbi
#define shmem_signal_op_on_stream aclshmemx_signal_op_on_stream
#define shmem_signal_wait_until_on_stream aclshmemx_signal_wait_until_on_stream
#define shmem_handle_wait aclshmemx_handle_wait

#define shmemx_bootstrap_t aclshmemx_bootstrap_t
#define shmemx_finalize aclshmemx_finalize
#define shmemx_putmem_on_stream aclshmemx_putmem_on_stream
#define shmemx_getmem_on_stream aclshmemx_getmem_on_stream
#define shmemx_quiet_on_stream aclshmemx_quiet_on_stream
#define shmemx_barrier_on_stream aclshmemx_barrier_on_stream
#define shmemx_barrier_all_on_stream aclshmemx_barrier_all_on_stream
#define shmemx_signal_op aclshmemx_signal_op
#define shmemx_barrier_vec aclshmemx_barrier_vec
#define shmemx_barrier_all_vec aclshmemx_barrier_all_vec

#define shmemx_get_ffts_config util_get_ffts_config
#define shmemx_set_ffts_config util_set_ffts_config
#define shmem_mte_set_ub_params aclshmemx_set_mte_config
#define shmem_rdma_set_ub_params aclshmemx_set_rdma_config
#define shmem_mte_put_mem_nbi aclshmemx_mte_put_nbi
#define shmem_mte_get_mem_nbi aclshmemx_mte_get_nbi
#define shmem_roce_put_mem_nbi aclshmemx_roce_put_nbi
#define shmem_roce_get_mem_nbi aclshmemx_roce_get_nbi

/* Declares `former` as a second name of the function `current`. */
#define ISOMEM_FORMER_NAME(former, current) extern __typeof__(current) former __asm__(#current);

#define ISOMEM_WITHOUT_ACL(stem) ISOMEM_FORMER_NAME(shmem_##stem, aclshmem_##stem)
#define ISOMEM_WITH_NBI(stem) ISOMEM_WITHOUT_ACL(stem) ISOMEM_WITHOUT_ACL(stem##_nbi)
/* clang-format off */
#define ISOMEM_FORMER_MOVES(put, get, iput, iget) \
    ISOMEM_WITH_NBI(put) ISOMEM_WITH_NBI(get) ISOMEM_WITH_NBI(put##_signal) \
    ISOMEM_WITHOUT_ACL(iput) ISOMEM_WITHOUT_ACL(iget)
/* clang-format on */
#define ISOMEM_FORMER_SIZED_NAMES(B) ISOMEM_FORMER_MOVES(put##B, get##B, iput##B, iget##B)
#define ISOMEM_FORMER_WAIT_NAMES(N, T)                                                             \
    ISOMEM_WITHOUT_ACL(N##_wait_until) ISOMEM_WITHOUT_ACL(N##_wait)

#define ISOMEM_FORMER_RMA_NAMES(N, T)                                                              \
    ISOMEM_FORMER_MOVES(N##_put, N##_get, N##_iput, N##_iget)                                      \
    ISOMEM_WITHOUT_ACL(N##_p)                                                                      \
    ISOMEM_WITHOUT_ACL(N##_g)                                                                      \
    ISOMEM_FORMER_NAME(shmem_put_##N##_mem, aclshmem_##N##_put)                                    \
    ISOMEM_FORMER_NAME(shmem_get_##N##_mem, aclshmem_##N##_get)                                    \
    ISOMEM_FORMER_NAME(shmem_put_##N##_mem_nbi, aclshmem_##N##_put_nbi)                            \
    ISOMEM_FORMER_NAME(shmem_get_##N##_mem_nbi, aclshmem_##N##_get_nbi)                            \
    ISOMEM_FORMER_NAME(shmem_put_##N##_mem_signal, aclshmem_##N##_put_signal)                      \
    ISOMEM_FORMER_NAME(shmem_put_##N##_mem_signal_nbi, aclshmem_##N##_put_signal_nbi)
#define ISOMEM_FORMER_ADD_NAME(N, T)                                                               \
    ISOMEM_FORMER_NAME(shmem_##N##_atomic_add, aclshmem_##N##_atomic_add)

ISOMEM_API_BEGIN
ISOMEM_RMA_TYPES(ISOMEM_FORMER_RMA_NAMES)
ISOMEM_RMA_SIZES(ISOMEM_FORMER_SIZED_NAMES)
ISOMEM_WAIT_TYPES(ISOMEM_FORMER_WAIT_NAMES)
ISOMEM_ADD_TYPES(ISOMEM_FORMER_ADD_NAME)
ISOMEM_API_END

#endif
