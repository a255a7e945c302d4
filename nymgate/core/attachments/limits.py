"""How much one file may hold, together with the files inside it."""

from .model import Unreadable

MAX_PAGES = 2_000
MAX_PICTURES = 300
MAX_PIXELS = 64_000_000
MAX_LINES_IN_PICTURE = 3_000
MAX_UNPACKED_BYTES = 256 * 1024 * 1024
MAX_CHARACTERS = 16_000_000
MAX_NESTING = 8


class Limit:
    def __init__(self, most: int, unit: str) -> None:
        self._most, self._unit, self._spent = most, unit, 0

    def spend(self, amount: int) -> None:
        self._spent += amount
        if self._spent > self._most:
            raise OverLimit(self._most, self._unit)


class OverLimit(Unreadable):
    """Ends the reading of the whole file, however deep inside it the limit was passed."""

    def __init__(self, most: int, unit: str) -> None:
        super().__init__(f"it holds more than {most:,} {unit}")


class Budget:
    def __init__(self) -> None:
        self.pages = Limit(MAX_PAGES, "pages")
        self.pictures = Limit(MAX_PICTURES, "pictures or scanned pages")
        self.unpacked = Limit(MAX_UNPACKED_BYTES, "bytes when unpacked")
        self.characters = Limit(MAX_CHARACTERS, "characters")
