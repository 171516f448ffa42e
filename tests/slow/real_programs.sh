#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The table of programs for real Python, MPI, Java and make jobs.
. tests/cluster/lib.sh

outlast_stalls

# Runs SCRIPT in a new folder, which holds standard input as FILE.
job_with() { # FILE [SBATCH OPTION...] SCRIPT
    local folder
    folder=$(new_flag)
    user1 mkdir "$folder"
    user1 tee "$folder/$1" >/dev/null
    finish -w n1 --mem=1G "${@:2:$#-2}" "cd $folder && ${*: -1}"
    cat "$log"
    json_value '.programs[]'
    expect_json .state COMPLETED
    expect_json_near '[.programs[].cpu_s] | add' "$(json_value .cpu_s)" 0 0.01
    expect_lacks "$(json_value .programs)" hunter2
}
row() { echo ".programs[] | select(.name == \"$1\")"; }

python_pool() {
    job_with pool.py -c 4 "python3 -u pool.py $1 hunter2" <<'END'
import multiprocessing, sys, time

def work(barrier):
    held = b"x" * (50 << 20)
    while time.process_time() < 0.6:
        pass
    barrier.wait()
    time.sleep(3)

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    barrier = context.Barrier(3)
    workers = [context.Process(target=work, args=(barrier,)) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
END
    expect_json_between "$(row 'python3 pool.py').processes" 4 5
    expect_json_between "$(row 'python3 pool.py').cpu_s" 1.75 4
    expect_json_between "$(row 'python3 pool.py').mem_peak_bytes" $((150 * MIB)) $((220 * MIB))
}
test_forked_python_workers_are_one_row() { python_pool fork; }
test_spawned_python_workers_are_one_row() { python_pool spawn; }

test_mpi_ranks_are_one_row() {
    job_with ranks.c -n 3 'mpicc -o ranks ranks.c && mpirun --oversubscribe --bind-to none -n 3 ./ranks hunter2' <<'END'
#include <mpi.h>
#include <time.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    while (clock() < CLOCKS_PER_SEC / 2)
        continue;
    sleep(3);
    return MPI_Finalize();
}
END
    expect_json "$(row ranks).processes" 3
    expect_json_between "$(row ranks).cpu_s" 1.45 4
    expect_json "$(row mpirun).processes" 1
}

test_java_is_named_by_its_source_and_its_threads_are_counted() {
    job_with Hold.java 'java -Xmx400m -Dpassword=hunter2 Hold.java hunter2' <<'END'
public class Hold {
    public static void main(String[] arguments) throws Exception {
        byte[] held = new byte[200 << 20];
        Thread.sleep(3000);
        System.out.println(held.length);
    }
}
END
    expect_json "$(row 'java Hold.java') | .processes == 1 and .threads_peak > 10" true
    expect_json_between "$(row 'java Hold.java').mem_peak_bytes" $((200 * MIB)) $((450 * MIB))
}

test_brief_compilers_are_counted_as_brief_programs_or_by_name() {
    job_with Makefile -c 2 'make -s -j2' <<'END'
all: $(addsuffix .o,$(shell seq 40))
	sleep 2
%.o:
	echo 'int f$*(void) { return $*; }' | cc -O2 -c -o $@ -xc -
END
    expect_json '([.programs[] | select(.name | test("^(.brief programs.|cc|cc1|as|sh)$")).cpu_s] | add) > 0.8 * .cpu_s' true
}

cluster_start
AT_ONCE=2 start_tests
