import subprocess
import sys

import joblib
import pytest

SCRIPT = """
import os, time
from earmark.analysis import parallel

def run_job(seconds):
    print(os.getpid(), flush=True)
    start = time.thread_time()
    while time.thread_time() < start + 0.25:
        pass
    time.sleep(seconds)

parallel.run_in_parallel(run_job, [(0,), (0,), *[(100,)] * 20], lambda done, total: None)
"""


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core starts no workers")
def test_workers_exit_when_parent_is_terminated():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", SCRIPT], **pipes) as process:
        is_worker = [int(process.stdout.readline()) != process.pid for _ in range(3)]
        process.terminate()
        process.communicate(timeout=60)  # stdout reaches EOF only after every worker exits
    assert is_worker == [False, False, True]
