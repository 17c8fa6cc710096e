"""Users' text on a figure. It is never run, and whatever it holds, the figure is still drawn."""

from thalweg_service.reporting.typesetting import outline


def plain(text: str, longest: int = 40) -> str:
    """`text` letter for letter on one line, with its middle left out if it is too long for an axis."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(line) > longest:
        line = f"{line[: longest // 2]}…{line[-((longest - 1) // 2) :]}"
    return line.replace("$", r"\$")


def label(latex: str | None, name: str, longest: int = 40) -> str:
    """`latex`, given without dollar signs, where it can be typeset, and otherwise `name` as plain text."""
    return f"${latex}$" if latex and outline(latex) is not None else plain(name, longest)
