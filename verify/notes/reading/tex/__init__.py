"""As much of TeX as it takes to know what a formula says: macros, groups, conditionals and included files."""
