"""The helpers that these tests share are in tests/support/trials.py."""

import pytest

pytest.register_assert_rewrite("trials")
