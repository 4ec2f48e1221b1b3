/* TPipe, which shares out the UB, and its buffers and queues. */
#ifndef ISOMEM_ASCENDC_BUFFERS_H
#define ISOMEM_ASCENDC_BUFFERS_H

#include "ascendc/tensors.h"

namespace AscendC
{
class TPipe;
}

namespace isomem
{
template <AscendC::TPosition position> class Buffers
{
    static_assert(position >= AscendC::TPosition::VECIN,
                  "a position other than VECIN, VECOUT and VECCALC: " ISOMEM_NO_CUBE);
    friend class AscendC::TPipe;

  protected:
    template <typename T> AscendC::LocalTensor<T> tensor_at(isomem_operand_t buffer) const
    {
        AscendC::LocalTensor<T> tensor;
        tensor.address_.dataLen = size_;
        tensor.address_.bufferAddr = buffer.address;
        tensor.address_.logicPos = static_cast<uint8_t>(position);
        tensor.address_.bufferHandle = buffer.buffer;
        return tensor;
    }

    isomem_operand_t first_ = {UINT32_MAX / 2, 0}; /* until InitBuffer, outside the UB */
    uint32_t size_ = 0;
};
} // namespace isomem

namespace AscendC
{

template <TPosition position = TPosition::VECCALC> class TBuf : public isomem::Buffers<position>
{
  public:
    template <typename T> LocalTensor<T> Get() const
    {
        return this->template tensor_at<T>(this->first_);
    }
    template <typename T> LocalTensor<T> Get(uint32_t count) const
    {
        return GetWithOffset<T>(count, 0);
    }
    template <typename T> LocalTensor<T> GetWithOffset(uint32_t count, uint32_t byte_offset) const
    {
        LocalTensor<T> tensor = Get<T>();
        tensor.address_.bufferAddr += byte_offset;
        tensor.SetSize(count);
        return tensor;
    }
};

/* First in, first out, for at most `depth` tensors. Data moves from one position to the other. */
template <TPosition from, TPosition to, int32_t depth, int mask = 0>
class TQueBind : public isomem::Buffers<from == TPosition::GM ? to : from>
{
    static_assert(depth > 0, "a queue needs a depth of 1 or more");

  public:
    template <typename T> LocalTensor<T> AllocTensor()
    {
        return this->template tensor_at<T>(step("AllocTensor", ISOMEM_QUEUE_ALLOCATE, 0));
    }
    template <typename T> bool EnQue(const LocalTensor<T> &tensor)
    {
        step("EnQue", ISOMEM_QUEUE_ENQUEUE, tensor.address_.bufferHandle);
        return true;
    }
    template <typename T> LocalTensor<T> DeQue()
    {
        return this->template tensor_at<T>(step("DeQue", ISOMEM_QUEUE_DEQUEUE, 0));
    }
    template <typename T> void FreeTensor(const LocalTensor<T> &tensor)
    {
        step("FreeTensor", ISOMEM_QUEUE_FREE, tensor.address_.bufferHandle);
    }

    int32_t GetTensorCountInQue() const
    {
        return count("GetTensorCountInQue", ISOMEM_QUEUE_DEQUEUE);
    }
    bool HasTensorInQue() const
    {
        return count("HasTensorInQue", ISOMEM_QUEUE_DEQUEUE) > 0;
    }
    bool VacantInQue() const
    {
        return count("VacantInQue", ISOMEM_QUEUE_DEQUEUE) < depth;
    }
    bool HasIdleBuffer() const
    {
        return count("HasIdleBuffer", ISOMEM_QUEUE_ALLOCATE) > 0;
    }

  private:
    isomem_operand_t step(const char *call, isomem_queue_action_t kind, uint64_t buffer)
    {
        return isomem_queue_step(call, kind, this->first_.buffer, buffer);
    }
    int32_t count(const char *call, isomem_queue_action_t kind) const
    {
        return static_cast<int32_t>(isomem_queue_count(call, kind, this->first_.buffer));
    }
};

template <TPosition position, int32_t depth, int mask = 0>
class TQue : public TQueBind<position, position, depth, mask>
{
};

/* Buffers follow each other from offset 0, in multiples of 32 bytes, and go with the pipe. */
class TPipe : public isomem_ub_arena_t
{
  public:
    TPipe()
    {
        isomem_arena_open(this);
    }
    TPipe(const TPipe &) = delete;
    TPipe &operator=(const TPipe &) = delete;
    ~TPipe()
    {
        Destroy();
    }

    void Destroy()
    {
        isomem_arena_close(this);
    }
    void Reset()
    {
        Destroy();
        isomem_arena_open(this);
    }

    template <TPosition position> bool InitBuffer(TBuf<position> &buffer, uint64_t size)
    {
        return add(buffer, 1, size, 0);
    }
    template <TPosition from, TPosition to, int32_t depth, int mask>
    bool InitBuffer(TQueBind<from, to, depth, mask> &queue, uint32_t count, uint64_t size)
    {
        return add(queue, count, size, depth);
    }

    static TEventID FetchEventID(HardEvent event)
    {
        return event_id("FetchEventID", ISOMEM_EVENT_ID_FETCH, event, 0);
    }
    template <HardEvent event> static TEventID FetchEventID()
    {
        return FetchEventID(event);
    }
    template <HardEvent event> static TEventID AllocEventID()
    {
        return event_id("AllocEventID", ISOMEM_EVENT_ID_ALLOCATE, event, 0);
    }
    template <HardEvent event> static void ReleaseEventID(int32_t id)
    {
        event_id("ReleaseEventID", ISOMEM_EVENT_ID_RELEASE, event, id);
    }

  private:
    template <TPosition position>
    bool add(isomem::Buffers<position> &buffers, uint32_t count, uint64_t size, uint32_t depth)
    {
        buffers.first_ =
            isomem_arena_add(this, static_cast<uint32_t>(position), count, size, depth);
        buffers.size_ = static_cast<uint32_t>((used - buffers.first_.address) / count);
        return true;
    }
    static TEventID event_id(const char *call, isomem_event_id_step_t step, HardEvent event,
                             int32_t id)
    {
        return static_cast<TEventID>(
            isomem_event_id(call, step, isomem::from_pipe(event), isomem::to_pipe(event), id));
    }
};

} // namespace AscendC

/* The block's newest TPipe, or null. */
inline AscendC::TPipe *GetTPipePtr()
{
    return static_cast<AscendC::TPipe *>(isomem_arena_current());
}

namespace AscendC
{
using ::GetTPipePtr;
}

#endif
