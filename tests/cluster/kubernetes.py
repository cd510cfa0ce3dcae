"""A one-node cluster: real etcd, kube-apiserver, containerd and kubelet."""

import contextlib
import hashlib
import io
import json
import platform
import subprocess
import tarfile

import requests

from tests.support.workbench import wait_for

IMAGE = "localhost/busybox:test"
NODE = "test-node"
_API = "https://127.0.0.1:6443"
_PODS = "/api/v1/namespaces/default/pods"

_CONTAINERD = """
version = 2
root = "{folder}/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{image}"
restrict_oom_score_adj = true
disable_apparmor = true
[grpc]
address = "{folder}/containerd.sock"
"""


class Cluster:
    def __init__(self, folder, start, rootfs):
        self._folder = folder
        self._certificate = folder / "certs" / "apiserver.crt"
        self._start_control_plane(start)
        self._start_node(start, rootfs)

    def request(self, method, path, **options):
        headers = {"Authorization": "Bearer admin"}
        return requests.request(
            method, _API + path, headers=headers, verify=self._certificate, timeout=30, **options
        )

    def create(self, pod, *, dry_run=False):
        query = {"dryRun": "All"} if dry_run else {}
        return self.request("POST", _PODS, params=query, json=pod)

    def run(self, pod):
        return self.finish(self.start(pod))

    def start(self, pod):
        """The pod's name."""
        created = self.create(pod)
        assert created.ok, created.text
        return created.json()["metadata"]["name"]

    def log(self, name):
        """The main container's output so far."""
        logs = self._folder.glob(f"logs/default_{name}_*/main/0.log")
        lines = (line for log in logs for line in log.read_text().split("\n")[:-1])
        return "\n".join(line.split(" ", 3)[3] for line in lines)

    def delete(self, name):
        self.request("DELETE", f"{_PODS}/{name}")

    def status(self, name):
        return self.request("GET", f"{_PODS}/{name}").json()["status"]

    def finish(self, name):
        """The main container's final state, and its output."""

        def ended():
            status = self.status(name)
            assert "reason" not in status, status  # the kubelet refused or evicted it
            containers = status.get("containerStatuses", [])
            states = {each["name"]: each["state"] for each in containers}
            return states.get("main", {}).get("terminated")

        state = wait_for(ended, seconds=180)
        output = self.log(name)
        self.delete(name)
        return state, output

    def _answers(self, path):
        with contextlib.suppress(OSError):
            return self.request("GET", path).ok

    def _start_control_plane(self, start):
        folder = self._folder
        key = folder / "accounts.key"
        subprocess.run(["openssl", "genrsa", "-out", key], check=True, capture_output=True)
        (folder / "tokens.csv").write_text("admin,admin,1,system:masters\n")
        start("etcd", "--data-dir", folder / "etcd")
        start(
            "kube-apiserver",
            *("--etcd-servers=http://127.0.0.1:2379", f"--cert-dir={folder}/certs"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
            *("--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount"),
            *(f"--token-auth-file={folder}/tokens.csv", "--service-account-issuer=test"),
            *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
        )
        wait_for(lambda: self._answers("/api/v1/namespaces/default"), seconds=120)

    def _start_node(self, start, rootfs):
        folder = self._folder
        socket = folder / "containerd.sock"
        (folder / "containerd.toml").write_text(_CONTAINERD.format(folder=folder, image=IMAGE))
        start("containerd", "--config", folder / "containerd.toml")
        wait_for(socket.exists)
        load = ["ctr", "--address", socket, "--namespace", "k8s.io", "images", "import", "-"]
        subprocess.run(load, input=_image_archive(rootfs.read_bytes()), check=True)

        server = {"server": _API, "certificate-authority": str(self._certificate)}
        access = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": "admin"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        settings = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "address": "127.0.0.1",
            "containerRuntimeEndpoint": f"unix://{socket}",
            "podLogsDir": str(folder / "logs"),
            "protectKernelDefaults": True,
            "oomScoreAdj": 0,
            "makeIPTablesUtilChains": False,
            "imageGCHighThresholdPercent": 100,
            "volumeStatsAggPeriod": "1s",  # so that an eviction takes seconds, and not a minute
            "failSwapOn": False,
            "resolvConf": "",
        }
        (folder / "access.json").write_text(json.dumps(access))
        (folder / "kubelet.json").write_text(json.dumps(settings))
        start(
            "kubelet",
            *(f"--kubeconfig={folder}/access.json", f"--config={folder}/kubelet.json"),
            *(f"--root-dir={folder}/kubelet", f"--hostname-override={NODE}"),
        )
        wait_for(lambda: self._answers(f"/api/v1/nodes/{NODE}"), seconds=120)


def _image_archive(layer):
    """One layer, as `docker save` writes it. It sleeps, so that it serves as the sandbox too."""
    config = {
        "os": "linux",
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "config": {"Cmd": ["/bin/sleep", "3600"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    files = {"config.json": json.dumps(config).encode(), "layer.tar": layer}
    files["manifest.json"] = json.dumps(manifest).encode()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
