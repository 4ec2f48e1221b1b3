/* What the output of aclcc calls. aclcc includes it first in every file that may hold kernels. */
#ifndef ISOMEM_ASCENDC_COMPILER_H
#define ISOMEM_ASCENDC_COMPILER_H

#include <type_traits>

#include "device/shmem_device_core.h"

namespace isomem
{

/* <<<blocks, l2, stream>>>. It lasts until the end of the launch's expression. */
class Launch
{
  public:
    Launch(uint32_t blocks, const void * /* l2 */, aclrtStream stream)
        : config_{blocks, stream, false, nullptr}
    {
        isomem_launch_open(&config_);
    }
    Launch(const Launch &) = delete;
    Launch &operator=(const Launch &) = delete;
    ~Launch()
    {
        isomem_launch_close(&config_);
    }

  private:
    isomem_launch_config_t config_;
};

/* The queue's copy of the arguments need not be aligned as they ask. */
template <typename Call> void run_call(const void *bytes)
{
    alignas(Call) unsigned char call[sizeof(Call)];
    __builtin_memcpy(call, bytes, sizeof call);
    (*reinterpret_cast<const Call *>(call))();
}

template <unsigned ratio, typename Call> void run_core(const void *bytes)
{
    isomem_core_run(ratio, run_call<Call>, bytes);
}

template <unsigned ratio, typename Call> void launch(const char *name, const Call &call)
{
    static_assert(
        std::is_trivially_copy_constructible<Call>::value,
        "a kernel's arguments are copied as bytes; pass numbers, pointers and plain structs");
    isomem_launch_cores(name, ratio, run_core<ratio, Call>, &call, sizeof call);
}

/* Or an offset there, as a sum with a null pointer gives. */
inline bool is_in_ub(const volatile void *pointer)
{
    const uintptr_t address = reinterpret_cast<uintptr_t>(pointer);
    return isomem_ub_offset(address) != address ||
           (address != 0 && isomem_ub_address(address) != address);
}

template <bool condition> using If = typename std::enable_if<condition, int>::type;

template <typename T>
using IsDataPointer =
    std::integral_constant<bool,
                           std::is_pointer<T>::value &&
                               !std::is_function<typename std::remove_pointer<T>::type>::value>;

/* For a parameter of an overload that C++ may have chosen wrongly. Null fits both spaces. */
template <typename T, If<std::is_pointer<T>::value> = 0>
void expect_in_ub(bool expected, const T &pointer, const char *call)
{
    using Element = typename std::remove_pointer<T>::type;
    if (!std::is_pointer<Element>::value && !std::is_function<Element>::value &&
        pointer != nullptr && is_in_ub((const volatile void *)pointer) != expected)
        isomem_core_trap(call);
}
template <typename T, If<!std::is_pointer<T>::value> = 0>
void expect_in_ub(bool, const T &, const char *)
{
}

template <typename T>
using IsWideInteger = std::integral_constant<
    bool, std::is_same<T, long>::value || std::is_same<T, unsigned long>::value ||
              std::is_same<T, long long>::value || std::is_same<T, unsigned long long>::value>;

/* Whether a cast from `From` to `To` may make a UB pointer, or take one's offset. */
template <typename To, typename From, typename Bare = typename std::decay<From>::type>
struct Casts {
    static constexpr bool to_pointer =
        IsDataPointer<To>::value && (std::is_integral<Bare>::value || std::is_enum<Bare>::value);
    static constexpr bool to_offset = std::is_integral<To>::value && IsDataPointer<Bare>::value;
};

/* The operand of a cast to `To`. Where aclcc cannot see that `To` is __ubuf__, 0 stays null; no
 * other offset is a valid address in GM. */
template <typename To, bool is_ub, typename From, If<Casts<To, From>::to_pointer> = 0>
uintptr_t operand(From value)
{
    const uintptr_t offset = static_cast<uintptr_t>(value);
    return is_ub || offset != 0 ? isomem_ub_address(offset) : 0;
}

template <typename To, bool is_ub, typename From, If<Casts<To, From>::to_offset> = 0>
const void *operand(From pointer)
{
    return reinterpret_cast<const void *>(isomem_ub_offset(reinterpret_cast<uintptr_t>(pointer)));
}

template <typename To, bool is_ub, typename From,
          If<!Casts<To, From>::to_pointer && !Casts<To, From>::to_offset> = 0>
constexpr From &&operand(From &&value)
{
    return static_cast<From &&>(value);
}

template <typename To, bool is_ub> struct Converted {
    To value;

    /* By value where it can be, for bit-fields and for constants that have no definition. */
    template <typename From, If<!std::is_class<From>::value> = 0>
    constexpr explicit Converted(From cast_from) : value((To)operand<To, is_ub>(cast_from))
    {
    }
    template <typename From, If<std::is_class<typename std::decay<From>::type>::value> = 0,
              typename = void>
    constexpr explicit Converted(From &&cast_from) : value((To) static_cast<From &&>(cast_from))
    {
    }
    constexpr operator To() const
    {
        return value;
    }
};

/* `(T)(Via<T, is_ub>)x` is `(T)x` with the same care for its operand. */
template <typename To, bool is_ub, typename Bare = typename std::remove_cv<To>::type>
using Via = typename std::conditional<IsDataPointer<Bare>::value || IsWideInteger<Bare>::value,
                                      Converted<Bare, is_ub>, To>::type;

} // namespace isomem

#endif
