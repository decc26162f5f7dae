"""Read the rows of an SQLite file page by page, for when SQLite itself can no longer find them.

One lost page hides from SQLite all the rows below it. This needs no page but a row's own, and it
may yield nonsense, so the caller checks each row. The layout is in sqlite.org/fileformat.html.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

PAGE = 4096
_TABLE_LEAF = 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}

Cell = tuple[int, int]
"""The number of a page, and the offset of a row in it."""


class Pages:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._count = -(-file.seek(0, 2) // PAGE)

    def rows(self) -> Iterator[tuple[Cell, int, list[Any]]]:
        """The place, rowid and values of all that looks like a row of any table."""
        free = self._free()
        for number in range(2, self._count + 1):
            if number in free or (page := self._page(number))[0] != _TABLE_LEAF:
                continue
            cells = min(int.from_bytes(page[3:5]), PAGE // 8)
            for offset in set(struct.unpack_from(f">{cells}H", page, 8)):
                with suppress(ValueError, IndexError, struct.error):
                    yield ((number, offset), *self.row((number, offset)))

    def row(self, cell: Cell) -> tuple[int, list[Any]]:
        page = self._page(cell[0])
        size, at = _varint(page, cell[1])
        rowid, at = _varint(page, at)
        if size > self._count * PAGE:
            raise ValueError("a row cannot be longer than its file")
        # What does not fit in the page follows in a chain of overflow pages.
        most, least = PAGE - 35, (PAGE - 12) * 32 // 255 - 23
        local = size if size <= most else least + (size - least) % (PAGE - 4)
        local = local if local <= most else least
        payload, link = bytearray(page[at : at + local]), page[at + local : at + local + 4]
        for _ in range(-((local - size) // (PAGE - 4))):
            if not 1 < (number := int.from_bytes(link)) <= self._count:
                raise ValueError("the chain is broken")
            page = self._page(number)
            link = page[:4]
            payload += page[4:]
        return rowid, _values(memoryview(payload)[:size])

    def _page(self, number: int) -> bytes:
        """What is cut off, or on a bad sector, reads as zeros."""
        with suppress(OSError):
            self._file.seek((number - 1) * PAGE)
            return self._file.read(PAGE).ljust(PAGE, b"\0")
        return bytes(PAGE)

    def _free(self) -> set[int]:
        """Free pages may still hold deleted rows. A list that does not add up is ignored."""
        trunk, count = struct.unpack_from(">II", self._page(1), 32)
        free: set[int] = set()
        while 1 < trunk <= self._count and trunk not in free:
            free.add(trunk)
            trunk, leaves, *numbers = struct.unpack(f">{PAGE // 4}I", self._page(trunk))
            free.update(numbers[:leaves])
        return free if len(free) == count else set()


def _values(payload: memoryview) -> list[Any]:
    start, at = _varint(payload, 0)
    header, values = payload[:start], list[Any]()
    while at < len(header):
        kind, at = _varint(header, at)
        size = (kind - 12) // 2 if kind >= 12 else 8 if kind == 7 else _INTEGER_BYTES.get(kind, 0)
        content, start = bytes(payload[start : start + size]), start + size
        if kind >= 12:
            values.append(content.decode() if kind % 2 else content)
        elif kind == 7:
            values.extend(struct.unpack(">d", content))
        else:
            values.append(int.from_bytes(content, signed=True) if size else _CONSTANTS.get(kind))
    return values


def _varint(content: bytes | memoryview, at: int) -> tuple[int, int]:
    """The number at this offset, and the offset after it. No ledger has one of nine bytes."""
    value = 0
    for index in range(at, at + 8):
        value = value << 7 | content[index] & 0x7F
        if content[index] < 0x80:
            return value, index + 1
    raise ValueError("the number is too long")
