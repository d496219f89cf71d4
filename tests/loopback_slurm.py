"""Run a command with a real one-node Slurm: `python tests/loopback_slurm.py COMMAND...`.

It needs root, and Debian's slurm-wlm and munge. Slurm's programs listen on every interface, so all
of this runs in a network namespace that has only loopback, and in a process namespace, whose exit
stops every daemon and job. The host's Slurm and munge settings are neither read nor changed.
"""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

NAMESPACES = "unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"

# The node always declares 16 GB and a GPU, so that tests can check the requests for them.
SLURM_CONF = """
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={directory}/munge.socket
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
SlurmctldLogFile={directory}/slurmctld.log
SlurmdLogFile={directory}/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=86400
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000 Gres=gpu:1
PartitionName=main Nodes=localhost Default=YES
"""


def start_slurm(directory):
    socket.sethostname("localhost")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # Slurm resolves no address at all unless some interface has one other than 127.0.0.1.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    directory.chmod(0o711)  # munged requires that every user can access its socket.
    (directory / "spool").mkdir()
    (directory / "slurm.conf").write_text(SLURM_CONF.format(directory=directory))
    (directory / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    # Only these namespaces see the mount. Snakemake would hide SLURM_CONF from srun.
    subprocess.run(["mount", "--bind", directory, "/etc/slurm"], check=True)
    os.environ.pop("SLURM_CONF", None)

    subprocess.run(["mungekey", f"--keyfile={directory}/munge.key-file"], check=True)
    path_options = "socket", "key-file", "log-file", "pid-file", "seed-file"
    subprocess.run(
        ["munged", *(f"--{name}={directory}/munge.{name}" for name in path_options)], check=True
    )
    subprocess.run(["slurmctld"], check=True)
    subprocess.run(["slurmd"], check=True)
    for _ in range(60):
        if subprocess.getoutput("sinfo --noheader --format=%T") == "idle":
            return
        time.sleep(0.5)
    sys.exit("Slurm did not start:\n" + "".join(log.read_text() for log in directory.glob("*.log")))


def main(command):
    if not command:
        sys.exit(__doc__)
    if os.getpid() != 1:
        os.execvp("unshare", [*NAMESPACES, sys.executable, __file__, *command])
    with TemporaryDirectory(prefix="slurm-", dir="/tmp", ignore_cleanup_errors=True) as directory:
        start_slurm(Path(directory))
        child = subprocess.Popen(command)
        while True:  # As process 1, this process must reap the step daemon of every job.
            pid, status = os.wait()
            if pid == child.pid:
                return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
