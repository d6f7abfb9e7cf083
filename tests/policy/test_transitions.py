"""Properties of the state machine, over evidence that Hypothesis makes up."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from notifications.catalog import RetryPolicy
from notifications.evidence import Evidence
from notifications.policy import backoff, classifier, transitions
from notifications.policy.progress import Origin, Progress, Terms
from notifications.states import NEVER_SENT, Cause, Outcome, Source, State

NOW = datetime(2026, 7, 1, tzinfo=UTC)
TERMS = Terms(
    channel="email",
    retry=RetryPolicy(),
    resend_unknown=True,
    await_receipt_for=timedelta(hours=72),
    follow_up=False,
    poll_intervals=tuple(timedelta(minutes=minutes) for minutes in (1, 5, 15, 60)),
    reconcile_for=timedelta(minutes=15),
    lookup=True,
)
any_terms = st.builds(
    lambda **abilities: replace(TERMS, **abilities),
    lookup=st.booleans(),
    webhooks=st.booleans(),
    follow_up=st.booleans(),
    key_window=st.sampled_from([None, timedelta(hours=24)]),
)
causes = st.sampled_from(Cause)
receipts = st.tuples(
    st.builds(
        Evidence,
        st.sampled_from(
            [outcome for outcome in Outcome if outcome not in (Outcome.REFUSED, Outcome.UNKNOWN)]
        ),
        causes,
        provider_id=st.sampled_from(["", "id-1"]),
    ),
    st.builds(
        Origin,
        st.sampled_from([Source.POLL, Source.WEBHOOK, Source.BOUNCE]),
        st.just("one"),
        st.integers(0, 1),
    ),
)


def opened(progress=None, terms=TERMS):
    progress = progress or Progress(7, queue="send", lane="email", due_at=NOW)
    return transitions.open_attempt(progress, "one", "hash", terms, NOW, NOW + timedelta(seconds=30))


def reply(progress, outcome, cause=Cause.NONE, terms=TERMS, attempt=None, **details):
    origin = Origin(Source.REPLY, "one", progress.submission, attempt or progress.attempts)
    return transitions.advance(progress, Evidence(outcome, cause, **details), origin, terms, NOW)


def webhook(progress, outcome, cause=Cause.NONE):
    return transitions.advance(
        progress, Evidence(outcome, cause), Origin(Source.WEBHOOK, "one", 0), TERMS, NOW
    )


@given(st.lists(receipts, min_size=1, max_size=6), any_terms, st.integers(0, 1), st.data())
def test_any_order_and_repetition_of_the_same_observations_gives_the_same_state(
    news, terms, submission, data
):
    first_reply = data.draw(st.sampled_from([Outcome.ACCEPTED, Outcome.UNKNOWN]))
    news = [*news, (Evidence(first_reply, provider_id="id-1"), Origin(Source.REPLY, "one", submission, 1))]
    shuffled = data.draw(st.permutations(news + data.draw(st.lists(st.sampled_from(news), max_size=4))))

    def end_of(sequence):
        progress = replace(opened(terms=terms), submission=submission)
        for evidence, origin in sequence:
            progress = transitions.advance(progress, evidence, origin, terms, NOW)
        return progress.state, progress.reason, progress.queue, progress.possible_duplicate

    assert end_of(shuffled) == end_of(news)


@given(
    st.lists(st.tuples(st.sampled_from([Outcome.REFUSED, Outcome.UNKNOWN]), causes), max_size=10), any_terms
)
def test_no_refusal_of_a_repeat_ever_settles_an_unknown(replies, terms):
    progress = reply(opened(terms=terms), Outcome.UNKNOWN, terms=terms)
    for outcome, cause in replies:
        if progress.state is State.UNKNOWN:
            progress = reply(opened(progress, terms), outcome, cause, terms)

    assert progress.state in (State.UNKNOWN, State.REVIEW)
    assert (progress.doubted_attempt, progress.provider, progress.submission) == (1, "one", 0)
    assert progress.lane in ("@one", "")
    for state in NEVER_SENT:
        assert transitions.give_up(progress, state, "any", terms, NOW).state is State.REVIEW


@given(st.integers(1, 10**12), st.integers(1, 1000))
def test_a_retry_delay_is_positive_and_bounded(intent_id, tries):
    delay = backoff.retry_delay(Progress(intent_id), TERMS, tries, None)
    assert TERMS.retry.first_delay * 0.75 <= delay <= TERMS.retry.max_delay


def test_delays_are_spread_out_and_honour_retry_after():
    assert len({backoff.retry_delay(Progress(number), TERMS, 1, None) for number in range(100)}) > 90
    assert backoff.retry_delay(Progress(1), TERMS, 1, retry_after=120) == timedelta(seconds=120)


def test_polls_back_off_to_hourly_and_stop_at_the_age_limit():
    progress, now, waits = reply(opened(), Outcome.ACCEPTED, provider_id="id-1"), NOW, []
    while progress.state is State.SUBMITTED:
        waits.append((progress.due_at - now) / timedelta(minutes=1))
        now = progress.due_at
        progress = transitions.advance(
            progress, Evidence(Outcome.NO_NEWS), Origin(Source.POLL, "one", 0), TERMS, now
        )

    assert all(0.75 * limit <= wait <= limit for wait, limit in zip(waits, [1, 5, 15, 60, 60], strict=False))
    assert (progress.state, now - NOW) == (State.UNCONFIRMED, timedelta(hours=72))
    assert webhook(progress, Outcome.DELIVERED).state is State.DELIVERED


def test_a_later_bounce_fails_a_delivered_message_and_nothing_else_does():
    delivered = webhook(reply(opened(), Outcome.ACCEPTED), Outcome.DELIVERED)
    assert webhook(delivered, Outcome.BOUNCED, Cause.BAD_ADDRESS).state is State.FAILED
    for outcome in (Outcome.ACCEPTED, Outcome.FAILED, Outcome.NO_NEWS):
        assert webhook(delivered, outcome) == delivered


def test_the_reference_changes_only_after_the_provider_failed_what_it_had_accepted():
    refused = reply(opened(), Outcome.REFUSED, Cause.RATE_LIMITED)
    failed = webhook(reply(opened(refused), Outcome.ACCEPTED), Outcome.FAILED, Cause.TEMPORARY)
    assert (failed.state, failed.submission, opened(failed).submission) == (State.RETRYING, 0, 1)


def test_a_stale_owner_cannot_overwrite_a_newer_attempt():
    second = opened(reply(opened(), Outcome.UNKNOWN))
    assert reply(second, Outcome.REFUSED, Cause.BAD_ADDRESS, attempt=1) == second


def test_a_late_refusal_settles_its_own_attempt():
    settled = reply(reply(opened(), Outcome.UNKNOWN), Outcome.REFUSED, Cause.TOO_LATE)
    assert (settled.state, settled.doubted_attempt, settled.spent) == (State.RETRYING, 0, 0)


def test_an_account_fault_spends_no_attempts():
    progress = None
    for _ in range(20):
        progress = reply(opened(progress), Outcome.REFUSED, Cause.ACCOUNT)
    assert (progress.state, progress.spent) == (State.RETRYING, 0)


@pytest.mark.parametrize("outcome", [Outcome.REFUSED, Outcome.FAILED, Outcome.BOUNCED])
def test_only_the_recipients_own_faults_argue_for_a_suppression(outcome):
    suppressing = {cause for cause in Cause if classifier.suppression(Evidence(outcome, cause), "sms")}
    assert suppressing == {Cause.BAD_ADDRESS, Cause.OPTED_OUT, Cause.UNREACHABLE}
