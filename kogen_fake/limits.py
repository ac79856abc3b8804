"""Every stated limit of the fake, in one place. docs/fake-reference.md lists them."""

MIB = 1 << 20

BODY_BYTES = 64 * MIB  # a provider request, before and after decompression
FORM_BYTES = 1 * MIB  # an OAuth request
HEADER_BYTES = 64 * 1024  # one header or request line
JSON_DEPTH = 250  # orjson writes no more than 254 levels
SCRIPT_BYTES = 16 * MIB
SCRIPT_STEPS = 100_000
JOURNAL_BYTES = 64 * MIB  # the default for one session
JOURNALS_PER_SERVER = 2  # all sessions together hold this many full journals
LOG_ENTRIES = 10_000  # side effects, and each kind of OAuth code or token, in one session
SIDE_EFFECT_S = 120.0  # in the standalone fake
OAUTH_PARAMETER_CHARS = 8192
SESSIONS = 20_000
SESSION_IDLE_S = 3600.0
