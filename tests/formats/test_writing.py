"""A write loses nothing: no edit, no access rule, no link and no log."""

import errno
import fcntl
import os
import resource
import signal
import struct
import subprocess
import sys
from concurrent import futures
from pathlib import Path

import pytest

from elyra_shm.formats.files import edit, save_nodes
from elyra_shm.formats.writing import write_atomically
from elyra_shm.settings import load_settings
from elyra_shm.step import NewValues
from tests.support import cli
from tests.support.compiled import KFP
from tests.support.parts import missing, program
from tests.support.pipelines import limits, node, pipeline, save

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
# As the kernel stores `u::rw,u:1234:r,g::-,m::r,o::-`. The mode then reads 0640.
ONE_READER = struct.pack("<I", 2) + b"".join(
    struct.pack("<HHi", *entry)
    for entry in [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.yaml").write_text(KFP)
    return tmp_path / "a.yaml"


def set_acl(path, name=ACL):
    try:
        os.setxattr(path, name, ONE_READER)
    except (OSError, AttributeError):
        missing("no POSIX ACLs on this file system")


def mode(path):
    return path.stat().st_mode & 0o777


def process(*arguments, prefix=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([*prefix, *cli.COMMAND, *map(str, arguments)], **options)


def without(capability):
    """A prefix that makes root as weak as other users are."""
    if os.geteuid():
        return []
    return [program("setpriv", fix="install util-linux"), f"--bounding-set=-{capability}"]


def test_many_sets_at_once_all_land(tmp_path):
    # Enough nodes for every process to read before the first one writes.
    path = save(tmp_path / "a.pipeline", pipeline(*(node(f"n{n}") for n in range(300))))
    sizes = {f"n{n}": f"{n + 1}Gi" for n in range(4)}
    with futures.ThreadPoolExecutor(len(sizes)) as pool:
        list(pool.map(lambda n: process("set", path, sizes[n], "--node", n, check=True), sizes))
    assert {name: size for name, size in cli.quantities(path).items() if size} == sizes


def test_of_two_writers_that_read_the_same_one_starts_again(path, monkeypatch):
    """The second starts just as the first has compared the content and is about to rename."""
    rename, seconds = os.replace, []

    def append(line):
        edit(path, lambda file: (file.data.decode() + line, None))

    def rename_late(*names):
        if not seconds:
            seconds.append(pool.submit(append, "# second\n"))
            with pytest.raises(futures.TimeoutError):
                seconds[0].result(timeout=0.2)
        rename(*names)

    monkeypatch.setattr(type(path), "replace", rename_late)
    with futures.ThreadPoolExecutor(1) as pool:
        append("# first\n")
    assert path.read_text() == KFP + "# first\n# second\n"


def test_a_lock_that_is_never_let_go_stops_an_edit_and_no_other_write(path, monkeypatch):
    monkeypatch.setattr("elyra_shm.formats.writing._LOCK_SECONDS", 0)
    fcntl.flock(holder := os.open(path.parent, os.O_RDONLY), fcntl.LOCK_EX)
    assert "locked. Nothing changed." in cli.refusal("set", path, "1Gi")
    write_atomically(path, b"exported")
    os.close(holder)
    assert path.read_text() == "exported"


def test_an_edit_between_our_read_and_our_write_stays(tmp_path):
    path = save(tmp_path / "a.pipeline", pipeline(node("a")))

    def decide(step):
        save(path, pipeline(node("a"), node("added", "3G")))
        return NewValues("1G") if step.name == "a" else None

    save_nodes(path, decide, load_settings())
    assert cli.quantities(path) == {"a": "1G", "added": "3G"}


def test_an_acl_and_other_attributes_stay(path):
    set_acl(path)
    os.setxattr(path, "user.origin", b"export")
    cli.ok("set", path, "1Gi")
    assert os.getxattr(path, ACL) == ONE_READER
    assert os.getxattr(path, "user.origin") == b"export"


@pytest.mark.parametrize("name", ["a.yaml", "copy.yaml"])
def test_the_folders_default_acl_lets_no_one_new_in(path, name):
    path.chmod(0o640)
    set_acl(path.parent, DEFAULT_ACL)
    cli.ok("set", path, "1Gi", "-o", path.with_name(name))
    assert ACL not in os.listxattr(path.with_name(name))


def test_a_copy_has_the_originals_acl(path):
    set_acl(path)
    process("set", path, "1Gi", "-o", path.with_name("copy.yaml"), umask=0o022, check=True)
    assert os.getxattr(path.with_name("copy.yaml"), ACL) == ONE_READER


@pytest.mark.parametrize(
    ("original", "umask", "copy"),
    [(0o600, 0o022, 0o600), (0o664, 0o022, 0o644), (0o644, 0o077, 0o600), (0o444, 0o022, 0o644)],
)
def test_a_copy_is_no_more_open_than_its_original(path, original, umask, copy):
    path.chmod(original)
    process("set", path, "1Gi", "-o", path.with_name("copy.yaml"), umask=umask, check=True)
    assert mode(path.with_name("copy.yaml")) == copy


@pytest.mark.parametrize(("original", "copy"), [(0o644, 0o644), (0o640, 0o600), (0o604, 0o600)])
def test_a_copy_that_cannot_have_the_originals_group(path, original, copy):
    if os.geteuid():
        pytest.skip("only root can give a file to a group that it is not in")
    os.chown(path, -1, 5678)
    path.chmod(original)
    output = path.with_name("copy.yaml")
    process("set", path, "1Gi", "-o", output, prefix=without("chown"), umask=0o022, check=True)
    assert mode(output) == copy


def test_a_hard_link_gets_the_new_content(path):
    os.link(path, link := path.with_name("link.yaml"))
    cli.ok("set", path, "1Gi")
    assert limits(link.read_text())["outer"] == "1Gi"
    cli.ok("set", path, "off")
    assert link.read_text() == KFP


def test_a_write_in_place_that_runs_out_of_room_is_undone(path):
    def quota():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(KFP) + 10, len(KFP) + 10))

    os.link(path, path.with_name("link.yaml"))
    result = process("set", path, "1Gi", "--node", "inner", preexec_fn=quota)
    assert os.strerror(errno.EFBIG) in result.stderr
    assert path.read_text() == KFP


def test_a_colleagues_file_stays_theirs(path):
    if os.geteuid():
        pytest.skip("only root can make a file of another user's")
    os.chown(path, 1234, 5678)
    process("set", path, "1Gi", prefix=without("chown"), check=True)
    assert limits(path.read_text())["outer"] == "1Gi"
    assert path.stat().st_uid == 1234
    assert path.stat().st_gid == 5678


def test_a_file_in_a_folder_that_takes_no_draft(path):
    path.parent.chmod(0o555)
    process("set", path, "1Gi", prefix=without("dac_override"), check=True)
    assert limits(path.read_text())["outer"] == "1Gi"


def test_a_file_that_is_mounted_on_its_own(path, monkeypatch):
    def busy(*_):  # stands in for a bind mount, which needs root
        raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))

    monkeypatch.setattr(type(path), "replace", busy)
    cli.ok("set", path, "1Gi")
    assert limits(path.read_text())["outer"] == "1Gi"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_in_the_middle_of_a_write_leaves_no_draft(path, stop):
    start = f"import os; os.fsync = lambda _: os.kill(os.getpid(), {stop.value}); {cli.COMMAND[-1]}"
    result = subprocess.run(
        [sys.executable, "-c", start, "set", path, "1Gi"],
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),  # nohup ignores SIGHUP
    )
    assert result.returncode == -stop
    assert list(path.parent.iterdir()) == [path]
    assert limits(path.read_text())["outer"] == "1Gi"


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_gets_the_file_and_nothing_else(path, name):
    result = process("set", path, "1Mi", "-o", name, cwd=path.parent)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == KFP
    assert "below-runtime-default" in result.stderr
    cli.ok("set", path, "1Mi")
    assert result.stdout == path.read_text()


@pytest.mark.parametrize(
    ("name", "stream"), [("-", "stdout"), ("/dev/stdout", "stdout"), ("/dev/stderr", "stderr")]
)
def test_a_log_is_appended_to(path, name, stream):
    (log := path.with_name("log")).write_text("earlier\n")
    with log.open("a") as file:
        process("set", path, "1Gi", "-o", name, check=True, **{stream: file})
    assert log.read_text().startswith("earlier\n" + KFP)


def test_a_pipe_as_the_file(path):
    assert (
        limits(process("set", "/dev/stdin", "1Gi", "-o", "-", input=KFP).stdout)["outer"] == "1Gi"
    )
    assert "regular file" in process("set", "/dev/stdin", "1G", input=KFP).stderr


@pytest.mark.parametrize("arguments", [("show",), ("show", "--json"), ("set", "1Gi", "-o", "-")])
def test_a_full_output_is_one_line(path, arguments):
    with Path("/dev/full").open("w") as full:
        result = process(arguments[0], path, *arguments[1:], stdout=full)
    [line] = result.stderr.splitlines()
    assert os.strerror(errno.ENOSPC) in line
    assert result.returncode == 1


@pytest.mark.parametrize("arguments", [("show",), ("set", "1Gi", "-o", "-")])
def test_a_reader_that_has_gone_is_no_news(path, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    result = process(arguments[0], path, *arguments[1:], stdout=writer)
    os.close(writer)
    assert result.stderr == ""
    assert result.returncode == 1


def test_a_closed_output_is_no_success(path):
    result = process("set", path, "1Gi", "-o", "-", preexec_fn=lambda: os.close(1))
    [line] = result.stderr.splitlines()
    assert "closed" in line
