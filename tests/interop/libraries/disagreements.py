"""Where Firn and Iceberg's Java library may differ; docs/isolation.md gives the reasons.
Each class tests a winner, a loser, and the answer of the side that refused."""

READ, TWICE = "CONCURRENT_DELETE_READ", "CONCURRENT_DELETE_DELETE"
NEW_DELETES = "Found new conflicting delete files"


def deletes(write):
    return [file for file in write.add if file.content != "data"]


def applies(delete, file):
    if delete.names:
        return delete.target == file
    return delete.region == file.region and not (
        delete.ids and file.ids and delete.ids[0] not in file.ids
    )


def deletes_from(write, files):
    return any(applies(delete, file) for delete in deletes(write) for file in files)


def touches_what_was_read(winner, loser):
    subjects = [file.target if file.names else file for file in deletes(winner)]
    return any(map(loser.might_match, subjects + winner.removed_data))


def key_outside_the_filter(winner, loser):
    keys = [file for file in deletes(winner) if file.ids and not loser.might_match(file)]
    return any(applies(key, file) for key in keys for file in loser.removed_data + loser.targets)


def reaches_a_neighbour(winner, loser):
    """Of a position delete that names no file."""
    regions = {file.region for file in deletes(loser) if not file.names}
    return any(file.region in regions for file in winner.removed_data + deletes(winner))


def table_change(kind):
    return lambda w, _, code: w.kind == kind and code == "METADATA_CHANGED"


STRICTER = {
    "Required column": table_change("require column"),
    "Schema change": lambda w, x, code: x.serializable and table_change("add column")(w, x, code),
    "Rollback": table_change("rollback"),
    "Delete by filter": lambda w, x, code: (
        code.startswith("CONCURRENT_")
        and x.kind == "partition delete"
        and any(file.region == x.region for file in w.add + w.remove)
    ),
    "Key outside the filter": lambda w, x, code: (
        code in (READ, TWICE) and key_outside_the_filter(w, x)
    ),
    "Delete file removed twice": lambda w, x, code: (
        code == TWICE and any(file.content != "data" and file in w.remove for file in x.remove)
    ),
    "Target dropped": lambda w, x, code: (
        code == READ
        and (x.kind == "merge of deletes" or (x.kind == "merge-on-read delete" and not w.add))
        and bool(set(w.removed_data) & set(x.targets))
    ),
    "Delete beside an update": lambda w, x, code: (
        code == READ
        and x.kind == "merge-on-read delete"
        and len(deletes(w)) < len(w.add)
        and deletes_from(w, x.targets)
    ),
    "Read rows deleted": lambda w, x, code: (
        code == READ and x.serializable and touches_what_was_read(w, x)
    ),
    "Unnamed target": lambda w, x, code: code == READ and reaches_a_neighbour(w, x),
}

STRICTER_WITH_THE_PLUGIN = {
    "Required column": STRICTER["Required column"],
    "Key outside the filter": lambda w, x, code: code == TWICE and key_outside_the_filter(w, x),
    "Delete beside an update": STRICTER["Delete beside an update"],
}

LOOSER = {
    "Named target": lambda w, x, reason: (
        reason.startswith(NEW_DELETES)
        and all(file.names and not x.might_match(file.target) for file in deletes(w))
    ),
    "Deletes in other files": lambda w, x, reason: (
        reason.startswith(NEW_DELETES)
        and not x.serializable
        and not deletes_from(w, x.targets + x.removed_data)
    ),
    "Replaced vector": lambda w, x, reason: (
        reason.startswith("Missing required files")
        and w.kind == "merge of deletes"
        and bool(set(w.remove) & set(x.dangling))
    ),
}
