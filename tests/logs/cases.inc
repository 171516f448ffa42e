# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2016 # the scripts are for another shell
# Job scripts that run real programs, and the cause that each must be given. Whoever sources this
# defines `job CAUSE NAME SCRIPT`, which runs SCRIPT with bash in a folder that `prepare` filled.

# prepare FOLDER also makes FOLDER/full/results, to which nothing can be written.
prepare() {
    cp tests/logs/programs/* "$1"
    (
        cd "$1" || exit
        mkdir full
        ln -s /dev/full full/results
        javac Fails.java
        mpif90 -o ranks ranks.f90
        g++ -o native native.cpp
        gcc -shared -o libgone.so -x c /dev/null
        g++ -o unlinked native.cpp -L. -Wl,--no-as-needed -lgone
        rm libgone.so
    )
}

# A failure must be found whether or not the script goes on to exit with 0.
failure() {
    job "$1" "$2" "$3"
    job "$1" "$2-then-done" "$3"$'\necho "Job finished at $(date)"'
}

each_case() {
    local how mpirun='mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2'
    for how in value custom chained pool progress; do
        failure exception "python-$how" "python3 fails.py $how"
    done
    failure exception python-inline 'python3 -c "1 / 0"'
    failure exception python-as-module 'python3 -m fails value'
    failure exception python-syntax 'echo "print(1" >typo.py; python3 typo.py'
    failure exception python-missing-script 'python3 trian.py'
    failure module-not-found python-module 'python3 fails.py module'
    failure library-not-found python-library 'python3 fails.py library'
    failure allocation-failed python-memory 'python3 fails.py memory'
    failure disk-full python-disk 'python3 fails.py disk'
    failure crash python-segfault 'python3 fails.py segfault'
    failure command-not-found python-child 'python3 fails.py child'
    failure exception r-stop 'Rscript -e "fit <- function() stop(\"no convergence\"); fit()"'
    failure exception r-long 'Rscript -e "read.csv(\"samples.csv\")"'
    failure exception r-attempt 'Rscript -e "fit <- function() 1(); fit()"'
    failure module-not-found r-package 'Rscript -e "library(nosuchpackage)"'
    failure allocation-failed r-memory 'Rscript -e "numeric(1e14)"'
    failure exception java-exception 'java Fails uncaught'
    failure java-heap java-heap 'java -Xmx16m Fails heap'
    failure module-not-found java-class 'java NoSuchClass'
    failure module-not-found perl-module 'perl -MNo::Such -e 1'
    # Open MPI now and then loses these two messages, and only its exit status tells of them.
    job mpi-error mpi-abort "$mpirun ./ranks abort"
    job mpi-error mpi-misuse "$mpirun ./ranks misuse"
    failure mpi-error mpi-slots 'mpirun --allow-run-as-root -n 999 ./ranks'
    failure crash mpi-segfault "$mpirun ./ranks segfault"
    failure exception mpi-fortran "$mpirun ./ranks file"
    failure exception mpi-python "$mpirun python3 fails.py value"
    failure crash native-segfault './native segfault'
    failure crash native-illegal './native illegal'
    failure crash native-assert './native assert'
    failure crash native-under-sh 'sh -c "./native segfault; exit \$?"'
    failure exception native-throw './native throw'
    failure allocation-failed native-alloc './native alloc'
    failure library-not-found native-library './unlinked fine'
    failure command-not-found shell-command 'pyhton3 fails.py'
    failure command-not-found shell-path './no_such_program'
    failure command-not-found sh-command 'sh -c no_such_program'
    failure permission-denied shell-permission './fails.py'
    failure disk-full cp-disk 'cp native full/results'
    failure subcommand-failed make-broken 'make broken'
    failure command-not-found make-missing 'make missing'
    failure command-not-found snakemake-missing 'snakemake --nolock -c1 missing'
    failure subcommand-failed snakemake-silent 'snakemake --nolock -c1 silent'
    job subcommand-failed make-no-rule 'make no_such_target'
    job exit-code snakemake-no-rule 'snakemake --nolock -c1 no_such_target'
    job exit-code tar-missing 'tar xf no_such.tar'
    job exception unittest-fails 'python3 -m unittest test_sums.Wrong'
    job crash crash-then-cascade $'./native segfault\ncp result.txt kept.txt\necho done'
    job exception harmless-then-fatal $'conda_ activate work\npython3 fails.py value'
    job exit-code old-error-then-exit $'python3 copes.py logged\nseq 40\nexit 3'
    job exit-code warning-then-exit $'python3 copes.py warned\nexit 3'
    job exit-code missing-then-exit $'module_ load gcc\necho "the input is empty"\nexit 3'

    for how in printed logged outermost message warned thread worker destructor; do
        job none "honest-python-$how" "python3 copes.py $how"
    done
    job none honest-unittest 'python3 -m unittest -v test_sums.Sums'
    job none honest-retry 'for how in value ""; do
        [[ -z $how ]] || python3 fails.py "$how" && break; echo "retrying"; done; echo done'
    job none honest-fallback 'python3 -c "import cupy_" || echo "falling back to the CPU"; echo done'
    job none honest-goes-on $'python3 fails.py value\nfor i in 1 2 3 4; do echo "sample $i: 0.9$i"; done'
    job none honest-r-try 'Rscript -e "try(stop(\"singular\")); try(library(nosuch)); warning(\"NaNs\")"'
    job none honest-java-caught 'java Fails caught; echo done'
    job none honest-java-thread 'java Fails thread; echo done'
    job none honest-make 'make warns'
    job none honest-mpi "$mpirun ./ranks fine"
    job none honest-snakemake 'snakemake --nolock -c1 flaky'
    job none honest-killed-helper 'sleep 60 & kill -9 $!; wait; echo done'
    job none honest-pipe 'yes | head -n 1'
    job none honest-python-pipe 'python3 -c "while True: print(1)" | head -n 1'
    job none honest-search 'echo "run3.log:Segmentation fault (core dumped)"
        echo "run4.log:OSError: [Errno 28] No space left on device"'
    job none honest-summary 'echo "Errors: 0"; echo "Segmentation faults: 0"; echo "Mean Squared Error: 0.02"
        echo "checking for MPI_ABORT... yes"; echo "if you see CUDA out of memory, lower the batch size"'
}
