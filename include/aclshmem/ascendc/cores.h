/* AscendC's built-in names: types, cores, pipes and events. Every pipe's work is done when its call
 * returns, but events are checked: each set pairs with one later wait. */
#ifndef ISOMEM_ASCENDC_CORES_H
#define ISOMEM_ASCENDC_CORES_H

#include "ascendc/compiler.h"
#include "device/shmem_device_block.h"

#define GM_ADDR __gm__ uint8_t *
#ifndef __forceinline__
#define __forceinline__ __inline__
#endif

typedef half float16_t;

/* Arithmetic on two short reals of one type gives that type. All else goes through float. */
namespace isomem
{
template <typename T>
using IfShortReal = If<std::is_same<T, half>::value || std::is_same<T, bfloat16_t>::value>;

/* For a static_assert that fails only where its template is used. */
template <typename...> struct Never : std::false_type {
};

/* For a parameter that takes no part in deduction. */
template <typename T> using Given = typename std::remove_cv<T>::type;
} // namespace isomem

#define ISOMEM_SHORT_REAL_OPERATOR(op)                                                             \
    template <typename T, isomem::IfShortReal<T> = 0> T operator op(T a, T b)                      \
    {                                                                                              \
        return static_cast<float>(a) op static_cast<float>(b);                                     \
    }                                                                                              \
    template <typename T, isomem::IfShortReal<T> = 0> T &operator op##=(T &a, float b)             \
    {                                                                                              \
        return a = static_cast<float>(a) op b;                                                     \
    }
ISOMEM_SHORT_REAL_OPERATOR(+)
ISOMEM_SHORT_REAL_OPERATOR(-)
ISOMEM_SHORT_REAL_OPERATOR(*)
ISOMEM_SHORT_REAL_OPERATOR(/)

enum pipe_t {
    PIPE_S = ISOMEM_PIPE_S,
    PIPE_V = ISOMEM_PIPE_V,
    PIPE_M = ISOMEM_PIPE_M,
    PIPE_MTE1 = ISOMEM_PIPE_MTE1,
    PIPE_MTE2 = ISOMEM_PIPE_MTE2,
    PIPE_MTE3 = ISOMEM_PIPE_MTE3,
    PIPE_ALL = ISOMEM_PIPE_ALL,
    PIPE_FIX = ISOMEM_PIPE_FIX
};

/* clang-format off */
enum event_t : int {
    EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7
};

/* A_B makes pipe B wait for pipe A. */
#define ISOMEM_HARD_EVENTS(X) \
    X(MTE2, MTE1) X(MTE1, MTE2) X(MTE1, M) X(M, MTE1) X(MTE2, V) X(V, MTE2) X(MTE3, V) X(V, MTE3) \
    X(M, V) X(V, M) X(V, V) X(MTE3, MTE1) X(MTE1, MTE3) X(MTE1, V) X(MTE2, M) X(M, MTE2) \
    X(V, MTE1) X(M, FIX) X(FIX, M) X(MTE3, MTE2) X(MTE2, MTE3) X(S, V) X(V, S) X(S, MTE2) \
    X(MTE2, S) X(S, MTE3) X(MTE3, S) X(MTE2, FIX) X(FIX, MTE2) X(FIX, S) X(M, S) X(FIX, MTE3)
/* clang-format on */

inline void pipe_barrier(pipe_t pipe)
{
    isomem_pipe_barrier(__func__, static_cast<isomem_pipe_t>(pipe));
}

inline void set_flag(pipe_t pipe, pipe_t to_pipe, int32_t id)
{
    isomem_event_set(__func__, static_cast<isomem_pipe_t>(pipe),
                     static_cast<isomem_pipe_t>(to_pipe), id);
}

inline void wait_flag(pipe_t pipe, pipe_t to_pipe, int32_t id)
{
    isomem_event_wait(__func__, static_cast<isomem_pipe_t>(pipe),
                      static_cast<isomem_pipe_t>(to_pipe), id);
}

namespace AscendC
{

/* Only the vector cores run. */
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;

inline int64_t GetBlockIdx()
{
    return isomem_block_index();
}

inline int64_t GetSubBlockNum()
{
    return isomem_core_ratio();
}

inline int64_t GetBlockNum()
{
    return isomem_block_count() / GetSubBlockNum();
}

inline int64_t GetSubBlockIdx()
{
    return GetBlockIdx() % GetSubBlockNum();
}

inline int64_t GetTaskRatio()
{
    return GetSubBlockNum();
}

inline int64_t GetTaskRation()
{
    return GetSubBlockNum();
}

inline int64_t GetSystemCycle()
{
    return isomem_chip_cycles();
}

template <bool aiv_only = true> void SyncAll()
{
    isomem_sync_blocks();
}

#define ISOMEM_HARD_EVENT(from, to) from##_##to = ISOMEM_PIPE_##from * 8 + ISOMEM_PIPE_##to,
enum class HardEvent : uint8_t {
    ISOMEM_HARD_EVENTS(ISOMEM_HARD_EVENT)
};
using TEventID = int8_t;

} // namespace AscendC

namespace isomem
{
constexpr isomem_pipe_t from_pipe(AscendC::HardEvent event)
{
    return static_cast<isomem_pipe_t>(static_cast<int>(event) / 8);
}

constexpr isomem_pipe_t to_pipe(AscendC::HardEvent event)
{
    return static_cast<isomem_pipe_t>(static_cast<int>(event) % 8);
}
} // namespace isomem

namespace AscendC
{

template <HardEvent event> void SetFlag(int32_t id)
{
    isomem_event_set("SetFlag", isomem::from_pipe(event), isomem::to_pipe(event), id);
}

template <HardEvent event> void WaitFlag(int32_t id)
{
    isomem_event_wait("WaitFlag", isomem::from_pipe(event), isomem::to_pipe(event), id);
}

template <pipe_t pipe> void PipeBarrier()
{
    isomem_pipe_barrier("PipeBarrier", static_cast<isomem_pipe_t>(pipe));
}

/* clang-format off */
enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };
/* clang-format on */

template <MemDsbT memory> void DataSyncBarrier()
{
    isomem_core_pause();
}

template <typename T, typename U> using IsSameType = std::is_same<T, U>;

#define ISOMEM_NO_CUBE "this needs the cube unit, which isomem does not have"
#define ISOMEM_CUBE_CALL(name)                                                                     \
    template <typename... Types, typename... Arguments> void name(Arguments &&...)                 \
    {                                                                                              \
        static_assert(isomem::Never<Arguments...>::value, #name ": " ISOMEM_NO_CUBE);              \
    }
ISOMEM_CUBE_CALL(Mmad)
ISOMEM_CUBE_CALL(LoadData)
ISOMEM_CUBE_CALL(LoadDataWithTranspose)
ISOMEM_CUBE_CALL(Fixpipe)

} // namespace AscendC

constexpr int32_t g_coreType = AscendC::AIV;
#define ASCEND_IS_AIV (g_coreType == AscendC::AIV)
#define ASCEND_IS_AIC (g_coreType == AscendC::AIC)
#define ASCEND_IS_NOT_AIV (g_coreType != AscendC::AIV)
#define ASCEND_IS_NOT_AIC (g_coreType != AscendC::AIC)

/* Unlike GetBlockIdx, the first counts blocks, and not their vector cores. */
inline int64_t get_block_idx()
{
    return AscendC::GetBlockIdx() / AscendC::GetSubBlockNum();
}

inline int64_t get_block_num()
{
    return AscendC::GetBlockNum();
}

inline int64_t get_subblockid()
{
    return AscendC::GetSubBlockIdx();
}

inline int64_t get_subblockdim()
{
    return AscendC::GetSubBlockNum();
}

#endif
