"""The limits and defaults that every interface shares."""

from typing import Final

MAX_REQUEST_BYTES: Final = 16 << 20  # also a manifest, once its YAML aliases are expanded
MAX_BATCH_REPLY_BYTES: Final = 4 << 20  # most gRPC clients drop a longer reply
MAX_STATUS_BYTES: Final = 4 << 10  # gRPC drops longer trailers
MAX_TOOLS: Final = 10_000
MAX_NAME_BYTES: Final = 512
MAX_CALLS: Final = 1024  # calls and operations in one request
MAX_HISTORY_PAGE: Final = 1000

MAX_ARGUMENTS: Final = 1024  # top-level keys
MAX_NESTING: Final = 128
MAX_VALUES: Final = 250_000  # keys and values, in one call's arguments and in a request's

MAX_CONTEXT_BYTES: Final = 64 << 10
MAX_RESULT_BYTES: Final = 1 << 20
MAX_KEPT_BYTES: Final = 1 << 20  # what one `keep` or `keepResult` stores for one run
MAX_KEPT_ITEMS: Final = 10_000  # in the list that `each` gives
MAX_SHOWN_BYTES: Final = 1 << 10  # of one argument
MAX_REFUSALS: Final = 1000  # on record for one conversation
MAX_REFUSALS_IN_A_ROW: Final = 20  # on record between one run and the next
MAX_NOTE_BYTES: Final = 2 << 10  # an operator's note

DEFAULT_PORT: Final = 50051
DEFAULT_ADDRESS: Final = f"127.0.0.1:{DEFAULT_PORT}"
DEFAULT_TOOLSET: Final = "default"
DEFAULT_CACHE_BYTES: Final = 512 << 20  # conversations cached in front of a store
DEFAULT_MEMORY_BYTES: Final = 2 << 30  # conversations that live only in memory
