"""Run before the confinement, which has no network: the environments of the Docker tests."""

from tests.support.environments import add_us, environment

REQUIREMENTS = {
    "kfp-oldest": ("kfp==2.15.0", "docker"),
    "kfp-newest": ("kfp==2.18.2", "docker"),
    "dsub-local": ("dsub==0.5.6",),
}

if __name__ == "__main__":
    for name, requirements in REQUIREMENTS.items():
        add_us(environment(name, *requirements))
