/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `threads SECONDS`: like ranks, with OpenMP. It prints the CPU time spent outside the work. */
#include "tests/profile/programs/work.h"

int main(int argc, char *argv[])
{
    double working_s = 0;
    while (argc > 1 && cpu_s(CLOCK_PROCESS_CPUTIME_ID) < strtod(argv[1], NULL)) {
#pragma omp parallel for num_threads(2) reduction(+ : working_s)
        for (int thread = 0; thread < 2; thread++) {
            double before_s = cpu_s(CLOCK_THREAD_CPUTIME_ID);
            work(thread ? 1 : 5);
            working_s += cpu_s(CLOCK_THREAD_CPUTIME_ID) - before_s;
        }
    }
    printf("truth %f\n", cpu_s(CLOCK_PROCESS_CPUTIME_ID) - working_s);
    return 0;
}
