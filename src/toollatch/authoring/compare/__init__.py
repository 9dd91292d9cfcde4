"""Looks for conversations in which two manifests differ, by playing them on the real engine.

`hints` reads off the rules what is worth trying, `values` and `conversations` make tries of it,
`sides` plays them, `search` steers, and `report` words the result.
"""
