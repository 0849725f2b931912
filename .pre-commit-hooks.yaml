- id: check-notes
  name: check derivations
  description: Check each step of the math in Markdown, LaTeX, notebooks, reStructuredText, HTML, Org and docstrings.
  entry: gradsteps verify notes
  language: python
  files: (?i)\.(md|markdown|mdown|mkd|mdx|myst|qmd|rmd|jmd|tex|ltx|latex|rnw|ipynb|rst|rest|html?|xhtml|org|py)$
  require_serial: true
