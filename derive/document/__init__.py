r"""One document model, and every output format made from it."""

from derive.document.model import *  # noqa: F403
