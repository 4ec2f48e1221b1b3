/* What a program lacks, for one of two accesses to be over before the other. */
#ifndef ISM_SANITIZER_ADVICE_H
#define ISM_SANITIZER_ADVICE_H

#include "base/text.h"
#include "sanitizer/access.h"

/* The actor is making the later access. */
void ism_add_advice(struct ism_text *text, const struct ism_actor *actor,
                    const struct ism_access *earlier, const struct ism_access *later, bool is_cann);

#endif
