"""Everything that the maintenance queue does by itself."""

from notifications.delivery.maintenance import Chore
from notifications.delivery.receipts import apply_stored
from notifications.ledger import tallies

CHORES = (
    Chore(apply_stored, every=1, pausable=False),
    Chore(tallies.fold, every=2, pausable=False),
    Chore(tallies.forget_old_periods, every=3600),
)
