"""A virtual machine with a real cgroup v2 kernel, no network, and this machine's Python."""

import os
import shutil
import subprocess
import sys

from tests.support.environments import ROOT
from tests.support.parts import missing

PARTS = ROOT / "build" / "vm"

_MODULES = "virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci"
_MODULES += " netfs fscache 9pnet 9pnet_virtio 9p"
_INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /work
ln -s usr/lib usr/lib64 /
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
mkdir /dev/shm
mount -t cgroup2 cgroup /sys/fs/cgroup
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
ip link set lo up
for module in {modules}; do insmod /$module.ko; done
share() {{ mkdir -p "$2"; mount -t 9p -o "trans=virtio,msize=512000,$3" "$1" "$2"; }}
share work /work rw
{shares}
cd /work && sh run.sh
poweroff -f
"""


def run_in_guest(folder, script):
    """Run a shell script in `folder`, which the guest sees as /work. Return the console's text."""
    if not (PARTS / "ready").exists():
        missing("no QEMU and kernel: `make test-cgroup-v2` fetches them, on Debian on x86-64")
    (folder / "run.sh").write_text(script)
    shared = sorted({"/usr", sys.prefix, sys.base_prefix})
    [kernel] = PARTS.glob("boot/vmlinuz-*")
    command = ["nice", "-n", "19", PARTS / "usr/bin/qemu-system-x86_64", "-accel", "tcg"]
    # The guest's clock counts instructions, so that a busy host trips none of its time-outs.
    command += ["-icount", "shift=1"]
    command += ["-m", "1024", "-nic", "none", "-nographic", "-vga", "none", "-no-reboot"]
    command += ["-L", PARTS / "usr/share/seabios", "-L", PARTS / "usr/share/qemu"]
    command += ["-kernel", kernel, "-initrd", _initramfs(folder / "initramfs", shared)]
    command += ["-append", "console=ttyS0 quiet panic=-1 mitigations=off"]
    command += ["-virtfs", f"local,path={folder},mount_tag=work,security_model=none"]
    for index, path in enumerate(shared):
        options = "security_model=none,readonly=on,multidevs=remap"
        command += ["-virtfs", f"local,path={path},mount_tag=host{index},{options}"]
    libraries = ":".join(map(str, PARTS.glob("**/lib/x86_64-linux-gnu")))
    env = os.environ | {"LD_LIBRARY_PATH": libraries}
    options = {"stdin": subprocess.DEVNULL, "text": True, "errors": "replace", "timeout": 1500}
    return subprocess.check_output(command, env=env, **options)


def _initramfs(root, shared):
    (root / "bin").mkdir(parents=True)
    busybox = shutil.copy(next(PARTS.glob("**/bin/busybox")), root / "bin")
    for module in _MODULES.split():
        shutil.copy(next(PARTS.glob(f"**/{module}.ko")), root)
    shares = (f"share host{index} '{path}' ro,cache=loose" for index, path in enumerate(shared))
    (root / "init").write_text(_INIT.format(modules=_MODULES, shares="\n".join(shares)))
    (root / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*"))).encode()
    archive = subprocess.check_output([busybox, "cpio", "-o", "-H", "newc"], input=names, cwd=root)
    root.with_suffix(".cpio").write_bytes(archive)
    return root.with_suffix(".cpio")
