"""Where the project's own files are, and fingerprints of their contents."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent

# A wheel holds conf/ and experiments/ inside the package; a checkout holds them beside it.
ROOT = PACKAGE if (PACKAGE / "conf").is_dir() else PACKAGE.parent
CONF = ROOT / "conf"


def digest(*parts: str | bytes) -> str:
    """A short hash of the parts, in order."""
    hasher = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogateescape") if isinstance(part, str) else part
        hasher.update(b"%d:" % len(data))
        hasher.update(data)
    return hasher.hexdigest()[:16]


def fingerprint(*patterns: str) -> str:
    """A hash of the package's files that match the glob patterns."""
    files = sorted({file for pattern in patterns for file in PACKAGE.glob(pattern)})
    return digest(*(file.read_bytes().replace(b"\r\n", b"\n") for file in files))
