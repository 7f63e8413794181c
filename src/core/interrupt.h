/* Turns SIGINT and SIGTERM into a flag, so that work can stop between statements.
 * A second signal ends the process as usual. */
#ifndef VLR_INTERRUPT_H
#define VLR_INTERRUPT_H

#include <stdbool.h>

/* Starts or stops catching, and clears the flag. */
void vlr_catch_interrupts(bool catching);
bool vlr_interrupted(void);

#endif
