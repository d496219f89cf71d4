"""Logging setup for the commands. The library only writes to the `pharmatag` logger."""

import logging


def configure_logging() -> None:
    """Print the `pharmatag` logger's records of level INFO and above to standard error."""
    logger = logging.getLogger("pharmatag")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler()]
