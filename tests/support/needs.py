"""For tests that need more than Python, a C compiler and make."""

import os

import pytest


def require(present, why):
    """Skips the test without what it needs. CI installs everything, so there it fails."""
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(why, pytrace=False)
    pytest.skip(why, allow_module_level=True)
