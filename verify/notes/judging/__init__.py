"""From tests under many readings to one verdict, with its reasons."""
