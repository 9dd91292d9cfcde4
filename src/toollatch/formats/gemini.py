"""Google's Gemini API, in the REST spelling and in the Python SDK's."""

from toollatch.formats.fields import fold

DECLARATIONS = fold("functionDeclarations")
BUILT_IN_TOOLS = {
    fold(name): name
    for name in (
        "code_execution",
        "computer_use",
        "enterprise_web_search",
        "exa_ai_search",
        "file_search",
        "google_maps",
        "google_search",
        "google_search_retrieval",
        "mcp_servers",
        "parallel_ai_search",
        "retrieval",
        "url_context",
    )
}
SCHEMA_KEYWORDS = {
    "additional_properties": "additionalProperties",
    "any_of": "anyOf",
    "defs": "$defs",
    "ref": "$ref",
}
