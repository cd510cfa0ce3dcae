"""Each fault of a backend has its own name, and none outlasts its cause."""

import socket

import pytest
import urllib3

from elyra_shm.cluster import connection
from elyra_shm.cluster.backend import Backend
from elyra_shm.cluster.connection import BackendError, Connection, Fault, Login


def fault_of(ask):
    with pytest.raises(BackendError) as raised:
        ask()
    return raised.value.fault


def backend_at(url, log_in=lambda: Login(urllib3.PoolManager(), dict)):
    return Backend(Connection(url, "dev", log_in), "")


@pytest.mark.parametrize(
    ("status", "fault"),
    [
        (401, Fault.LOGIN),
        (403, Fault.FORBIDDEN),
        (200, Fault.WEB_PAGE),
        (404, Fault.NOT_KFP),
        (503, Fault.ERROR),
        (None, Fault.SILENT),
    ],
)
def test_a_fault_is_named_and_then_forgotten(api, monkeypatch, status, fault):
    backend = api.backend()
    api.faults = {"experiments": status}
    with monkeypatch.context() as quick:
        if status is None:
            quick.setattr(connection, "ANSWER_SECONDS", 0.2)
            quick.setattr(connection, "_REST_SECONDS", 0)
        assert fault_of(lambda: backend.runs_in("test")) is fault
    api.faults = {}
    assert backend.runs_in("test") == []


def test_a_silent_backend_is_left_alone_for_a_while(api, monkeypatch):
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.5)
    monkeypatch.setattr(connection, "_REST_SECONDS", 600)
    api.faults = {"healthz": None}
    backend = api.backend()
    assert [fault_of(backend.health) for _ in range(3)] == [Fault.SILENT] * 3
    assert len(api.requests) <= 1


def test_a_closed_port_and_a_port_without_tls(api):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert fault_of(backend_at(url).health) is Fault.UNREACHABLE
    assert fault_of(backend_at(api.url.replace("http", "https")).health) is Fault.CERTIFICATE


def test_it_logs_in_once_and_again_when_that_expires(api):
    logins = []

    def log_in():
        logins.append({"Authorization": f"Bearer {api.token}"})
        return Login(urllib3.PoolManager(), logins[-1].copy)

    backend = backend_at(api.url, log_in)
    for token, count in [("first", 1), ("first", 1), ("second", 2), ("second", 2)]:
        api.token = token
        assert backend.health() == api.health
        assert len(logins) == count


def test_a_token_that_cannot_be_sent_is_not_quoted(api):
    login = Login(urllib3.PoolManager(), lambda: {"Authorization": "Bearer hunter2\n"})
    with pytest.raises(BackendError) as raised:
        backend_at(api.url, lambda: login).health()
    assert raised.value.fault is Fault.LOGIN
    assert "hunter2" not in str(raised.value)
