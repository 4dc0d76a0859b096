"""Keep the best few of a stream, inside a kernel."""

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import in_place


@in_place
def keep_best(items: Ints, values: Floats, count: int, item: int, value: float) -> int:
    """Put `item` among the `count` kept so far, best first and earlier first, if it fits. Returns the new count."""
    place = min(count, len(items) - 1)
    if count == len(items) and value <= values[place]:
        return count
    while place and values[place - 1] < value:
        items[place], values[place] = items[place - 1], values[place - 1]
        place -= 1
    items[place], values[place] = item, value
    return min(count + 1, len(items))
