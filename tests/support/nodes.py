"""Two nodes on one machine: network namespaces with a cable between them."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from harness import job_variables, open_mpirun, require, run, tool

# Enters a namespace, and takes its name as the host name.
AGENT = """#!/bin/sh
node=$1
shift
exec ip netns exec "$node" unshare --uts sh -c "echo $node >/proc/sys/kernel/hostname; $*"
"""


@contextlib.contextmanager
def cabled_namespaces():
    ip = tool("ip")
    names = [f"ferry-{os.getpid()}-{letter}" for letter in "ab"]
    with contextlib.ExitStack() as cleanup:
        for name in names:
            require(subprocess.run([ip, "netns", "add", name]).returncode == 0, "cannot make a network namespace")
            cleanup.callback(run, [ip, "netns", "delete", name])
        run([ip, "-n", names[0], "link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", names[1]])
        for number, name in enumerate(names, 1):
            run([ip, "-n", name, "address", "add", f"10.77.0.{number}/24", "dev", "cable"])
            for device in ("lo", "cable"):
                run([ip, "-n", name, "link", "set", device, "up"])
        yield names


@contextlib.contextmanager
def two_nodes():
    """Yields their names, and a function that runs a job with two ranks on each."""
    mpirun = open_mpirun()
    with cabled_namespaces() as names, tempfile.TemporaryDirectory() as folder:
        agent = Path(folder) / "agent"
        agent.write_text(AGENT)
        agent.chmod(0o755)
        launcher = [agent, names[0], mpirun, "-H", f"{names[0]}:2,{names[1]}:2", "--bind-to", "none"]
        launcher += ["--mca", "plm_rsh_agent", agent, "--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]
        variables = job_variables("auto") | {f"OMPI_MCA_{part}_tcp_if_include": "cable" for part in ("btl", "oob")}
        yield names, lambda command, **more: run([*launcher, *command], timeout=300, **variables, **more)
