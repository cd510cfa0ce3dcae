"""Reading cgroups and processes. The cgroup files are written out from the kernel's documentation.

tests/cluster reads real cgroups of v1, and tests/cgroup_v2 of v2.
"""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elyra_shm.pod.ram import Cgroup, StepRam, ram_of
from elyra_shm.pod.shm import Curve

MIB = 2**20
V1_STAT = "cache 900\nrss 1\nshmem 1\nhierarchical_memory_limit {}\ntotal_rss 70\ntotal_shmem 30\n"
V2_STAT = "anon {}\nfile 900\nshmem 30\nshmem_thp 7\nanon_thp 5\n"


def find(folder, membership, root, kind, files):
    for name, content in files.items():
        (folder / "top" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "top" / name).write_text(content)
    (folder / "cgroup").write_text(membership)
    (folder / "mountinfo").write_text(
        "21 20 0:5 / /proc rw - proc proc rw\n"
        "22 20 0:6 / /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu\n"
        f"23 20 0:7 {root} {folder}/top ro shared:9 - {kind}\n"
    )
    return Cgroup.find(folder)


@pytest.mark.parametrize(("stored", "limit"), [(500, 500), (9223372036854771712, None)])
def test_v1_in_a_container(tmp_path, stored, limit):
    files = {"memory.stat": V1_STAT.format(stored)}
    files["memory.oom_control"] = "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n"
    membership = "5:cpu:/other\n4:memory:/kubepods/pod1/main\n0::/\n"
    cgroup = find(tmp_path, membership, "/kubepods/pod1/main", "cgroup cgroup rw,memory", files)
    assert cgroup.used() == 100
    assert cgroup.limit() == limit
    assert cgroup.oom_kills() == 2


@pytest.mark.parametrize(("stored", "limit"), [("500\n", 500), ("max\n", None)])
def test_v2_in_a_container(tmp_path, stored, limit):
    files = {"memory.stat": V2_STAT.format(70), "memory.max": stored}
    files["memory.events"] = "low 0\nhigh 0\nmax 9\noom 5\noom_kill 2\noom_group_kill 1\n"
    cgroup = find(tmp_path, "0::/\n", "/", "cgroup2 cgroup rw", files)
    assert cgroup.used() == 100
    assert cgroup.limit() == limit
    assert cgroup.oom_kills() == 2


@pytest.mark.parametrize(("stored", "limit"), [(500, 500), (9223372036854771712, None)])
def test_v1_reports_the_containers_own_limit_and_never_the_nodes(tmp_path, stored, limit):
    files = {"memory.stat": V1_STAT.format(limit or 9000), "memory.limit_in_bytes": f"{stored}\n"}
    cgroup = find(tmp_path, "4:memory:/main\n", "/main", "cgroup cgroup rw,memory", files)
    assert StepRam(cgroup, 0).limit == limit


@pytest.mark.parametrize(("stored", "limit"), [("500\n", 500), ("max\n", None)])
def test_v2_reports_the_containers_own_limit_and_never_the_nodes(tmp_path, stored, limit):
    files = {"kubepods/memory.stat": V2_STAT.format(870), "kubepods/memory.max": "9000\n"}
    files |= {"kubepods/main/memory.stat": V2_STAT.format(70), "kubepods/main/memory.max": stored}
    cgroup = find(tmp_path, "0::/kubepods/main\n", "/", "cgroup2 cgroup rw", files)
    assert StepRam(cgroup, 0).limit == limit


def test_v2_under_a_parent_that_others_use_too(tmp_path):
    files = {"pod/memory.stat": V2_STAT.format(870), "pod/memory.max": "1000\n"}
    files |= {"pod/main/memory.stat": V2_STAT.format(70), "pod/main/memory.max": "500\n"}
    cgroup = find(tmp_path, "0::/pod/main/leaf\n", "/", "cgroup2 cgroup rw", files)
    assert cgroup.used() == 100
    assert cgroup.limit() == 500
    assert cgroup.free() == 100


def test_the_kernel_s_peak_counts_without_the_cache_that_was_in_it(tmp_path):
    files = {"memory.stat": "anon 0", "memory.current": "0", "memory.peak": "0"}
    ram = StepRam(find(tmp_path, "0::/\n", "/", "cgroup2 cgroup rw", files), 0)

    def peak_after(anon, total, total_peak):
        (tmp_path / "top" / "memory.stat").write_text(f"anon {anon << 30}")
        (tmp_path / "top" / "memory.current").write_text(str(total << 30))
        (tmp_path / "top" / "memory.peak").write_text(str(total_peak << 30))
        ram.look(0, 0)
        return ram.peak >> 30

    assert peak_after(1, 6, 6) == 1
    assert peak_after(1, 6, 9) == 4  # a spike between looks
    assert peak_after(1, 1, 9) == 4  # the cache was dropped, later
    assert peak_after(1, 20, 20) == 4
    assert peak_after(1, 1, 21) == 4  # it grew, and was dropped


def test_a_peak_from_before_the_job_is_not_the_jobs(tmp_path):
    files = {"memory.stat": "anon 0", "memory.current": "0", "memory.peak": str(9 << 30)}
    ram = StepRam(find(tmp_path, "0::/\n", "/", "cgroup2 cgroup rw", files), 0)
    before = ram.peak
    ram.look(0, 0)
    assert ram.peak == before


def test_no_memory_controller(tmp_path):
    assert find(tmp_path, "0::/\n", "/", "cgroup2 cgroup rw", {"cgroup.procs": "1\n"}) is None


@pytest.mark.usefixtures("linux")
def test_ram_counts_a_page_that_forks_share_once():
    job = """
import os, sys
data = b"x" * (64 << 20)
os.fork(), os.fork()
os.write(1, b"%d\\n" % os.getpid())
sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-Sc", job], stdin=-1, stdout=-1) as process:
        processes = [int(process.stdout.readline()) for _ in range(4)]
        ram = ram_of([*processes, os.sysconf("SC_INT_MAX")], shm_used=10 * MIB)
    assert 74 * MIB < ram < 100 * MIB


@given(st.lists(st.tuples(st.floats(0, 1e6), st.integers(0, 2**40))))
def test_a_curve_is_bounded_and_keeps_its_peak(samples):
    curve = Curve(16)
    for seconds, used in sorted(samples):
        curve.add(seconds, used)
    assert len(curve.points) <= 16
    assert curve.peak == max((used for _, used in samples), default=0)
