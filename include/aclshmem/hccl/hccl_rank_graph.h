/* The links between ranks. The arrays belong to the library, and last until HcclCommDestroy. */
#ifndef ISOMEM_HCCL_RANK_GRAPH_H
#define ISOMEM_HCCL_RANK_GRAPH_H

#include "hccl/hccl_types.h"
#include "hcomm_res_defs.h"

#define COMM_LINK_VERSION 1U
#define COMM_LINK_MAGIC_WORD 0x0f0e0f0fU

typedef struct {
    CommAbiHeader header;
    EndpointDesc srcEndpointDesc;
    EndpointDesc dstEndpointDesc;
    union {
        uint8_t raws[128];
        __extension__ struct {
            CommProtocol linkProtocol;
            uint8_t hop;
        };
    } linkAttr;
} CommLink;

typedef enum {
    COMM_TOPO_RESERVED = -1,
    COMM_TOPO_CLOS = 0,
    COMM_TOPO_1DMESH = 1,
    COMM_TOPO_910_93 = 2,
    COMM_TOPO_310P = 3,
    COMM_TOPO_A2AXSERVER = 4,
    COMM_TOPO_CUSTOM = 5
} CommTopo;

ISOMEM_API_BEGIN

/* Layer 0 joins the ranks of a host, and layer 2 those of different hosts. Layer 1 is empty. A
 * communicator on one host lists layer 0 alone. */
HcclResult HcclRankGraphGetLayers(HcclComm comm, uint32_t **layers, uint32_t *count);

/* Layers 0 and 1 have an instance for each host, and layer 2 has one with all ranks. The first two
 * calls describe the caller's instance, and the third gives the size of each. */
HcclResult HcclRankGraphGetRanksByLayer(HcclComm comm, uint32_t layer, uint32_t **ranks,
                                        uint32_t *count);
HcclResult HcclRankGraphGetRankSizeByLayer(HcclComm comm, uint32_t layer, uint32_t *count);
HcclResult HcclRankGraphGetInstSizeListByLayer(HcclComm comm, uint32_t layer, uint32_t **sizes,
                                               uint32_t *count);

/* COMM_TOPO_1DMESH for layer 0, and COMM_TOPO_CLOS for the others. */
HcclResult HcclRankGraphGetTopoTypeByLayer(HcclComm comm, uint32_t layer, CommTopo *topology);

/* One link for shared memory, or one for each network device. The count is 0 on the other layers,
 * and between a rank and itself. */
HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t src_rank,
                                 uint32_t dst_rank, CommLink **links, uint32_t *count);

ISOMEM_API_END

#endif
