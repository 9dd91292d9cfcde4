"""What can happen in a story, with a module for each kind of actor."""

from tests.simulation.steps import (
    agents,
    approvers,
    authors,
    network,
    operators,
    receivers,
    reconcilers,
    stores,
    users,
)

__all__ = [
    "agents",
    "approvers",
    "authors",
    "network",
    "operators",
    "receivers",
    "reconcilers",
    "stores",
    "users",
]
