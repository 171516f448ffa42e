#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""replay.py SRECEIPT TRACE.csv... : what would have happened to real jobs that followed the advice?

For each sampled run that succeeded, the runs of its user and name that had ended before it was submitted go to
the command as captures. The run then takes each lowered request. If that kills it, the try is charged in full
and repeated with double. `advise` sees the history; `receipt` is `show` of the one run before.
SAMPLE=N replays that many runs of each trace in place of all.

A trace has a row for each run, and a first line that names these columns. All numbers are whole.

    user, name           runs that share both are one history
    state                Slurm's word for the ending, such as COMPLETED, FAILED or TIMEOUT
    submit_s, end_s      when it was submitted and when it ended, in seconds from the log's start
    elapsed_s, limit_s   its run time and its time limit
    cpus                 the CPUs that it had
    peak_mib, asked_mib  the memory that it used and asked for, or 0 for both if the log has none
"""
import collections
import csv
import functools
import heapq
import os
import random
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields

SAMPLE = int(os.environ.get("SAMPLE") or sys.maxsize)
WINDOW_S, MOST_RUNS, EPOCH, MIB = 30 * 86400, 200, 1_600_000_000, 2**20


@dataclass(eq=False)
class Run:
    user: str
    name: str
    submit_s: int
    end_s: int
    cpus: int
    state: str
    elapsed_s: int
    limit_s: int
    peak_mib: int  # 0 where the trace has no memory
    asked_mib: int


def read_trace(path: str) -> list[Run]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, restval="")
        if missing := [column.name for column in fields(Run) if column.name not in (rows.fieldnames or [])]:
            sys.exit(f"{path}: it lacks the columns {', '.join(missing)}")
        try:
            runs = [Run(*(column.type(row[column.name]) for column in fields(Run))) for row in rows]
        except ValueError as error:
            sys.exit(f"{path}:{rows.line_num}: {error}")
    return sorted(runs, key=lambda run: run.submit_s)


def capture_of(run: Run, job: int) -> str:
    def clock(s): return f"{s // 86400}-{s // 3600 % 24:02}:{s // 60 % 60:02}:{s % 60:02}"
    def moment(at): return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at))
    end = EPOCH + run.end_s
    start, asked = end - run.elapsed_s, run.asked_mib or 1000
    cpus = min(run.cpus, 1024)  # A capture has one node, and the command leaves out a run on an impossible one.
    tres = f"cpu={cpus},mem={asked}M,node=1"
    record = [
        f"JobId={job} JobName={run.name}", "   UserId=user1(17001) GroupId=user1(17001) MCS_label=N/A",
        f"   JobState={run.state} Reason=None Dependency=(null)",
        f"   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode={int(run.state == 'FAILED')}:0",
        f"   RunTime={clock(run.elapsed_s)} TimeLimit={clock(run.limit_s)} TimeMin=N/A",
        f"   SubmitTime={moment(start)} EligibleTime={moment(start)}",
        f"   StartTime={moment(start)} EndTime={moment(end)} Deadline=N/A",
        "   Partition=main AllocNode:Sid=login:1", "   NodeList=n1", "   BatchHost=n1",
        f"   NumNodes=1 NumCPUs={cpus} NumTasks=1 CPUs/Task={cpus} ReqB:S:C:T=0:0:*:*",
        f"   ReqTRES={tres}", f"   AllocTRES={tres}", f"   MinCPUsNode={cpus} MinMemoryNode={asked}M MinTmpDiskNode=0",
        "   Command=/home/user1/job.sh", "   WorkDir=/home/user1", "   StdOut=/home/user1/job.out", "   Power="]
    usage = dict(
        MaxRAM="0G", MaxVMSize="0G", AveCPUFreq="0K", AveDiskRead=0, AveDiskWrite=0, CaptureFormat=1,
        RecordLines=len(record), Snapshot="end", Role="head", Ending="controller", Cluster="trace", CapturedAt=end,
        SubmittedAt=start, StartedAt=start, EndedAt=end, MeasuredOn="n1", FirstSeenAt=start, MeasuredAt=end,
        AllocCpus=cpus, AllocMemBytes=asked * MIB, CoreThreads=1, CpuSource="cgroup-v2",
        CpuUs=run.elapsed_s * cpus * 10**6, StepsRun=1)
    if run.peak_mib:
        usage.update(MemSource="cgroup-v2", MemPeakBytes=run.peak_mib * MIB,
                     MemPeakWithCacheBytes=run.peak_mib * MIB, OomKills=0)
    heading = f"trace HPC cluster\n\nJOB DETAILS FOR JOB {job}\n\ncaptured {time.strftime('%a %b %-d %T UTC %Y', time.gmtime(end))}\n\n"
    return heading + "".join(f"{k}={v}\n" for k, v in usage.items()) + "\n" + "\n".join(record) + "\n\n"


def cases_of(runs: list[Run]) -> list[tuple[Run, tuple[Run, ...]]]:
    """Each run that is replayed, with its history."""
    past, going, cases = collections.defaultdict(lambda: collections.deque(maxlen=MOST_RUNS)), [], []
    for job, run in enumerate(runs, 1):
        while going and going[0][0] <= run.submit_s:
            ended = heapq.heappop(going)[2]
            past[ended.user, ended.name].append(ended)
        heapq.heappush(going, (run.end_s, job, run))
        if run.state == "COMPLETED" and run.elapsed_s <= run.limit_s and run.peak_mib <= run.asked_mib:
            cases.append((run, tuple(r for r in past[run.user, run.name] if r.end_s >= run.submit_s - WINDOW_S)))
    return random.Random(1).sample(cases, min(SAMPLE, len(cases)))


def advised(cli: str, command: str, captures: dict[Run, bytes], history: tuple[Run, ...]) -> dict[str, float]:
    """The requests that the command lowers, in MiB and seconds."""
    if not history:
        return {}
    out = subprocess.run([cli, command, "-"], input=b"".join(captures[run] for run in history),
                         stdout=subprocess.PIPE, check=True).stdout.decode()
    found, last = {}, max(history, key=lambda r: r.end_s - r.elapsed_s)
    if size := re.search(r"^\s*#SBATCH --mem=(\d+)([MGT])", out, re.M):
        found["memory"] = int(size[1]) * 1024 ** "MGT".index(size[2])
    if clock := re.search(r"^\s*#SBATCH --time=(?:(\d+)-)?(\d+):(\d+):(\d+)", out, re.M):
        found["time"] = sum(int(part or 0) * s for part, s in zip(clock.groups(), (86400, 3600, 60, 1)))
    before = {"memory": last.asked_mib, "time": last.limit_s}
    return {key: value for key, value in found.items() if value < before[key]}


def score(cases, answers, resource: str) -> dict[str, float]:
    lowered = killed = asked_sum = held_sum = 0
    for (run, _), answer in zip(cases, answers):
        used, asked, weight = ((run.peak_mib, run.asked_mib, run.elapsed_s) if resource == "memory"
                               else (run.elapsed_s, run.limit_s, run.cpus))
        request = min(asked, answer.get(resource, asked))
        lowered += request < asked
        killed += request < used
        asked_sum += asked * weight
        held_sum += request * weight
        while request < used:
            request = min(asked, 2 * request)
            held_sum += request * weight
    return dict(lowered=lowered, killed=killed, runs=len(cases), saved=100 - 100 * held_sum / asked_sum if asked_sum else 0)


def replay(cli: str, runs: list[Run]) -> dict[tuple[str, str], dict[str, float]]:
    cases, results = cases_of(runs), {}
    captures = {run: capture_of(run, job).encode() for job, run in enumerate(runs, 1)}
    for label, command, depth in (("advise", "advise", MOST_RUNS), ("receipt", "show", 1)):
        # Runs that were submitted together have one history, and so one answer.
        histories = list({history[-depth:] for _, history in cases})
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            answer_to = dict(zip(histories, pool.map(functools.partial(advised, cli, command, captures), histories)))
        answers = [answer_to[history[-depth:]] for _, history in cases]
        for resource in ("memory", "time") if any(run.peak_mib for run in runs) else ("time",):
            results[label, resource] = score(cases, answers, resource)
    return results


def print_results(name: str, results) -> None:
    for (label, resource), r in results.items():
        print(f"{name:22} {label:8}{resource:7} lowered {r['lowered']:5} of {r['runs']}, killed {r['killed']:4} "
              f"({100 * r['killed'] / max(1, r['lowered']):5.2f}% of those), saved {r['saved']:5.1f}%", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for path in sys.argv[2:]:
        print_results(os.path.basename(path), replay(sys.argv[1], read_trace(path)))
