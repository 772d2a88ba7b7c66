"""Nothing of the user's is replaced, and a write that fails is a failure."""

import json
import os
import stat
import subprocess
from pathlib import Path

import pytest
from rig import ROOT, TRACES, TUNER, mark, submit
from streams import Reply

STUDY = {
    "name": "trial",
    "task": "saxpy",
    "agent": "search",
    "arms": [{"tracer": "none"}],
    "repeats": 1,
    "budget": {"iterations": 1},
    "targets": [1],
}
COMPARE = ["compare", "study.yaml", "--executor", "worker.yaml", "--out", "out"]


@pytest.fixture
def cubin(rig):
    """Any that the build of a seed leaves in the cache."""
    rig.run("--iterations", 0, out="built")
    cache = Path(os.environ.get("TUNER_CACHE", Path.home() / ".cache/tuner"))
    return next(file for file in cache.rglob("*cubin") if b"saxpy" in file.read_bytes())


@pytest.fixture(params=["--html", "--perfetto", "-o"])
def writer(request):
    """A command, up to the name of the file that it writes."""
    if request.param == "-o":
        return ["splice", request.getfixturevalue("cubin"), "-o"]
    return ["report", TRACES[0], request.param]


def gains(*times):
    return [Reply([mark(f"time: {time}"), submit()]) for time in times]


def test_only_an_unedited_output_of_the_same_kind_is_replaced(rig, writer):
    file = rig.folder / "file"
    rig.text(*writer, file)
    written = file.read_bytes()
    file.chmod(0o600)
    (rig.folder / "link").symlink_to(file)
    rig.text(*writer, "link")
    assert (rig.folder / "link").is_symlink()
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (written, 0o600)

    rig.text("diff", *TRACES, "--perfetto" if "--html" in writer else "--html", "other")
    for theirs in (
        written + b"a note",
        written[:200] + bytes([written[200] ^ 1]) + written[201:],
        (rig.folder / "other").read_bytes(),
        b"<!doctype html>\n<p>Mine.",
        (ROOT / "results/flash_attention/campaign.sqlite").read_bytes(),
    ):
        file.write_bytes(theirs)
        for name in (file, "link"):
            assert "name another file" in rig.tuner(*writer, name, status=2)["error"]
        assert file.read_bytes() == theirs


def test_pipes_and_empty_files_are_written_into_and_stay(rig, writer):
    (rig.folder / "empty").touch()
    rig.text(*writer, "empty")
    written = (rig.folder / "empty").read_bytes()
    assert len(written) > 1000
    piped = subprocess.check_output([TUNER, *writer, "/dev/stdout"], cwd=rig.folder)
    assert piped.startswith(written)

    os.mkfifo(rig.folder / "unread")
    (rig.folder / "dangling").symlink_to("nowhere")
    (rig.folder / "folder").mkdir()
    for name, is_kept in {
        "unread": Path.is_fifo,
        "dangling": Path.is_symlink,
        "folder": Path.is_dir,
    }.items():
        rig.text(*writer, name, status=2)
        assert is_kept(rig.folder / name)


def test_a_device_node_stays(rig, writer):
    node = rig.folder / "null"
    try:
        os.mknod(node, stat.S_IFCHR | 0o666, os.stat(os.devnull).st_rdev)
        node.write_text("")
    except PermissionError:
        pytest.skip("this test needs the right to make a device node")
    rig.text(*writer, node)
    assert node.is_char_device()


def test_an_input_is_never_the_output_and_a_refusal_writes_nothing(rig):
    trace = rig.folder / "one.jsonl"
    trace.write_bytes(Path(TRACES[0]).read_bytes())
    rig.text("report", trace, "--html", trace, status=2)
    rig.text("diff", trace, trace, "--html", "page.html", "--perfetto", trace, status=2)
    rig.text("report", trace, "--html", "page.html", "--perfetto", "./page.html", status=2)
    assert trace.read_bytes() == Path(TRACES[0]).read_bytes()
    assert not (rig.folder / "page.html").exists()


def test_the_checksum_leaves_outputs_readable(rig, cubin):
    rig.text("report", TRACES[0], "--perfetto", "slices.json")
    assert json.loads((rig.folder / "slices.json").read_text())["traceEvents"]
    before = rig.tuner("splice", cubin, "-o", "probed.cubin")["kernels"][0]
    listing = json.loads(rig.start("inspect", "probed.cubin", "--json").communicate()[0])
    assert [each["name"] for each in listing["kernels"] + listing["refused"]] == [before["name"]]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("run", "best.cu"),
        ("run", "report.txt"),
        ("mcp", "best.cu"),
        ("compare", "report.txt"),
        ("compare", "none-1/standing.json"),
        ("judge", "001-saxpy.jsonl"),
        ("judge", "reference"),
        ("judge", "reference/traces.json"),
    ],
)
def test_a_folder_with_the_users_files_is_refused_before_any_work(rig, command, name):
    theirs = rig.folder / "out" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    rig.write("study.yaml", STUDY)
    (rig.folder / "kernel.cu").write_text("")
    inputs = {"compare": ["study.yaml"], "judge": ["saxpy", "kernel.cu"]}.get(command, ["saxpy"])
    rig.text(command, *inputs, "--executor", "worker.yaml", "--out", "out", status=2)
    assert "out/" + name.split("/")[0] in rig.errors
    assert theirs.read_text() == "mine"
    assert [file for file in (rig.folder / "out").rglob("*") if file.is_file()] == [theirs]
    assert not rig.jobs()


def test_edits_survive_resume_and_the_winner_is_written_beside_them(rig):
    rig.set_model(gains(100, 90, 80, 70))
    rig.run("--iterations", 1)
    out = rig.folder / "out"
    assert rig.tuner("resume", "out", "--iterations", 2)["best"]["path"] == "out/best.cu"
    edited = {
        file: file.read_text() + "// mine\n" for file in (out / "best.cu", out / "report.txt")
    }
    for file, text in edited.items():
        file.write_text(text)
    for iterations, time in ((3, 80), (4, 70)):
        best = rig.tuner("resume", "out", "--iterations", iterations)["best"]
        assert best["path"] == "out/best-2.cu"
        assert "The new one is out/best-2.cu" in rig.errors
        assert f"// time: {time}" in (out / "best-2.cu").read_text()
    assert {file: file.read_text() for file in edited} == edited
    assert "tuner judge saxpy.yaml out/best-2.cu" in (out / "report-2.txt").read_text()
    assert rig.text("report", "out") == (out / "report-2.txt").read_text()


@pytest.mark.parametrize("note", ["", "# mine\n"])
def test_an_earlier_winner_in_another_language_goes_unless_it_was_edited(rig, note):
    rig.set_model(gains(100, 90))
    rig.run("--iterations", 1)
    out = rig.folder / "out"
    (out / "best.py").write_text((out / "best.cu").read_text() + note)
    (out / ".outputs").write_text((out / ".outputs").read_text().replace("best.cu", "best.py"))
    assert rig.tuner("resume", "out", "--iterations", 2)["best"]["path"] == "out/best.cu"
    assert (out / "best.py").exists() == bool(note)


def test_a_winner_is_not_written_through_the_users_link(rig):
    rig.set_model(gains(100, 90))
    rig.run("--iterations", 1)
    (rig.folder / "out/best.cu").rename(rig.folder / "kept.cu")
    (rig.folder / "out/best.cu").symlink_to("../kept.cu")
    assert rig.tuner("resume", "out", "--iterations", 2)["best"]["path"] == "out/best-2.cu"
    assert "// time: 90" not in (rig.folder / "out/best.cu").read_text()


@pytest.mark.parametrize(("note", "winner"), [("", "best.cu"), ("// mine\n", "best-2.cu")])
def test_a_campaign_that_kept_no_checksums_resumes(rig, note, winner):
    rig.set_model(gains(100, 90))
    rig.run("--iterations", 1)
    out = rig.folder / "out"
    (out / ".outputs").unlink()
    (out / "best.cu").write_text((out / "best.cu").read_text() + note)
    report = (out / "report.txt").read_text()
    assert rig.tuner("resume", "out", "--iterations", 2)["best"]["path"] == f"out/{winner}"
    assert "// time: 90" in (out / winner).read_text()
    assert (out / "best.cu").read_text().endswith(note)
    assert (out / "report-earlier.txt").read_text() == report
    assert (out / "report.txt").read_text() == rig.text("report", "out")


def test_a_studys_edited_report_stays(rig):
    rig.write("study.yaml", STUDY)
    rig.text(*COMPARE)
    report = rig.folder / "out/report.txt"
    report.write_text(report.read_text() + "mine")
    assert "The new one is out/report-2.txt" in rig.text(*COMPARE)
    assert report.read_text().endswith("mine")


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize(
    "words",
    [
        "--version",
        "check saxpy",
        "run saxpy --executor worker.yaml --iterations 1 --out out",
        "run saxpy --executor worker.yaml --iterations 1 --out out --json",
        "mcp saxpy",
    ],
)
def test_a_failed_write_to_stdout_is_a_failure(rig, words, redirection):
    result = subprocess.run(
        ["sh", "-c", f'"$0" {words} {redirection}', TUNER],
        cwd=rig.folder,
        input='{"id": 1, "method": "ping"}\n',
        capture_output=True,
        text=True,
    )
    assert result.returncode == 70
    assert "cannot write to stdout" in result.stderr
    if "--out" in words:
        assert len(rig.tuner("status", "out")["iterations"]) == 1
        assert (rig.folder / "out/.lock").read_text() == ""
