/* Shares many small jobs among the processor's cores. */
#ifndef VLR_PARALLEL_H
#define VLR_PARALLEL_H

#include <stddef.h>

typedef void vlr_job(void *context, size_t index);

/* Calls `job` once for each index below `count`, in no order, and returns when all are done.
 * A thread takes `per_turn` jobs at a time, and one is started only for several turns. */
void vlr_run_jobs(vlr_job *job, void *context, size_t count, size_t per_turn);

/* The same, for jobs that are each worth a thread. */
void vlr_run_long_jobs(vlr_job *job, void *context, size_t count);

#endif
