import pytest

from sessions_app.engine.secrets import redact
from sessions_app.engine.text import gist

SECRET = "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4z"


@pytest.mark.parametrize(
    "text",
    [
        f"sk-{SECRET}",
        f"密钥是sk-ant-api03-{SECRET}。",
        f"ghp_{SECRET}",
        f"\ud800 xoxb-{SECRET}",
        f"AIza{SECRET}",
        f"eyJ{SECRET}.{SECRET}.",
        f"Authorization: Bearer {SECRET}",
        f"export SERVICE_API_KEY={SECRET}",
        f'{{"client_secret": "{SECRET}"}}',
        f'{{"cmd": "echo \\"a\\"\\nsk-{SECRET}"}}',
        f"postgres://admin:{SECRET}@db/app",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_credentials_are_masked(text):
    assert SECRET[:8] not in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "task-runner-configuration-2024",
        "commit 3f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39",
        "token = request.headers.get(name)",
        "sorted(rows, key=operator.itemgetter)",
        "max_tokens: 4096",
        "http://localhost:8000/@me",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_a_credential_is_not_left_half_visible_by_a_cut():
    assert gist(f"Use sk-{SECRET}", 16) == "Use [redacted]"
