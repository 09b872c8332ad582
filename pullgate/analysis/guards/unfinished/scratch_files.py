"""Recognises the files that editors, merge tools and coding agents make while they work."""

import re

from pullgate.analysis import paths

_ANYWHERE = r"""(?x)
      \. (?: orig | rej | bak | backup | sw[op] | pyc ) $ | ~ $
    | \. \w{1,4} \. (?: tmp | old | new ) $ | _ (?: BACKUP | BASE | LOCAL | REMOTE ) _ \d+ \. \w+ $
    | (?:^|/) (?: nul | = \d [\d.]* ) $                       # left by `> nul`, and by `pip install a>=1`
    | (?:^|/) \.playwright-mcp /
    | (?:^|/) (?: \.DS_Store | \.coverage | nohup\.out | (?: npm-debug | yarn-error ) \.log
                | \.aider\. (?: chat\.history\.md | input\.history ) ) $
"""
_AT_THE_TOP = r"""(?x)
    (?: (?: tmp | temp | scratch | debug | repro | reproduce ) (?: [_-] [\w-]+ | \d* )
        \. (?: py | [cm]?js | ts | sh )
      | (?: test | build | lint | pytest | debug ) [_-] (?: output | results? ) \. (?: txt | log )
      | (?: out | output | errors? | debug ) \.log
      | fix [_-] (?: tests? | imports | lint\w* | errors | types | ci ) \. (?: py | [cm]?js | sh )
      | (?: changes? | fix | temp | tmp ) \. (?: patch | diff )
      | (?: test | verify ) [_-] (?: fix | debug | repro | temp | tmp | quick ) \. (?: py | [cm]?js )
    ) $
"""
_REPORT = r"(?:\w+_)?(?:IMPLEMENTATION|FIX(?:ES)?|CHANGES|TASK|SESSION|REFACTOR\w*)_(?:SUMMARY|COMPLETE)\.md$"
_COPY = r"(?P<stem>.+?)(?:[_.-](?:backup|bak|orig|original|old|fixed)|\ copy(?:\ \d)?)(?P<suffix>\.\w+)$"


def scratch_reason(path: str, exists: paths.Exists) -> str | None:
    """Say why a new file looks like scratch work, or return None."""
    if re.search(_ANYWHERE, path):
        return "This file is a tool's backup or log."
    if path.endswith(".claude/settings.local.json"):
        return "This file holds one person's settings for a coding agent, and is not meant to be shared."
    # At the top of a package, such a name can be a real module.
    if re.match(_AT_THE_TOP, path) and not exists("__init__.py"):
        return "This file looks like scratch work from a debugging run."
    if re.match(_REPORT, path):
        return "This file looks like a coding agent's report on its work, which belongs in the pull request."
    copy = re.match(_COPY, path)
    if copy and paths.is_source(path) and exists(copy["stem"] + copy["suffix"]):
        return f"This file looks like a spare copy of {paths.file_name(copy['stem'] + copy['suffix'])}."
    return None
