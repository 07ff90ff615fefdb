"""The printable characters in which byte-level vocabularies write bytes (`Ġ` for a space)."""

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_SHIFTED = sorted(set(range(0x100)) - set(_PRINTABLE))
_LETTER_OF_BYTE = {byte: chr(byte) for byte in _PRINTABLE} | {
    byte: chr(0x100 + rank) for rank, byte in enumerate(_SHIFTED)
}
# A byte above 127 is written as a surrogate, so that any other letter is still encoded as UTF-8.
_BYTE_OF_LETTER = {
    ord(letter): bytes([byte]).decode(errors="surrogateescape")
    for byte, letter in _LETTER_OF_BYTE.items()
}


def piece_of(spelled: bytes) -> str:
    return spelled.decode("latin-1").translate(_LETTER_OF_BYTE)


def bytes_of(piece: str) -> bytes:
    return piece.translate(_BYTE_OF_LETTER).encode(errors="surrogateescape")
