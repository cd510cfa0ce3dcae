"""Small pieces of wording that the note, the overview, the dialogs and the notifications share."""

from collections.abc import Sequence

from elyra_shm.step import NewValues


def listed(names: Sequence[str], most: int = 10) -> str:
    """Join names, and count those that are too many.

    >>> listed(["a", "b", "c"]), listed(["a", "b", "c"], most=1)
    ('a, b and c', 'a and 2 more')
    """
    items = list(names[:most])
    if len(names) > most:
        items.append(f"{len(names) - most} more")
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def described(values: NewValues) -> str:
    """Say exactly what is stored.

    >>> described(NewValues("auto", memory_limit=4))
    'auto and RAM limit 4 GB'
    """
    parts = []
    if values.size:
        parts.append(values.size)
    if values.memory:
        parts.append(f"RAM request {values.memory} GB")
    if values.memory_limit:
        parts.append(f"RAM limit {values.memory_limit} GB")
    return listed(parts)


def shortened(name: str, length: int) -> str:
    """Take out a long name's middle, as its end often tells it from others.

    >>> shortened("train the model on fold 2", 15)
    'train t… fold 2'
    """
    if len(name) <= length:
        return name
    kept = (length - 1) // 2
    return f"{name[:kept]}…{name[-kept:]}"
