#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# GROMACS, LAMMPS, bwa and samtools fail on a real Slurm. No signature names any of them.
. tests/logs/scripts.inc

test_gromacs_is_quoted_and_not_its_farewell() {
    run_script 'printf "#include \"oplsaa.ff/%s.itp\"\n" forcefield spc >t.top
        printf "[ system ]\nw\n[ molecules ]\nSOL 216\n" >>t.top
        printf "nsteps=10\nrcoulomb=0.8\nrvdw=0.8\n" >m.mdp
        gmx grompp -f m.mdp -c /usr/share/gromacs/top/spc216.gro -p t.top -maxwarn 5 >/dev/null 2>&1
        gmx mdrun -ntmpi 11 -ntomp 1 -npme 0 -rdd 0.8
        echo "all done"'
    expect_lacks "$(json_value .outcome)" succeeded
    expect_cause_line 'domain decomposition'
}

test_lammps_is_quoted_from_stdout_and_mpi_is_not_blamed() {
    local variant
    for variant in 'slurm-%j.out:' 'errors-%j.err:' 'errors-%j.err:|| true'; do
        run_script -n2 -e "${variant%:*}" 'printf "%s\n" "boundary f f f" "lattice fcc 0.85" "region b block 0 4 0 4 0 4" \
            "create_box 1 b" "create_atoms 1 box" "mass 1 1" "velocity all create 9 1" "pair_style lj/cut 2.5" \
            "pair_coeff 1 1 1 1" "fix 1 all nve" "thermo 50" "run 1000" >in
            export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl=self,vader
            mpirun --oversubscribe --bind-to none -np 2 lmp -log none -in in '"${variant#*:}"
        expect_cause_line 'Lost atoms'
        expect_lacks "$(json_value .verdict)" 'MPI stopped'
    done
}

test_the_first_tool_of_a_pipe_is_quoted() {
    run_script 'printf "@r\nACGT\n+\nIIII\n" >r.fq; bwa mem absent.fa r.fq | samtools sort -o r.bam -; echo finished'
    expect_lacks "$(json_value .outcome)" succeeded
    expect_cause_line 'fail to locate the index'
    run_script 'printf "@HD\tVN:1.6\n@SQ\tSN:c\tLN:99\nr\t0\tc\t1\t9\t4M\t*\t0\t0\tACGT\tIIII\n" >s.sam
        samtools sort -m 800G -@ 8 -o s.bam s.sam'
    expect_json .cause allocation-failed
    expect_cause_line 'allocate memory'
}

AT_ONCE=4 start_tests
