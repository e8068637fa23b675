"""llvm-objdump's text of an AMD kernel."""

import re
from dataclasses import dataclass


@dataclass
class Instruction:
    offset: int
    code: bytes
    name: str  # with no mark of its encoding
    operands: list[str]
    modifiers: dict[str, str]
    is_dpp: bool


def read_listing(text):
    listing = []
    for name, rest, place, words in re.findall(r"^\t(\w+)(.*?)// (\w+):((?: \w{8})+)", text, re.MULTILINE):
        operands = rest.split(", ")
        operands[-1], *modifiers = operands[-1].split() or [""]
        listing.append(
            Instruction(
                int(place, 16),
                b"".join(int(word, 16).to_bytes(4, "little") for word in words.split()),
                re.sub("_(e32|e64|dpp|sdwa)", "", name),
                [operand.strip() for operand in operands],
                dict(modifier.partition(":")[::2] for modifier in modifiers),
                name.endswith("_dpp"),
            )
        )
    return listing
