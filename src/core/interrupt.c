#include "core/interrupt.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t interrupted;

static void on_signal(int signal_number) {
    (void)signal_number;
    interrupted = 1;
}

void vlr_catch_interrupts(bool catching) {
    static bool caught;
    static struct sigaction earlier_int;
    static struct sigaction earlier_term;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    interrupted = 0;
    if (catching != caught) {
        sigaction(SIGINT, catching ? &action : &earlier_int, catching ? &earlier_int : NULL);
        sigaction(SIGTERM, catching ? &action : &earlier_term, catching ? &earlier_term : NULL);
        caught = catching;
    }
}

bool vlr_interrupted(void) {
    return interrupted;
}
