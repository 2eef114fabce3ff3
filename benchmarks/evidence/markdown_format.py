"""Markdown formatting for docs/evidence.md."""


def format_table(header, rows):
    separator = ["---"] * len(header)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, separator, *rows])


def format_percent(share):
    return "< 0.1%" if 0 < share < 0.0005 else f"{100 * share:.1f}%".replace(".0%", "%")


def format_difference(difference):
    return f"{difference:.0e}" if difference else "0"
