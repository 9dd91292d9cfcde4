"""The shared store: one Valkey or Redis primary behind any number of sidecars."""
