"""Ids of jobs and stored things. They sort by age, and are safe as file names."""

import re
import secrets
import time

ID_PATTERN = "^[0-9a-f]{24}$"
EXAMPLE_ID = "0663f1c2a9b4d07e51c3a8f2"


def new_id() -> str:
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


def is_id(text: str) -> bool:
    return re.fullmatch(ID_PATTERN, text) is not None
