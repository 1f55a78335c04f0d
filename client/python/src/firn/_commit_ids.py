"""Makes the ids under which commits are sent and resent."""

import secrets
import time
import uuid


def new_commit_id() -> str:
    """A UUID of version 7, which begins with the time. The server's store keeps such ids with less
    work than random ones."""
    millis = time.time_ns() // 1_000_000
    high = millis << 16 | 7 << 12 | secrets.randbits(12)
    low = 0b10 << 62 | secrets.randbits(62)
    return str(uuid.UUID(int=high << 64 | low))
