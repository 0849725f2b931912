- id: check-notes
  name: check derivations
  description: Check each step of the math in Markdown, LaTeX and notebooks.
  entry: python -m verify notes
  language: python
  files: (?i)\.(md|markdown|mdx|qmd|rmd|tex|ipynb)$
  require_serial: true
