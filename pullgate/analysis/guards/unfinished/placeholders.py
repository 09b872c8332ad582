"""Recognises a comment that stands in for code which was left out."""

ADMISSION = (
    r"\b(?:todo|fixme|stub(?:bed)?|placeholder|for now|hard-?coded|not.{0,5}implemented|temporarily"
    r"|in a real|(?:real|actual|mock|dummy|simplified) (?:implementation|data|version))\b"
)
"""This RE2 pattern matches the words, in lower case, with which code says that it is not the real thing."""

PLACEHOLDER_CUE = (
    r"(?i)(?:#|//|--|/\*+|<!--)[ \t.(\[\xe2\x80\xa6]*(?:(?:the|all|keep|your|add|insert) )*"
    r"(?:rest of|remaining|existing|previous|original|unchanged|same |other "
    r"|no changes|code |implementation )"
)
"""Every placeholder starts like this RE2 pattern, which searches a large change far more quickly."""

# The whole comment must be the phrase. A sentence that goes on is an explanation.
PLACEHOLDER = rb"""(?ix)
    (?: \#+ | //+ | /\*+ | <!-- | -- ) [ \t]*
    (?:
      (?: (?: \.\.\. | \xe2\x80\xa6 | [(\[] ) [ \t]* ){1,2}                 # an ellipsis or a bracket, then
      (?: (?: the | all | keep | your ) \ )?
      (?: rest\ of | remaining | existing | previous | original | unchanged
        | same\ (?: \w+\  )? as\ (?:before|above)
        | no\ changes | other\ (?: \w+\  )? (?: methods | functions | code )
        | (?: code | implementation ) \ omitted )
      [\w ,'-]{0,60} [ .)\]\xe2\x80\xa6]*
    |
      (?: (?: the | all | keep ) \ )?                                       # or a part of the code, and
      (?: rest\ of (?: \ the | \ your )? | remaining | existing | previous | other ) \  (?: \w+ \  )?
      (?: code | implementation | file | functions? | methods? | class | component | logic | tests
        | module | script )
      (?: (?: \ remains? | \ stays? | \ is | \ are | \ goes )? [ ]          # what has become of it
          (?: unchanged | (?: exactly\  )? the\ same
            | identical (?: \ to\ the\ (?: previous\ version | original ) )? |
           as\ before | as\ is | here | omitted )
          (?: \ as\ (?: before | (?: in\ )? the\ original ) | \ for\ brevity )? [ .\xe2\x80\xa6]*
        | \ ? (?: \.\.\. | \xe2\x80\xa6 ) )
    |
      (?: code | implementation ) \ (?: omitted\ for\ brevity | goes\ here ) \.*
    |
      your\ code\ (?: goes\  )? here
    )
    \ * (?: \*/ \}? | --> )? \s* $
"""
