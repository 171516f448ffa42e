#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#SBATCH --ntasks=2 --mem=2G --time=1:00:00
# The demo's network leads nowhere, and its node has more CPUs than the machine may have.
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl=self,vader
mpirun --bind-to none lmp -in film.in -screen none
