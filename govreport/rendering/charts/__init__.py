"""Chart rendering: axes, series and labels, and export to SVG and PNG."""
