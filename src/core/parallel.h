/* Shares many small jobs among the processor's cores. */
#ifndef VLR_PARALLEL_H
#define VLR_PARALLEL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef void vlr_job(void *context, size_t index);

/* Calls `job` once for each index below `count`, in no order, and returns when all are done.
 * A thread takes `per_turn` jobs at a time, and one is started only for several turns. */
void vlr_run_jobs(vlr_job *job, void *context, size_t count, size_t per_turn);

/* The same, for jobs that are each worth a thread. */
void vlr_run_long_jobs(vlr_job *job, void *context, size_t count);

/* Jobs that one other thread does while the caller goes on. A zeroed one has none. */
typedef struct {
    vlr_job *job;
    void *context;
    size_t count;
    pthread_t thread;
    bool is_running;
} vlr_background;

/* Does them at once if no thread can be had. `work` must stay where it is until it is finished. */
void vlr_background_start(vlr_background *work);

/* Returns when all are done. It may be called again. */
void vlr_background_finish(vlr_background *work);

#endif
