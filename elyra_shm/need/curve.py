"""Use of /dev/shm over time, in bounded memory."""

_MOST_POINTS = 512
_BLOCKS = "▁▂▃▄▅▆▇█"


class Curve:
    """The most in use in each of up to 512 equal slots, which widen as the job goes on."""

    def __init__(self) -> None:
        self.points: list[int] = []
        self.latest = 0
        self._slot_seconds = 0.125

    def add(self, seconds: float, used: int) -> None:
        while seconds >= self._slot_seconds * _MOST_POINTS:
            self.points = [max(self.points[i : i + 2]) for i in range(0, len(self.points), 2)]
            self._slot_seconds *= 2
        slot = int(seconds / self._slot_seconds)
        self.points += [self.latest] * (slot - len(self.points))
        self.points[slot:] = [max([used, *self.points[slot:]])]
        self.latest = used

    @property
    def peak(self) -> int:
        return max(self.points, default=0)

    def sparkline(self, width: int = 48) -> str:
        count, peak = len(self.points), self.peak or 1
        width = min(width, count)
        columns = (self.points[i * count // width : (i + 1) * count // width] for i in range(width))
        return "".join(_BLOCKS[round(7 * max(column) / peak)] for column in columns)
