"""Everything that the maintenance queue does by itself."""

from notifications.delivery.maintenance import Chore
from notifications.delivery.receipts import apply_stored
from notifications.delivery.stalls import trip_stalled
from notifications.ledger import caps, tallies
from notifications.operations.bulk import advance_bulk_actions
from notifications.operations.pausing import park_held
from notifications.operations.retention import prune
from notifications.operations.rollouts import halt_failing

CHORES = (
    Chore(apply_stored, every=1, pausable=False),
    Chore(tallies.fold, every=2, pausable=False),
    Chore(park_held, every=1, duty=0.5, pausable=False),
    Chore(halt_failing, every=2, pausable=False),
    Chore(trip_stalled, every=30, pausable=False),
    Chore(advance_bulk_actions, every=1, duty=0.5),
    Chore(prune, every=300, duty=0.2),
    Chore(tallies.forget_old_periods, every=3600),
    Chore(caps.forget_old_counts, every=3600, duty=0.2),
)
