"""Finds the orders that were placed more than once."""


def duplicates(ids: list[int]) -> list[int]:
    """Returns each ID that occurs more than once, in the order of its first occurrence."""
    found = []
    for order in ids:
        if ids.count(order) > 1 and order not in found:
            found.append(order)
    return found
