#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#SBATCH --ntasks=2 --mem=2G --time=20:00
# The demo's network leads nowhere, and its node's CPUs are not the machine's own.
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl=self,vader
mpirun --bind-to none lmp -in film.in -screen none
