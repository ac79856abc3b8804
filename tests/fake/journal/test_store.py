from types import SimpleNamespace

from kogen_fake import Session
from kogen_fake.journal.store import Budget, Journal


def test_a_full_journal_drops_its_oldest_and_says_so(send):
    session = Session(journal_bytes=20_000)
    for number in range(50):
        send(session, f"request {number}")
    indexes = [record["index"] for record in session.requests()]
    assert 0 < session.dropped < 50
    assert indexes == list(range(session.dropped, 50))
    assert session.unmatched == 50
    assert len(session._conversations._latest) <= 3 * len(indexes)


def test_a_body_larger_than_the_bound_is_kept_whole(send):
    assert send(Session(journal_bytes=1000), "x" * 100_000)["body"]["input"] == "x" * 100_000


def test_the_largest_journal_pays_for_a_shared_budget():
    budget, quiet, busy = Budget(1000), Journal(1000), Journal(1000)
    for journal, count in [(quiet, 2), (busy, 9)]:
        journal.share(budget)
        for index in range(count):
            journal.add(SimpleNamespace(index=index, size=100))
    assert (quiet.dropped, budget.dropped) == (0, busy.dropped)
    assert budget.used == quiet.bytes + busy.bytes <= 1000
    busy.clear()
    assert budget.used == 200
