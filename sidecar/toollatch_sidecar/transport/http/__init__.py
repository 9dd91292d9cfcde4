"""The HTTP listener: every unary method in the Connect protocol, and pages for a browser."""
