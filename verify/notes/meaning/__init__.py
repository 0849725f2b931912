"""From syntax trees to terms, with every ambiguity of loose notation kept as a choice."""
