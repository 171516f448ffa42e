#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The profile's shares on a real Slurm, against each program's own clock or timing table, and against
# perf on the same run. SPEEDUP is that of the build's sampling. SHOW names a file for the receipts.
. tests/logs/scripts.inc

# For about 1,500 samples.
seconds=$((310 / ${SPEEDUP:-1}))
table=$dir/table
defer cat "$table"
printf '| %s ' Job Part Samples Truth sreceipt perf >"$table" && echo '|' >>"$table"

for mpi in openmpi mpich; do "mpicc.$mpi" -O1 -I. -o "$home/ranks-$mpi" tests/profile/programs/ranks.c; done
cc -O1 -I. -fopenmp -o "$home/threads" tests/profile/programs/threads.c
cp tests/profile/programs/products.py "$home"
PERF='perf record -q -B -N --no-bpf-event -e cpu-clock:u -F 499 --'
OPEN_MPI='env OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl=self,vader'
RANKS="mpirun.openmpi --oversubscribe --bind-to none -n 2 $home/ranks-openmpi $seconds"

percent() { awk "BEGIN { printf \"%.1f\", 100 * ($1) }"; }

# The seconds that perf saw in the libraries or functions that match.
perf_seconds() {
    perf script -f -i "${log%/*}/perf.data" -F period,ip,sym,dso | matching -E "$1" | awk '{ ns += $1 } END { print ns / 1e9 }'
}

# judge JOB PART TRUE_SHARE SHARE PERF_PATTERN [PERF_WHOLE_S]. A perf without privileges sees no time in the kernel.
judge() {
    local truth ours perf=-
    truth=$(percent "$3") ours=$(percent "$4")
    [[ -z $5 ]] || perf=$(percent "$(perf_seconds "$5") / ${6:-$(json_value .cpu_s)}")
    printf '| %s ' "$1" "$2" "$(json_value .profile.samples)" "$truth" "$ours" "$perf" >>"$table" && echo '|' >>"$table"
    [[ -z ${SHOW:-} ]] || user1 sreceipt --all "$job" >>"$SHOW"
    expect_json '.profile.samples >= 1000' true
    expect_near "$ours" "$truth" 0 5
    [[ $perf == - ]] || expect_near "$ours" "$perf" 0 5
}

# class_is_right JOB CLASS PERF_PATTERN COMMAND, which prints its true seconds in that class.
class_is_right() {
    run_script -n2 "$PERF $4"
    judge "$1" "\`$2\`" "$(awk '$1 == "truth" { s += $2 } END { print s }' "$log") / $(json_value .cpu_s)" \
        "$(json_value ".profile.classes[] | select(.class == \"$2\").share")" "$3"
}

function_share() { json_value "[.profile.functions[] | select(.name // \"\" | test(\"$1\")).share] | add"; }

test_open_mpi() {
    class_is_right 'Open MPI' mpi '/(libmpi|libopen-|mca_|libpmix)' "$OPEN_MPI OMPI_MCA_mpi_yield_when_idle=0 $RANKS"
}

test_open_mpi_that_yields() { class_is_right 'Open MPI that yields' mpi '' "$OPEN_MPI OMPI_MCA_mpi_yield_when_idle=1 $RANKS"; }

test_mpich() {
    class_is_right MPICH mpi '/(libmpich|libuc[pst])' "env UCX_TLS=sm,self mpirun.mpich -launcher fork -hosts localhost -n 2 $home/ranks-mpich $seconds"
}

test_openmp() { class_is_right OpenMP threads /libgomp "env OMP_WAIT_POLICY=active $home/threads $seconds"; }

test_numpy() { class_is_right numpy math 'blas' "env OPENBLAS_NUM_THREADS=1 /usr/bin/python3 $home/products.py $seconds"; }

# Each program runs until its limit of CPU time ends it.
test_gzip() {
    class_is_right 'gzip, then awk' compression /gzip "bash -c 'ulimit -t $((seconds / 2 + 1)); TIMEFORMAT=\"truth %U\"
        for _ in {1..300}; do set -- \"\$@\" /usr/bin/perf; done; time gzip -9 -c \"\$@\" >/dev/null; awk \"BEGIN { while (1) n++ }\"; :'"
}

# phase_is_right JOB PHASE TRUE_SHARE SHARE PERF_PATTERN. A timing table leaves out the program's start, and
# spreads the cost of the two samplers' interrupts over its phases. A profile has both as unknown, so
# the shares here are of the time that was placed.
phase_is_right() {
    local unknown
    unknown=$(json_value '[0, (.profile.classes[] | select(.class == "unknown").share)] | add')
    expect_between "$unknown" 0 0.1 'the unknown share'
    judge "$1" "$2" "$3" "$4 / (1 - $unknown)" "$5" "$(perf_seconds .)"
}

test_lammps() {
    run_script "printf '%s\n' 'lattice fcc 0.8442' 'region b block 0 16 0 16 0 16' 'create_box 1 b' 'create_atoms 1 box' \
        'mass 1 1' 'velocity all create 1.44 1' 'pair_style lj/cut 2.5' 'pair_coeff 1 1 1 1' \
        'neigh_modify delay 0 every 20 check no' 'fix 1 all nve' 'run $((seconds * 200))' >in
        $PERF $OPEN_MPI lmp -log none -in in"
    phase_is_right LAMMPS Pair "$(awk '$1 == "Pair" && $2 == "|" { print $NF / 100 }' "$log")" "$(function_share PairLJCut)" PairLJCut
    phase_is_right LAMMPS Neigh "$(awk '$1 == "Neigh" && $2 == "|" { print $NF / 100 }' "$log")" "$(function_share 'NPair|NBin')" 'NPair|NBin'
}

test_gromacs() {
    run_script "printf '#include \"oplsaa.ff/%s.itp\"\n' forcefield spc >t.top
        printf '[ system ]\nw\n[ molecules ]\nSOL 216\n' >>t.top
        printf 'nsteps=$((seconds * 4000))\nrcoulomb=0.8\nrvdw=0.8\ncoulombtype=pme\ntcoupl=v-rescale\ntc-grps=system\ntau-t=1\nref-t=300\n' >m.mdp
        gmx grompp -f m.mdp -c /usr/share/gromacs/top/spc216.gro -p t.top -maxwarn 5"
    run_script "$PERF gmx mdrun -nt 1 -nb cpu -s ${log%/*}/topol.tpr"
    sed -n '/R E A L/,$p' "${log%/*}/md.log"
    # The row "Force" has the kernels that prune the list of pairs too.
    phase_is_right GROMACS Force "$(awk '$1 == "Force" && NF == 7 { print $NF / 100 }' "${log%/*}/md.log")" \
        "$(function_share 'nbnx[mn]_kernel')" 'nbnx[mn]_kernel'
    phase_is_right GROMACS 'PME 3D-FFT' "$(awk '$2 == "3D-FFT" && NF == 8 { print $NF / 100 }' "${log%/*}/md.log")" \
        "$(json_value '.profile.classes[] | select(.class == "math").share')" /libfftw
}

run_tests
