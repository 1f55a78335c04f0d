"""Tables and conflicts for the console to show."""

from contract import pb
from tables import Table, append, change, conflict_of, data, failure, fresh_name, value, verdict


class NamedTable(Table):
    def __init__(self, server, *parts):
        """Takes just this name, and creates its namespace if there is none."""
        self.server = server
        self.name = pb.TableName(namespace=parts[:-1], name=parts[-1])
        made = verdict(lambda: server.call("CreateNamespace", namespace=self.name.namespace))
        assert made in ("OK", "ALREADY_EXISTS")


def refused(table, what, base, writer):
    """The id of the conflict that this commit meets."""
    error = failure(lambda: table.commit(what, base, writer=writer), "FAILED_PRECONDITION")
    return conflict_of(error).id


def race(table, region="eu", winner="ingest", loser="merge"):
    """An overwrite loses to an append to the region. Returns the conflict's id."""
    base = table.version()
    table.commit(append(data(f"new-{fresh_name()}", region)), writer=winner)
    return refused(table, change("overwrite", [data(fresh_name(), region)]), base, loser)


def contend(table, region="eu", winner="ingest", loser="merge"):
    """As `race`, but both jobs change the region, and say that they have read only that."""
    read = pb.Predicate(comparison={"field_id": 2, "op": "OPERATOR_EQ", "values": [value(region)]})
    first, second = (change("overwrite", [data(fresh_name(), region)], where=read) for _ in "12")
    base = table.version()
    table.commit(first, base, writer=winner)
    return refused(table, second, base, loser)


def add_commits(table, count, writer="ingest"):
    for _ in range(count):
        table.commit(append(data(fresh_name())), writer=writer)
