"""The secret from which an evaluation's fresh deals are shuffled.

It is kept in the journal, the file of finished work, so that an evaluation that was stopped goes
on with the same deals.
"""

from pathlib import Path

from p13agents.evaluation.deals import FRESH, new_secret
from p13agents.runner.journal import JOURNAL_NAME, Journal


def choose_secret(deals: object, folder: Path | None, resume: bool) -> str:
    """Return the secret of the stopped evaluation in `folder`, or else a new one.

    The secret is "" unless `deals` asks for fresh deals.
    """
    wants_fresh_deals = isinstance(deals, str) and deals == FRESH
    if not wants_fresh_deals:
        return ""
    if folder is None or not resume:
        return new_secret()
    stopped_journal = Journal(folder / JOURNAL_NAME)
    return stopped_journal.unused.get(FRESH) or new_secret()


def journal_secret(journal: Journal, secret: str) -> None:
    """Put the secret into the journal, if there is a secret and it is not there already."""
    if not secret:
        return
    if not journal.take(FRESH):
        journal.add(FRESH, secret)
