"""What a script may use. A waiting script is replayed under the next release's limits, so none may be lowered."""

MAX_CODE = 20_000
CPU_S = 5
MEMORY = 128 << 20
MAX_CALLS = 200
#: The JSON of one call's arguments, of the script's result, and of all the outputs that it is given.
MAX_ARGS = 1 << 20
MAX_RESULT = 8 << 20
MAX_OUTPUTS = 256 << 20
MAX_PRINTED = 64_000
