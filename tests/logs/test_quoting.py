import pytest

from elyra_shm.logs.quoting import LONGEST_QUOTE, masked
from elyra_shm.logs.reader import LogReader

SECRET = "Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7"


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://etl:{}@db/sales",
        "postgresql://etl:a@b/{}@db/sales",
        "redis://:{}@cache:6379",
        "https://{}@git.example/a.git",
        "https://s3/a?X-Amz-Credential={0}&X-Amz-Signature={0}&X-Amz-Security-Token={0}",
        "https://blob/a?sv=1&sig={}",
        "Authorization: Bearer {}",
        "{{'Authorization': 'Basic {}'}}",
        "AWS_SECRET_ACCESS_KEY={}",
        "host=db password={} port=1",
        "password = 'two {}'",
        '{{"api_key": "{}"}}',
        '{{\\"token\\":\\"{}\\"}}',
        "X-Api-Key: {}",
        "login --password {}",
        "['login', '--hub-token', '{}']",
        "curl -u me:{} host",
        "invalid: hf_{}",
        "Command '['curl', '-u', 'bob:{}']' failed",
        "Command '['mysql', '-h', 'db', '-p{}']' failed",
        "DB_PASS={}",
        "{{'db_pass': '{}'}}",
        "SECRET_KEY_BASE={}",
        "eyJhbGciOiJIUzI1NiJ9.{0}.{0}",
    ],
)
def test_a_secret_is_masked_wherever_it_is_quoted(form):
    text = form.format(SECRET)
    reader = LogReader()
    reader.add(f"CUDA out of memory {text}\nKeyError: {text}\n")
    facts = reader.facts()
    assert "***" in facts.cause.what
    assert facts.also
    assert "Zq7" not in repr(facts)


@pytest.mark.parametrize(
    "text",
    [
        'secret "hub" not found',
        "KeyError: 'token'",
        "Unexpected token: <",
        "max_tokens=512 tokenizer=bert",
        "if token == eos:",
        "http://minio:9000/a/b@2",
        "registry:5000/fit@sha256:1f2e",
        "git@host:team/a.git",
        "No module named 'sk-learn-and-some-other-words'",
    ],
)
def test_other_text_is_left(text):
    assert masked(text) == text


@pytest.mark.parametrize("before", [*range(90, 130, 8), *range(360, 400, 8), 2950, 2970, 3950])
def test_a_secret_is_masked_where_a_long_line_is_cut(before):
    reader = LogReader()
    reader.add(f"KeyError: {'x ' * (before // 2)}s3://me:{SECRET}@host Bus error{' x' * 3000}")
    facts = reader.facts()
    assert "Zq7" not in repr(facts)
    assert all(len(line.text) <= LONGEST_QUOTE + 6 for line in facts.cause.evidence)
