"""For each finding, nodes where it fires and nodes just short of it."""

from tests.support.pipelines import node, volume

SITE = {"ELYRA_SHM_MAX": "200G"}
LOADER = "from torch.utils.data import DataLoader\nDataLoader([], num_workers=2)\n"

CASES = [
    (node("banana", "banana"), {"invalid-size": "error"}),
    (node("valid", "1Gi"), {}),
    (node("clash", 1, mounted_volumes=volume("dev//shm/")), {"mount-conflict": "warning"}),
    (node("volume-alone", mounted_volumes=volume()), {"mount-conflict": "hint"}),
    (node("beside", 1, mounted_volumes=volume("/dev/shm2")), {}),
    (node("off-and-volume", "off", mounted_volumes=volume()), {}),
    (node("over-max", "201G"), {"above-site-max": "error"}),
    (node("at-max", "200G"), {}),
    (node("auto", "auto", memory=1, memory_limit=2), {}),
    (node("at-limit", 4, memory_limit=4), {"above-memory-limit": "warning"}),
    (node("under-limit", "3999M", memory_limit=4), {"near-memory-limit": "hint"}),
    (node("near-limit", "3201M", memory_limit=4), {"near-memory-limit": "hint"}),
    (node("a-fifth-left", "3200M", memory_limit=4), {}),
    (node("over-request", "2Gi", memory=2), {"above-memory-request": "warning"}),
    (node("at-request", "2G", memory=2), {}),
    (node("small", "64MB"), {"below-runtime-default": "warning"}),
    (node("as-default", "64Mi"), {}),
    (node("bare", 128), {"unit-missing": "warning"}),
    (node("bare-text", " 128 "), {"unit-missing": "warning"}),
    (node("bare-small", 127), {}),
    (node("with-unit", "128G"), {}),
    (node("stored-unit", stored={"size": 128, "units": "Mi"}), {}),
    (node("gpus", gpu=2), {"likely-needs-shm": "hint"}),
    (node("one-gpu", gpu=1, runtime_image="vllm/ray-pytorch:1"), {}),
    (node("loader", filename="loader.py"), {"likely-needs-shm": "hint"}),
    (node("loader-sized", "1Gi", filename="loader.py"), {}),
    (node("loader-off", "off", filename="loader.py"), {}),
    (
        node("loader-volume", filename="loader.py", mounted_volumes=volume()),
        {"mount-conflict": "hint"},
    ),
]

NODES = [each for each, _ in CASES]
EXPECTED = [(each["app_data"]["label"], *found) for each, codes in CASES for found in codes.items()]
