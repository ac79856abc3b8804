"""Every stated limit of the fake, in one place. docs/fake-reference.md lists them."""

MIB = 1 << 20

BODY_BYTES = 64 * MIB  # a provider request, before and after decompression
FORM_BYTES = 1 * MIB  # an OAuth request
HEADER_BYTES = 64 * 1024  # one header or request line
JSON_DEPTH = 250  # orjson writes no more than 254 levels
BODY_MARKS = 4_000_000  # its commas and opening brackets: each may become an object of 30 times its size
REQUEST_ITEMS = 100_000
SCRIPT_BYTES = 16 * MIB
SCRIPT_STEPS = 100_000
SCRIPT_CPU_S = 10.0  # to read one that is sent over HTTP
MATCH_CPU_S = 1.0  # to find a request's step, and as long again to say why there is none
REPLY_PARTS = 10_000  # items, and their content or summary parts
SSE_FRAMES = 100_000
REPLY_DELTAS = 10_000  # a longer reply gets longer deltas
NAME_CHARS = 1024  # an id or a model's name, which a stream repeats in many frames
ROLES = 100  # of a session that is made over HTTP
JOURNAL_BYTES = 64 * MIB  # the default for one session
JOURNALS_PER_SERVER = 2  # all sessions together hold this many full journals
LOG_ENTRIES = 10_000  # side effects, and each kind of OAuth code or token, in one session
SIDE_EFFECT_S = 120.0  # in the standalone fake
OAUTH_PARAMETER_CHARS = 8192
SESSIONS = 20_000
SESSION_IDLE_S = 3600.0
