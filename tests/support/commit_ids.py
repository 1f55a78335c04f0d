"""A check of the commit ids that Firn's clients make."""

from uuid import UUID


def check_time_ordered(ids):
    """`ids` are those of commits that were made one after another."""
    uuids = [UUID(each) for each in ids]
    assert {each.version for each in uuids} == {7}
    millis = [each.int >> 80 for each in uuids]
    assert millis == sorted(millis)
    assert millis[0] < millis[-1]
