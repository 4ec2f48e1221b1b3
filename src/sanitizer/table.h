/* Numbers by key, in a tree of the C library. The caller keeps threads apart. */
#ifndef ISM_SANITIZER_TABLE_H
#define ISM_SANITIZER_TABLE_H

#include <stdint.h>

/* Where that key's number is kept, 0 at first. Without memory it gives up the check, and is NULL.
 */
uint32_t *ism_table_value(void **tree, uint64_t key);

#endif
