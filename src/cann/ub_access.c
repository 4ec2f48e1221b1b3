/* Addresses in the UB, which is the block's scratch, and the rules for an operand there. */
#include "cann/vector_core.h"

/* An offset a little past the end becomes an address in the scratch's guard, where a load or store
 * is explained. A higher one stays as it is, and nothing is mapped there either. */
static const uintptr_t offset_limit = ISM_SCRATCH_SIZE + 64 * ISM_KIB;

/* No real address is this low, so the message can speak of an offset. */
static const uintptr_t plausible_offset_limit = 4 * ISM_MIB;

uintptr_t isomem_ub_address(uintptr_t offset)
{
    const struct ism_block *block = ism_running_block;
    return block != NULL && offset < offset_limit ? (uintptr_t)block->scratch + offset : offset;
}

uintptr_t isomem_ub_offset(uintptr_t address)
{
    const struct ism_block *block = ism_running_block;
    const uintptr_t offset = block != NULL ? address - (uintptr_t)block->scratch : UINTPTR_MAX;
    return offset < offset_limit ? offset : address;
}

static uintptr_t offset_in(const struct ism_block *block, uintptr_t address)
{
    if (block->core != NULL && address < plausible_offset_limit)
        return address;
    const uintptr_t offset = address - (uintptr_t)block->scratch;
    return offset < offset_limit ? offset : UINTPTR_MAX;
}

bool ism_is_in_ub(const struct ism_block *block, const void *pointer)
{
    return offset_in(block, (uintptr_t)pointer) < offset_limit;
}

static void check_in_buffer(struct ism_block *block, const struct ism_ub_buffer *buffer,
                            const struct ism_ub_use *use, size_t offset, size_t span)
{
    const char *address = block->scratch + offset;
    if (buffer->state == ISM_BUFFER_FREE)
        ISM_CORE_FAULT(block, use->call, address,
                       "%s at UB offset %zu has been freed; call "
                       "FreeTensor after its last use",
                       use->role, offset);
    if (offset < buffer->offset || offset + span > buffer->offset + buffer->size)
        ISM_CORE_FAULT(block, use->call, address,
                       "%s needs %zu bytes at UB offset %zu, which is "
                       "out of range of its buffer of %u bytes at offset %u; check the count, or "
                       "give InitBuffer more",
                       use->role, span, offset, buffer->size, buffer->offset);
}

char *ism_ub_address(struct ism_block *block, isomem_operand_t operand, struct ism_ub_use use)
{
    const size_t offset = offset_in(block, operand.address);
    const void *given = (const void *)operand.address;
    if (offset >= ISM_SCRATCH_SIZE && block->core == NULL)
        ISM_CORE_FAULT(block, use.call, given,
                       "%s (%p) is not in this block's scratch; take it "
                       "from isomem_scratch()",
                       use.role, given);
    if (offset >= plausible_offset_limit)
        ISM_CORE_FAULT(block, use.call, given,
                       "%s (%p) is out of range of this block's UB; cast "
                       "an offset to a __ubuf__ pointer, or use a LocalTensor",
                       use.role, given);
    char *address = block->scratch + ism_min(offset, ISM_SCRATCH_SIZE);
    const size_t room = (size_t)(block->scratch + ISM_SCRATCH_SIZE - address);
    const size_t skipped = ism_bytes(use.rows - 1, use.pitch);
    if (skipped > room || use.size > room - skipped)
        ISM_CORE_FAULT(
            block, use.call, address,
            "%s needs %zu bytes, but the scratch ends after "
            "%zu, so UB offset %zu is out of range; use a lower offset or a smaller size",
            use.role, skipped + use.size, room, offset);
    if (offset % use.alignment != 0)
        ISM_CORE_FAULT(block, use.call, address,
                       "%s at UB offset %zu is misaligned; it must be "
                       "aligned to %zu bytes",
                       use.role, offset, use.alignment);
    const struct ism_ub_buffer *buffer =
        operand.buffer != 0 ? ism_ub_buffer_of(block->core, operand.buffer) : NULL;
    if (buffer != NULL)
        check_in_buffer(block, buffer, &use, offset, skipped + use.size);
    return address;
}

char *ism_ub_access(struct ism_block *block, isomem_operand_t operand, struct ism_ub_use use)
{
    char *address = ism_ub_address(block, operand, use);
    ISM_RACE(pipe_uses, use.call, ism_race_pipe_of(use.pipe),
             (struct ism_rows){address, use.size, use.rows, (ptrdiff_t)use.pitch}, use.is_write);
    return address;
}

void isomem_ub_check(const char *call, const char *role, isomem_operand_t operand, size_t size)
{
    ism_ub_address(ism_require_core(call), operand,
                   ism_ub_use_of(call, role, ISOMEM_PIPE_S, false, size));
}

void *isomem_ub_element(const char *call, isomem_operand_t operand, size_t width, bool is_write)
{
    struct ism_ub_use use = ism_ub_use_of(call, "the element", ISOMEM_PIPE_S, is_write, width);
    use.alignment = ism_min(width & -width, sizeof(uint64_t));
    return ism_ub_access(ism_require_core(call), operand, use);
}
