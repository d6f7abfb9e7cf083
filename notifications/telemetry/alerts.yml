# Prometheus alert rules. None looks at a queue's length: a long queue that is on time needs nobody.
# Every web process reports the same figures, so each rule takes `max` or `min` over the scraped targets.
groups:
  - name: notifications
    rules:
      - alert: NotificationsObjectiveMissed
        expr: min by (region, channel) (notifications_objective_ratio) < 0.99
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Under 99% of {{ $labels.channel }} in {{ $labels.region }} is submitted in time."

      - alert: NotificationsSendsLate
        # Patient types may queue for long and be on time, so the age counts only while something is overdue.
        expr: >
          max by (region, channel) (notifications_queue_age_seconds{queue="send"}) > 60
          and max by (region, channel) (notifications_overdue_intents) > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Fresh {{ $labels.channel }} in {{ $labels.region }} has waited over a minute."

      - alert: NotificationsRetriesLate
        expr: max by (region, channel) (notifications_queue_age_seconds{queue="retry"}) > 300
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Retries of {{ $labels.channel }} in {{ $labels.region }} are over 5 minutes late."

      - alert: NotificationsPollsLate
        expr: max by (region, channel) (notifications_poll_age_seconds) > 900
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Lookups of {{ $labels.channel }} in {{ $labels.region }} are over 15 minutes late."

      - alert: NotificationsHoldForgotten
        expr: max by (region) (notifications_held_age_seconds) > 3600
        labels: {severity: ticket}
        annotations:
          summary: "A pause has held work in {{ $labels.region }} for over an hour."

      - alert: NotificationsBeatSilent
        expr: min by (region) (notifications_heartbeat_age_seconds{role="beat"}) > 30
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "No tick arrives in {{ $labels.region }}: beat, the broker or the relay has stopped."

      - alert: NotificationsWorkersSilent
        # Without ticks every queue falls silent, and the rule above says so once.
        expr: >
          min by (region, role) (notifications_heartbeat_age_seconds{role!="beat"}) > 30
          unless on (region) notifications_heartbeat_age_seconds{role="beat"} > 30
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "The {{ $labels.role }} workers in {{ $labels.region }} have stopped."

      - alert: NotificationsProviderTripped
        expr: max by (region, provider) (notifications_provider_tripped) == 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.provider }} is out of use in {{ $labels.region }}."

      - alert: NotificationsReviewGrowing
        expr: max by (region, channel) (delta(notifications_intents{state="review"}[30m])) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "More {{ $labels.channel }} in {{ $labels.region }} is waiting for a person."

      - alert: NotificationsFailuresHigh
        # A block on our reputation fails messages one by one, and opens no breaker.
        expr: max by (region, channel) (notifications_permanent_failure_ratio) > 0.05
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Over 5% of the last day's {{ $labels.channel }} in {{ $labels.region }} has failed."

      - alert: NotificationsTransactionOpen
        # It keeps vacuum from removing dead rows, which every claim then has to walk past.
        expr: max by (region) (notifications_oldest_transaction_age_seconds) > 600
        labels: {severity: ticket}
        annotations:
          summary: "A transaction has been open in {{ $labels.region }} for over 10 minutes."

      - alert: NotificationsRegionDown
        expr: max by (region) (notifications_region_up) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "The database of {{ $labels.region }} does not answer."

      - alert: NotificationsMetricsMissing
        expr: absent(notifications_region_up)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Nothing is being scraped, so no other rule can fire."
