"""The listeners, their addresses, and who may use them."""
