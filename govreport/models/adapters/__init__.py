"""Models as developers hand them over."""
