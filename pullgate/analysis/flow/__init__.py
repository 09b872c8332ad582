"""Follows values from where they enter a program to where they can do harm.

1. `cues`, `places` and `analysis` find the functions that are worth running.
2. `lowering`, with each language's subclass, turns their trees into the one small form of `form`.
3. `engine`, with the layers that it names, runs that form, and `summaries` records what each function does.
4. `sinks`, `weighing` and `matches` judge what arrives at a sink.
5. `survey` runs one file for `linking`, which joins the files that `callees` and `callers` find.
   `across_files` compares the head with the base, starting from the files that `edits` picks.

Each language's `sinks.py` lists its sources, sinks and sanitizers, in the notation that `dialect` describes.
A new kind of request must also match the language's `request_cue`. To test one, add a handler with and
without the hole to `tests/analysis/flow/handlers.txt`, or an application to `applications/` beside it.
"""
