#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""`invent.py RUNS DAYS [USERS [NAMES]]` prints the captures of an invented cluster.

They end evenly over the last DAYS, with fewer at weekends. With NAMES, each user's work goes under
that many long names, of which none recurs soon: the worst that a report can meet.
"""
import random
import sys
import time
from collections import namedtuple

MIB = 1 << 20
Kind = namedtuple("Kind", "name program account partition cpus gib hours cpu mem gpus gpu model runs")
KINDS = [
    Kind("md-run", "gmx_mpi", "chemistry", "compute", 32, 64, 9, 0.94, 0.55, 0, 0, "", 9),
    Kind("relax", "vasp_std", "physics", "compute", 64, 192, 5, 0.9, 0.7, 0, 0, "", 7),
    Kind("align", "bwa", "genomics", "compute", 16, 96, 2, 0.75, 0.14, 0, 0, "", 16),
    Kind("bootstrap", "R bootstrap.R", "statistics", "compute", 16, 32, 5, 0.06, 0.1, 0, 0, "", 8),
    Kind("train", "python3 train.py", "vision", "gpu", 16, 128, 4, 0.5, 0.4, 2, 0.82, "NVIDIA A100", 5),
    Kind("forecast", "wrf.exe", "climate", "compute", 64, 128, 6, 0.88, 0.6, 0, 0, "", 4),
    Kind("embed", "python3 embed.py", "vision", "gpu", 8, 64, 2, 0.2, 0.2, 1, 0.25, "NVIDIA L40S", 8),
    Kind("assemble", "spades-core", "genomics", "bigmem", 32, 750, 7, 0.45, 0.3, 0, 0, "", 1),
    Kind("finetune", "python3 tune.py", "language", "gpu", 24, 256, 5, 0.35, 0.5, 4, 0.7, "NVIDIA H100", 2),
    Kind("convert", "ffmpeg", "language", "short", 4, 8, 0.2, 0.8, 0.3, 0, 0, "", 20),
]
CLASSES = {
    "md-run": dict(own=68, math=7, mpi=17, threads=7, kernel=1),
    "relax": dict(own=21, math=38, mpi=40, kernel=1),
    "align": dict(own=71, compression=24, kernel=5),
    "bootstrap": dict(interpreter=88, math=10, kernel=2),
    "train": dict(interpreter=45, math=20, gpu=25, kernel=10),
    "forecast": dict(own=62, mpi=33, kernel=2, unknown=3),
    "embed": dict(interpreter=70, gpu=12, compression=8, kernel=10),
    "assemble": dict(own=60, threads=30, kernel=10),
    "finetune": dict(interpreter=30, gpu=62, kernel=8),
}
MEAN_WAIT_S = {"short": 25, "compute": 1500, "gpu": 9000, "bigmem": 30000}
CAUSES = ["exception"] * 5 + ["module-not-found"] * 2 + ["command-not-found", "disk-full", "crash", None]


def duration(seconds):
    return f"{seconds // 86400}-{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def capture(job, end, user, kind, name):
    limit = int(kind.hours + 1) * 3600 * (2 + user % 3)
    elapsed = int(kind.hours * 3600 * random.uniform(0.6, 1.2))
    cause, state = None, "COMPLETED"
    node = f"{kind.partition}{job % 24:02}"
    if random.random() < (0.8 if node == "compute07" else 0.06):
        cause, state, elapsed = random.choice(CAUSES), "FAILED", 20 + elapsed // 20
    elif user % 7 == 2 and random.random() < 0.05:
        state, elapsed = "TIMEOUT", limit
    start = end - elapsed
    busy = int(kind.cpus * 1000 * kind.cpu * random.uniform(0.92, 1.04))
    peak = int(kind.gib * 1024 * MIB * kind.mem * random.uniform(0.8, 1))
    cpu_us, step = busy * elapsed * 1000, elapsed // 8 + 1
    gres = f",gres/gpu={kind.gpus}" if kind.gpus else ""
    tres = f"cpu={kind.cpus},mem={kind.gib}G,node=1,billing={kind.cpus + 24 * kind.gpus}{gres}"
    lines = [
        f"example HPC cluster\n\nJOB DETAILS FOR JOB {job}\n\ncaptured {time.asctime(time.gmtime(end))}\n",
        "CaptureFormat=1\nRecordLines=10\nSnapshot=end\nRole=head\nEnding=controller\nCluster=example",
        f"CapturedAt={end}\nStartedAt={start}\nEndedAt={end}\nFirstSeenAt={start}\nMeasuredAt={end}",
        f"SubmittedAt={start - int(random.expovariate(1 / MEAN_WAIT_S[kind.partition]))}",
        f"MeasuredOn={node}\nAllocCpus={kind.cpus}\nAllocMemBytes={kind.gib * 1024 * MIB}\nCoreThreads=1",
        f"CpuSource=cgroup-v2\nCpuUs={cpu_us}\nMemSource=cgroup-v2\nMemPeakBytes={peak}\nOomKills=0",
        f"EnergyShareMj={(busy * 5 + kind.cpus * 1500) * elapsed}\nEnergyWatchedS={elapsed}",
        f"TimelineStepS={step}\nTimelineCpu={','.join([str(busy)] * 8)}",
        f"TimelineCpuPeak={','.join([str(busy)] * 8)}\nTimelineMemPeak={','.join([str(peak)] * 8)}",
        f"Program=name:{kind.program},start_s:0,end_s:{elapsed},processes:1,cpu_us:{cpu_us},"
        f"mem_peak:{peak},threads_peak:{1 if busy < 1100 else kind.cpus}",
    ]
    if kind.name in CLASSES:
        classes = ",".join(f"{word}:{cpu_us * percent // 100000}" for word, percent in CLASSES[kind.name].items())
        lines.append(f"Profile=samples:{cpu_us // 111000},{classes}")
    lines += [f"Cause={cause}"] if cause else []
    lines += [
        f"Gpu=index:{index},model:{kind.model},sharing:whole,watched_s:{elapsed},idle_s:0,"
        f"util_permille:{int(1000 * kind.gpu * random.uniform(0.85, 1.1))},mem_peak:{20000 * MIB},"
        f"energy_mj:{int(80 + 250 * kind.gpu) * 1000 * elapsed}"
        for index in range(kind.gpus)
    ]
    return "\n".join(lines) + f"""

JobId={job} JobName={name}
   UserId=user{user:02}({17000 + user}) Account={kind.account} QOS=normal
   JobState={state} Reason=None Restarts=0 BatchFlag=1 ExitCode={int(state == "FAILED")}:0
   RunTime={duration(elapsed)} TimeLimit={duration(limit)}
   SubmitTime=2025-01-01T00:00:00 EligibleTime=2025-01-01T00:00:00
   Partition={kind.partition} NodeList={node} BatchHost={node}
   NumNodes=1 NumCPUs={kind.cpus} NumTasks=1 CPUs/Task={kind.cpus} MinMemoryNode={kind.gib}G
   ReqTRES={tres} AllocTRES={tres}{f" TresPerNode=gres:gpu:{kind.gpus}" if kind.gpus else ""}
   Command=/home/user{user:02}/{kind.name}.sh WorkDir=/home/user{user:02}
   StdOut=/home/user{user:02}/slurm-{job}.out

"""


def main(runs, days, users=24, names=0):
    random.seed(1)
    now = int(time.time())
    weights = [KINDS[user % len(KINDS)].runs / (1 + user // len(KINDS)) ** 2 for user in range(users)]
    for index, user in enumerate(random.choices(range(users), weights, k=runs)):
        end = now - days * 86400 * (runs - index) // runs
        if time.gmtime(end).tm_wday >= 5 and random.random() < 0.4:
            end = max(end - random.randrange(2, 6) * 86400, now - days * 86400)
        kind = KINDS[user % len(KINDS)]
        name = kind.name
        if names:
            name = "".join("<>&\"'abcde"[int(digit)] for digit in f"{index % names:07}") * 30
            kind = kind._replace(program=name[:60], account=f"{user}{name[:40]}")
        sys.stdout.write(capture(100000 + index, end, user + 1, kind, name))


main(*map(int, sys.argv[1:]))
