"""The limits and defaults that every interface shares."""

MAX_REQUEST_BYTES = 16 << 20  # also a manifest, once its YAML aliases are expanded
MAX_BATCH_REPLY_BYTES = 4 << 20  # most gRPC clients drop a longer reply
MAX_STATUS_BYTES = 4 << 10  # gRPC drops longer trailers
MAX_TOOLS = 10_000
MAX_MANIFEST_FILES = 100
MAX_NAME_BYTES = 512
MAX_CALLS = 1024  # calls and operations in one request
MAX_HISTORY_PAGE = 1000

MAX_ARGUMENTS = 1024  # top-level keys
MAX_NESTING = 128
MAX_VALUES = 120_000  # keys and values, in one call's arguments and in a request's

MAX_CONTEXT_BYTES = 64 << 10
MAX_RESULT_BYTES = 1 << 20
MAX_KEPT_BYTES = 1 << 20  # what one `keep` or `keepResult` stores for one run
MAX_KEPT_ITEMS = 10_000  # in the list that `each` gives
MAX_TRUSTED = 250_000  # fingerprints that one `trust` holds for one conversation
MAX_SHOWN_BYTES = 1 << 10  # of one argument
MAX_REFUSALS = 1000  # on record for one conversation
MAX_REFUSALS_IN_A_ROW = 20  # on record between one run and the next
MAX_NOTE_BYTES = 2 << 10  # an operator's note
MAX_OPEN_REQUESTS = 16  # for an operator's approval, in one conversation
MAX_APPROVAL_BYTES = 256 << 10  # of the arguments in one such request

DEFAULT_PORT = 50051
DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"
DEFAULT_TOOLSET = "default"
DEFAULT_CACHE_BYTES = 512 << 20  # conversations cached in front of a store
DEFAULT_MEMORY_BYTES = 2 << 30  # conversations that live only in memory
