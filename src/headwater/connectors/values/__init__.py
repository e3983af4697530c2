"""Values in Arrow: their carriers, their text, and exact conversion between logical types.

A column travels in its type's *carrier*. A batch with a value that the carrier cannot hold (NaN in
a decimal, an infinite or BC date, MySQL's zero date) has that column as *canonical text* instead,
still tagged with its logical type. Such values reach the target as text, and it takes or refuses them.
"""
