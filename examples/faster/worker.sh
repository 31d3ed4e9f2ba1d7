#!/bin/sh
# Stands in for an agent. Its second idea is a bad one.
set -eu

rewrite() {
    printf '"""Finds the orders that were placed more than once."""\n%b\n\n' "${3:-}"
    echo 'def duplicates(ids: list[int]) -> list[int]:'
    echo '    """Returns each ID that occurs more than once, in the order of its first occurrence."""'
    echo "    return [order for $1 if $2 > 1]"
} >orders.py

case $GOALPOST_TURN in
1)
    rewrite 'order in dict.fromkeys(ids)' 'ids.count(order)'
    echo 'I count each ID only once.'
    ;;
2)
    rewrite 'order in dict.fromkeys(ids)' 'sum(other == order for other in ids)'
    echo 'I count with a generator, which should be faster.'
    ;;
*)
    rewrite 'order, count in Counter(ids).items()' 'count' '\nfrom collections import Counter\n'
    echo 'I count all IDs in one pass.'
    ;;
esac
