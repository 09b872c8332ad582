"""Indexes a repository's modules and definitions, and finds the references that a change breaks.

Start at `review`. Only the changed files are parsed, with the files that their new references lead to. The
repository is searched only for a name that the change removes or alters (`interface`, `dependents`). A first
pass reads just the functions around the edits and those names (`affected`), and only a file that it leaves in
doubt is read in full and compared with the base (`modules`). A problem that rests on a guess counts only if
the use worked in the base, and `certainty` decides which may block.

Other features use `imports` to find the file that an import names, `index` and `lookup` to find the
definition that an expression leads to, and `search` to find where a name is defined or used.
"""
