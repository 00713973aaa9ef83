"""FALCON as published (arXiv 2505.06776), for ``presets=paper``."""
