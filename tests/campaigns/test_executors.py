"""The servers for ssh and Slurm are real, and listen only in a network namespace of their own."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import sys

import pytest
from rig import KEY, TUNER, submit, wait_until
from streams import Reply

SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"


def outcome(campaign):
    return [(each["knobs"], each["speedup_vs_reference"]) for each in campaign["iterations"]]


def carry(rig, *words, status=0):
    """To a folder that knows nothing else, and the archive back."""
    shutil.rmtree(rig.folder / "there", ignore_errors=True)
    (rig.folder / "there").mkdir()
    for job in (rig.folder / "out/spool").glob("*.job"):
        shutil.copy(job, rig.folder / "there")
    result = rig.tuner("worker", "there", "--executor", "worker.yaml", *words, status=status)
    shutil.copy(rig.folder / result["archive"], rig.folder / "out/spool")
    return result


def test_a_spooled_campaign_takes_the_same_path_in_rounds(rig):
    direct = rig.run(out="direct")
    assert rig.run(executor="spool", status=3)["waiting"]
    assert "tuner worker out/spool" in rig.errors
    rounds = []
    for status in (3, 3, 3, 0):
        rounds.append(carry(rig)["answered"])
        campaign = rig.tuner("resume", "out", status=status)
        rig.tuner("resume", "out", status=status)
    assert rounds == [1, 2, 2, 1]
    assert outcome(campaign) == outcome(direct)
    assert campaign["gpu"] == "imaginary GPU"
    assert campaign["spent"]["gpu_minutes"] == direct["spent"]["gpu_minutes"]
    assert rig.tuner("worker", "out")["jobs"] == 0


def test_all_conversations_jobs_wait_together(rig):
    rig.set_model(lambda _: Reply([("sweep", {"knobs": {"ITEMS": [1, 2]}})]), conversations=2)
    rig.run(executor="spool", status=3)
    carry(rig)
    rig.tuner("resume", "out", status=3)
    jobs = list((rig.folder / "out/spool").glob("*.job"))
    assert len(jobs) == 4
    assert not any(KEY in job.read_text() for job in jobs)


def test_an_answered_job_leaves_the_spool_before_the_model_is_asked(rig):
    waiting = []

    def look(_):
        waiting.append(list((rig.folder / "out/spool").glob("*.job")))
        return Reply([submit(ITEMS=2)])

    rig.set_model(look)
    rig.run(executor="spool", status=3)
    carry(rig)
    rig.tuner("resume", "out", status=3)
    assert waiting == [[]]


def test_a_spool_copes_with_another_gpu_a_lost_worker_and_damage(rig):
    rig.set_worker(sms=114)
    rig.run(executor="spool", status=3)
    assert carry(rig)["answered"] == 0
    rig.tuner("resume", "out", status=3)
    assert rig.tuner("worker", "out", "--executor", "worker.yaml", "-o", "a.zst")["answered"] == 1
    assert rig.tuner("resume", "out", "--answers", "a.zst", status=3)["seed"]

    rig.set_worker(sms=114, lost=True)
    carry(rig, status=3)
    assert "rebooted" in rig.tuner("resume", "out", status=3)["stopped"]
    (rig.folder / "cut.zst").write_bytes((rig.folder / "a.zst").read_bytes()[:-9])
    assert "cut.zst" in rig.tuner("resume", "out", "--answers", "cut.zst", status=2)["error"]
    job = next((rig.folder / "there").glob("*.job"))
    job.write_text(job.read_text().replace('"task.cu"', '"../$(reboot).cu"'))
    assert "bad name" in rig.tuner("worker", "there", status=2)["error"]


def test_a_worker_that_replays_says_so(rig):
    rig.run("--iterations", 0, task="flash_attention", executor="spool", status=3)
    rig.tuner("worker", "out", "--executor", "replay")
    campaign = rig.tuner("resume", "out")
    assert (campaign["measured"], len(campaign["seed"]["traces"])) == ("recorded", 12)


def test_a_local_job_goes_to_each_gpu_of_the_first_ones_kind(rig, three_gpus):
    campaign = rig.run(executor="local", status=3)
    assert campaign["gpu"] == "imaginary GPU"
    assert "undefined symbol: cu" in campaign["stopped"]
    # Each is tried twice: for its chip's map, and for the job.
    described, tried = ["3,1,7", "1", "7"], ["3,1,7", "3,1,7", "7", "7"]
    assert (rig.folder / "opened").read_text().split() == described + tried


def test_waiting_jobs_never_outnumber_the_iterations(rig):
    rig.set_model(lambda _: Reply([submit()]), conversations=3)
    rig.run("--iterations", 2, executor="spool", status=3)
    carry(rig)
    rig.tuner("resume", "out", status=3)
    assert carry(rig)["jobs"] == 2


def test_a_wrong_executor_is_named(rig):
    for executor, cause in (("spol", "spool"), ("ssh", "hosts"), ("ssh:-oProxyCommand=x", "hosts")):
        assert cause in rig.run(executor=executor, status=2)["error"]


@pytest.fixture
def alone(request, tmp_path):
    """True in the copy of the test that this starts in a new network namespace."""
    if "IN_A_NAMESPACE" in os.environ:
        for words in ("link set lo up", "addr add 127.0.0.2/8 dev lo"):
            subprocess.run([shutil.which("ip", path=SEARCH_PATH), *words.split()], check=True)
        return True
    needed = ["ip", *request.node.get_closest_marker("needs").args]
    if not all(shutil.which(program, path=SEARCH_PATH) for program in needed):
        pytest.skip(f"this test needs {', '.join(needed)}")
    namespaces = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*namespaces, "true"]).returncode != 0:
        pytest.skip("this test needs root, for its namespaces")
    again = [sys.executable, "-m", "pytest", "-q", __file__, "-k", request.node.name]
    again += ["--basetemp", tmp_path / "inner"]
    subprocess.run(namespaces + again, env=os.environ | {"IN_A_NAMESPACE": "1"}, check=True)
    return False


def serve(program, *words):
    """It ends with the namespace."""
    return subprocess.Popen([shutil.which(program, path=SEARCH_PATH), *map(str, words)])


def is_listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def far_end(rig):
    """The real worker, with a name that a shell must not split."""
    return [TUNER, "worker", "-", "--executor", rig.set_worker("it's $far", sleep=0.5)]


@pytest.mark.needs("sshd", "ssh", "ssh-keygen")
def test_ssh_goes_on_without_a_host_that_is_down(rig, alone):
    if not alone:
        return
    key = rig.folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    subprocess.run("mount -t tmpfs tmpfs /run && mkdir -m 755 /run/sshd", shell=True, check=True)
    settings = (f"AuthorizedKeysFile={key}.pub", "StrictModes=no", "ListenAddress=127.0.0.1")
    server = serve("sshd", "-De", "-f/dev/null", "-p2222", "-h", key, *(f"-o{s}" for s in settings))
    wait_until(lambda: is_listening(2222))
    options = ["-F/dev/null", "-p2222", f"-i{key}", f"-l{getpass.getuser()}"]
    options += ["-oStrictHostKeyChecking=no", f"-oUserKnownHostsFile={rig.folder}/known"]
    executor = {"kind": "ssh", "hosts": ["127.0.0.2", "127.0.0.1"], "gpus": 2, "pause_seconds": 0}
    rig.write("ssh.yaml", executor | {"options": options, "command": far_end(rig)})
    assert outcome(rig.run(executor="ssh.yaml")) == outcome(rig.run(out="direct"))
    server.kill()
    server.wait()
    assert "Connection refused" in rig.tuner("resume", "out", status=3)["error"]


@pytest.mark.needs("slurmctld", "slurmd", "munged", "srun")
def test_slurm_queues_jobs_for_its_one_gpu_and_sees_no_key(rig, alone, monkeypatch):
    if not alone:
        return
    socket.sethostname("localhost")
    subprocess.run("mount -t tmpfs -o mode=755 tmpfs /run", shell=True, check=True)
    for name in ("slurm", "slurm/state", "slurm/spool"):
        os.mkdir(f"/run/{name}")
    with open(os.open("/run/slurm/key", os.O_CREAT | os.O_WRONLY, 0o600), "wb") as key:
        key.write(os.urandom(1024))
    text = """ClusterName=test SlurmctldHost=localhost(127.0.0.1) SlurmUser=root GresTypes=gpu
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny AuthInfo=socket=/run/slurm/munge
        StateSaveLocation=/run/slurm/state SlurmdSpoolDir=/run/slurm/spool
        ProctrackType=proctrack/linuxproc SelectType=select/cons_tres MpiDefault=none
        SlurmdParameters=config_overrides SchedulerParameters=sched_interval=1"""
    settings = text.split()
    settings += ["NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:1"]
    settings += ["PartitionName=gpu Nodes=ALL Default=YES"]
    (rig.folder / "slurm.conf").write_text("\n".join(settings))
    (rig.folder / "gres.conf").write_text("Name=gpu File=/dev/null")
    monkeypatch.setenv("SLURM_CONF", str(rig.folder / "slurm.conf"))
    files = (f"--{name}-file=/run/slurm/{name}" for name in ("key", "pid", "seed"))
    serve("munged", "-F", "--socket=/run/slurm/munge", *files)
    wait_until(lambda: os.path.exists("/run/slurm/munge"))
    serve("slurmctld", "-Dc")
    serve("slurmd", "-D")
    wait_until(lambda: b"idle" in subprocess.run(["sinfo", "-h"], capture_output=True).stdout)

    rig.write("slurm.yaml", {"kind": "slurm", "gpus": 2, "command": far_end(rig)})
    rig.set_model([Reply([("sweep", {"knobs": {"ITEMS": [2, 4]}}), submit()])])
    campaign = rig.run("--iterations", 1, executor="slurm.yaml")
    assert (campaign["best"]["knobs"]["ITEMS"], campaign["best"]["confirmed"]) == (4, True)
    jobs = rig.jobs("it's $far")
    assert [event for event, *_ in jobs] == ["begin", "end"] * 5
    assert KEY not in str(jobs)
    executor = {"kind": "slurm", "options": ["--partition=none"]}
    assert (
        "partition" in rig.run(executor=rig.write("b.yaml", executor), out="b", status=3)["error"]
    )
