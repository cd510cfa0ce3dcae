"""How a log's words are quoted: short, and without passwords, tokens or signatures."""

import re

from elyra_shm.logs.facts import Line

LONGEST_QUOTE = 400
MASK = "***"

_SECRET_NAME = (
    r"(?:password|passwd|pwd|_pass|passphrase|secret|token|signature|credentials?|cookie"
    r"|(?:api|access|account|secret|private|subscription)[_-]?key(?:_?id|_base)?)"
)
_VALUE = r"""(?:"[^"]+"|'[^']+'|["']?[^\s"'&]+)"""
# Each pattern's first group stays, and the rest of its match is masked.
_SECRETS = (
    # In an address. A password may itself hold an "@" or a "/", and a token may stand alone.
    r"(://[^\s:/@]*:)(?!\d+(?:/|$))\S+(?=@)",
    r"(://)[^\s:/@]{20,}(?=@)",
    r"([?&;](?:sig|key|code|auth|pass)=)[^\s&\"']+",
    # In a header, an option or a setting
    r"(authorization\W{1,6}(?:(?:bearer|basic|token) )?)[^\s\"']{8,}",
    r"(\bbearer )[\w.~+/=-]{16,}",
    rf"""(--[\w-]{{0,40}}{_SECRET_NAME}(?: +|["'], *))(?!-){_VALUE}""",
    r"""([ '"](?:-u|--user)(?: +|["'], *["'])[^\s:]+:)\S+""",
    r"""(\b(?:mysql\w*|mariadb)\b.{0,200}?[ '"](?-i:-p))[^\s'"]+""",
    rf"""({_SECRET_NAME}(?:\\?["'] ?:| ?=(?!=)) ?)\\?{_VALUE}""",
    # Prose has "token: " too, so after a bare colon the value must look like a secret.
    rf"((?:password|passwd|passphrase): ){_VALUE}",
    rf"({_SECRET_NAME}: )(?=\S*\d)\S{{8,}}",
    # Tokens that are known by their form
    r"(\b)(?:hf_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|sha256~)(?-i:(?=[\w-]*[A-Z\d]))[\w-]{20,}",
    r"(\b)(?-i:A[KS]IA[A-Z\d]{16}\b|eyJ[\w-]{8,}\.[\w.-]{8,})",
)
_PATTERNS = tuple(re.compile(secret, re.IGNORECASE) for secret in _SECRETS)


def masked(text: str) -> str:
    """Return the text with a mask in place of each password, token and signature."""
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\1{MASK}", text)
    return text


def shortened(text: str, most: int = LONGEST_QUOTE, clue: str = "") -> str:
    """Return the masked text, or of a long one the part that is around the clue."""
    text = masked(text)
    if len(text) <= most:
        return text
    start = max(0, text.lower().find(clue) - most // 3)
    end = start + most
    before = "..." if start else ""
    after = "..." if end < len(text) else ""
    return before + text[start:end] + after


def quoted(line: Line, clue: str = "") -> Line:
    """Return a line as it may be shown."""
    return line._replace(text=shortened(line.text.strip(), clue=clue))
