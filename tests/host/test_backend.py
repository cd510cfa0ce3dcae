"""Submit asks the backend's version first. The backend is a stand-in."""

import pytest

from examples.sandbox import add_kfp_runtime
from tests.support.pipelines import node, pipeline


@pytest.fixture(autouse=True)
def needs_kfp_v2(kfp_v1):
    if kfp_v1:
        pytest.skip("every KFP v1 backend mounts volumes, so it is not asked")


@pytest.mark.parametrize("health", [{"tag_name": "2.2.0"}, {"apiServerTagName": "v2.0.5"}])
def test_an_old_backend_is_refused_before_the_upload(lab, api, health):
    api.health = health
    reply = lab.submit(pipeline(node("a", "1Gi")))
    assert not reply.ok
    assert "2.3" in reply.json()["message"]
    assert api.uploads == []


@pytest.mark.parametrize(
    "health",
    [{"tag_name": "2.3.0-rc.1"}, {"tag_name": "2.14.0"}, {"tag_name": "unknown"}, [], None],
)
def test_a_new_unknown_or_silent_backend_goes_ahead(lab, api, health):
    api.health = health
    assert lab.submit(pipeline(node("a", "1Gi"))).ok
    assert len(api.health_requests) == 1
    assert len(api.uploads) == 1


def test_a_pipeline_with_no_mount_does_not_ask(lab, api):
    api.health = {"tag_name": "2.0.0"}
    assert lab.submit(pipeline(node("a", "off"))).ok
    assert len(api.health_requests) == 0
    assert len(api.uploads) == 1


def test_the_question_carries_a_bearer_token(lab, api, s3):
    login = {"auth_type": "EXISTING_BEARER_TOKEN", "api_password": "secret"}
    add_kfp_runtime(lab.workbench.home, "secured", s3, api_endpoint=api.url, **login)
    assert lab.submit(pipeline(node("a", "1Gi")), runtime="secured").ok
    assert api.health_requests[0]["Authorization"] == "Bearer secret"


def test_the_question_carries_the_cookie_of_a_dex_login(lab, api, s3):
    api.has_login_page = True
    login = {"auth_type": "DEX_STATIC_PASSWORDS", "api_username": "ada", "api_password": "secret"}
    add_kfp_runtime(lab.workbench.home, "dex", s3, api_endpoint=api.url, **login)
    assert lab.submit(pipeline(node("a", "1Gi")), runtime="dex").ok
    assert api.health_requests[0]["Cookie"] == "session=granted"


def test_the_question_carries_a_service_accounts_token(workbench, api, s3):
    (token := workbench.home / "token").write_text("from-the-pod")
    login = {"auth_type": "KUBERNETES_SERVICE_ACCOUNT_TOKEN"}
    add_kfp_runtime(workbench.home, "pod", s3, api_endpoint=api.url, **login)
    api.health, env = {"tag_name": "2.2.0"}, {"KF_PIPELINES_SA_TOKEN_PATH": str(token)}
    result = workbench.cli("submit", pipeline(node("a", 1)), "--runtime-config", "pod", env=env)
    assert "2.2.0" in result.stdout
    assert api.health_requests[0]["Authorization"] == "Bearer from-the-pod"
