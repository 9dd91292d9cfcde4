"""OpenAI's Chat Completions and Responses APIs."""

# Chat Completions nests a tool under the key that its type names. Responses does not.
NAMED_TYPES = ("function", "custom")
NAMESPACE = "namespace"
