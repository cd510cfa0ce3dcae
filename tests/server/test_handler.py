from elyra_shm.server.handler import MAX_REQUEST_VALUES


def test_a_request_of_too_many_values_is_refused_unparsed(lab):
    reply = lab.request("POST", "elyra-shm/check", data=b"[" + b"1," * MAX_REQUEST_VALUES)
    assert reply.status_code == 400
    assert f"more than {MAX_REQUEST_VALUES:,} values" in reply.json()["message"]
