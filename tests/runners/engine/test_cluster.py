import os
import subprocess
import sys
import threading
from pathlib import Path

from distributed import Client, LocalCluster

from tests.helpers import small_set, summary

GRID = [
    "strategies=[top_k,sliding_window]",
    "grid.top_k.top_k=1",
    "grid.top_k.threshold=null",
    "grid.sliding_window.turns=2",
]


def test_a_worker_killed_half_way_changes_no_score(command, server, tmp_path):
    small_set("data.jsonl", 12)
    job = [
        "data=data.jsonl",
        *GRID,
        "answerer=endpoint",
        "judge=deepeval",
        f"endpoint.base_url={server.url}",
        "cache=calls",
    ]
    command("sweep", *job, "out=local")
    half, workers, lock = len(server.requests) // 2, [], threading.Lock()

    def kill_one(request):
        with lock:
            if len(server.requests) > half and workers[0].poll() is None:
                workers[0].kill()

    server.requests.clear()
    server.script, server.latency = kill_one, 0.02
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster, Client(cluster) as client:
        for name in "ab":  # each in a folder of its own, so they share no disk
            (tmp_path / name).mkdir()
            worker = [
                "distributed.cli.dask_worker",
                cluster.scheduler_address,
                "--nthreads=1",
                "--no-nanny",
                "--no-dashboard",
                "--host=127.0.0.1",
            ]
            workers.append(
                subprocess.Popen(
                    [sys.executable, "-m", *worker], cwd=tmp_path / name, env=os.environ | {"OMP_NUM_THREADS": "1"}
                )
            )
        try:
            client.wait_for_workers(2, timeout=60)
            assert command("sweep", *job, f"cluster.address={cluster.scheduler_address}", "out=spread").code == 0
            assert workers[0].wait(5) != 0
        finally:
            for worker in workers:
                worker.kill()
    assert summary("spread").equals(summary("local"))
    assert Path("spread/cases.jsonl").read_bytes() == Path("local/cases.jsonl").read_bytes()


def test_a_local_cluster(command, small):
    for out, cluster in (("plain", "none"), ("spread", "local")):
        assert command("sweep", f"data={small}", "answerer=none", *GRID, f"cluster={cluster}", f"out={out}").code == 0
    assert summary("spread").equals(summary("plain"))
