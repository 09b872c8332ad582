"""Decides which posted comment belongs to which finding."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence

from pullgate.analysis.finding import Finding
from pullgate.analysis.identity import part_key
from pullgate.analysis.repeats import MAY_REPEAT
from pullgate.review.comments.markers import MAX_PARTS, Posted

_Keys = tuple[Callable[[Finding], Hashable], Callable[[Posted], Hashable]]

# Each round pairs what the earlier ones have left, by a key of the finding and a key of the comment.
# The position goes first: fixing one of two identical lines renumbers the other's fingerprint.
_ROUNDS: tuple[_Keys, ...] = (
    (
        lambda finding: (finding.content_key, finding.path, finding.line),
        lambda posted: (posted.content_key, posted.thread.path, posted.thread.line),
    ),
    (lambda finding: finding.fingerprint, lambda posted: posted.fingerprint),
    # What is left moved to another file, or its file was renamed where git can't see it.
    # A finding without a line, such as a secret that is now only in the history, has no comment of its own.
    (
        lambda finding: (finding.content_key, finding.line is not None),
        lambda posted: (posted.content_key, True) if posted.state != "fixed" else None,
    ),
)


def pair(findings: Sequence[Finding], posted: Sequence[Posted]) -> dict[str, Posted]:
    """Return each finding's comment, by the finding's fingerprint. No comment is used twice."""
    pairs: dict[str, Posted] = {}
    # The finding that speaks for several places chooses before the notes on those places do.
    with_parts = [each for each in findings if each.parts and each.severity != "info"]
    for group in (with_parts, findings):
        _pair_by_keys(group, posted, pairs)
        _pair_by_parts(group, posted, pairs)
    _keep_dismissed_comments(with_parts, posted, pairs)
    return pairs


def _free(posted: Sequence[Posted], pairs: dict[str, Posted]) -> list[Posted]:
    taken = {each.comment.id for each in pairs.values()}
    return [each for each in posted if each.comment.id not in taken]


def _pair_by_keys(findings: Sequence[Finding], posted: Sequence[Posted], pairs: dict[str, Posted]) -> None:
    for key_of_finding, key_of_posted in _ROUNDS:
        free: dict[Hashable, list[Posted]] = defaultdict(list)
        for each in reversed(_free(posted, pairs)):
            free[key_of_posted(each)].append(each)
        for finding in findings:
            candidates = free.get(key_of_finding(finding), [])
            match = next((each for each in reversed(candidates) if not _has_outgrown(finding, each)), None)
            if match and finding.fingerprint not in pairs:
                pairs[finding.fingerprint] = match
                candidates.remove(match)


def _has_outgrown(finding: Finding, posted: Posted) -> bool:
    """Tell whether a part is back that the comment has stopped naming, so that no dismissal may cover it."""
    lists_all = posted.covers.total() < MAX_PARTS
    return finding.rule not in MAY_REPEAT and lists_all and posted.covers < Counter(finding.parts)


def _pair_by_parts(findings: Sequence[Finding], posted: Sequence[Posted], pairs: dict[str, Posted]) -> None:
    """Give what is left of a problem the comment on the whole of it, looking in its own file first."""
    for in_own_file in (True, False):
        # A comment that still stands goes before one that would have to be opened again.
        free = sorted(_free(posted, pairs), key=lambda each: each.state == "fixed")
        for finding in findings:
            if finding.fingerprint in pairs or not (finding.parts or finding.rule in MAY_REPEAT):
                continue
            for each in free:
                is_near = each.thread.path == finding.path if in_own_file else each.state != "fixed"
                if is_near and _continues(finding, each):
                    pairs[finding.fingerprint] = each
                    free.remove(each)
                    break


def _keep_dismissed_comments(
    findings: Sequence[Finding], posted: Sequence[Posted], pairs: dict[str, Posted]
) -> None:
    """Leave a finding that has shrunk to an earlier size with its dismissed comment, not its earlier one."""
    for finding in findings:
        paired = pairs.get(finding.fingerprint)
        if finding.rule in MAY_REPEAT or paired is None or paired.state != "fixed":
            continue
        dismissed = (each for each in _free(posted, pairs) if each.state == "dismissed")
        pairs[finding.fingerprint] = next((each for each in dismissed if _continues(finding, each)), paired)


def _continues(finding: Finding, posted: Posted) -> bool:
    """Tell whether a comment covers all of a finding, or is open and can take in its further places."""
    if not overlaps(finding, posted):
        return False
    may_grow = posted.state == "open" and finding.rule in MAY_REPEAT
    return may_grow or Counter(finding.covers) <= posted.covers


def overlaps(finding: Finding, posted: Posted) -> bool:
    """Tell whether a comment is about one of a finding's parts."""
    return not posted.covers.keys().isdisjoint(finding.covers)


def deleted(
    unpaired: Sequence[Finding],
    known_as: Mapping[str, str],
    posted: Sequence[Posted],
    ever_posted: Mapping[str, Sequence[str]],
) -> set[str]:
    """Return the fingerprints of the findings whose comment, or one on more of the same, has been deleted."""
    gone = ever_posted.keys() - {f"{each.fingerprint} {each.content_key}" for each in posted}
    spare = Counter(keys.partition(" ")[2] for keys in gone)
    told = Counter(part for keys in gone for part in ever_posted[keys])
    found = set()
    # One that has moved to another file gets what the others leave.
    for each in sorted(unpaired, key=lambda it: f"{known_as[it.fingerprint]} {it.content_key}" not in gone):
        parts = Counter(each.covers)
        if spare[each.content_key]:
            spare[each.content_key] -= 1
        elif not parts <= told:
            continue
        told -= parts
        found.add(each.fingerprint)
    return found


def identities(
    findings: Sequence[Finding], pairs: dict[str, Posted], posted: Sequence[Posted]
) -> dict[str, str]:
    """Return the id by which people know each finding: its comment's, or else one that no comment has."""
    # A comment that somebody else edited proves nothing about which finding it stands for.
    edited = {each.comment.id for each in pairs.values() if each.is_edited}
    known = {fingerprint: each.fingerprint for fingerprint, each in pairs.items() if not each.is_edited}
    holder = {identity: fingerprint for fingerprint, identity in known.items()}
    in_use = {each.fingerprint for each in posted if each.comment.id not in edited}
    for finding in findings:
        if finding.fingerprint not in known:
            identity = finding.fingerprint
            # Another finding's comment may bear this fingerprint. That finding's own is then free.
            while identity in holder:
                identity = holder.pop(identity)
            # A finding that has outgrown its comment must not inherit that comment's dismissal.
            while finding.parts and identity in in_use:
                identity = part_key(identity)
            known[finding.fingerprint] = identity
    return known
