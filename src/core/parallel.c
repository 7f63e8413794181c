#include "core/parallel.h"

#include <stdatomic.h>
#include <unistd.h>

enum { TURNS_PER_THREAD = 4, MAX_THREADS = 8 };

typedef struct {
    vlr_job *job;
    void *context;
    size_t count;
    size_t per_turn;
    atomic_size_t next;
} jobs;

static void *take_turns(void *argument) {
    jobs *work = argument;
    for (size_t first; (first = atomic_fetch_add(&work->next, work->per_turn)) < work->count;) {
        for (size_t i = first; i < first + work->per_turn && i < work->count; i++) {
            work->job(work->context, i);
        }
    }
    return NULL;
}

static void run(jobs *work, size_t per_thread) {
    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    long cores = work->count > per_thread ? sysconf(_SC_NPROCESSORS_ONLN) : 1;
    while (started < MAX_THREADS && (long)started + 1 < cores && (started + 1) * per_thread < work->count &&
           pthread_create(&threads[started], NULL, take_turns, work) == 0) {
        started++;
    }
    take_turns(work);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}

void vlr_run_jobs(vlr_job *job, void *context, size_t count, size_t per_turn) {
    run(&(jobs){job, context, count, per_turn, 0}, per_turn * TURNS_PER_THREAD);
}

void vlr_run_long_jobs(vlr_job *job, void *context, size_t count) {
    run(&(jobs){job, context, count, 1, 0}, 1);
}

static void *work_through(void *argument) {
    const vlr_background *work = argument;
    for (size_t i = 0; i < work->count; i++) {
        work->job(work->context, i);
    }
    return NULL;
}

void vlr_background_start(vlr_background *work) {
    work->is_running = pthread_create(&work->thread, NULL, work_through, work) == 0;
    if (!work->is_running) {
        work_through(work);
    }
}

void vlr_background_finish(vlr_background *work) {
    if (work->is_running) {
        pthread_join(work->thread, NULL);
        work->is_running = false;
    }
}
