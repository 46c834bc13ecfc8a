groups:
  - name: newsprism
    rules:
      - alert: NewsprismDown
        expr: up{job="newsprism"} == 0 or absent(up{job="newsprism"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The API cannot be scraped.
          description: Check the RayService's status, its head pod, and the network policy.

      - alert: NewsprismStoreDown
        expr: newsprism_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The store of keys does not answer, so every call gets a 503.
          description: Check Valkey, its volume and NEWSPRISM_REDIS_URL.

      - alert: NewsprismNoReplicas
        expr: newsprism_replicas == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.deployment }} has no running replica."
          description: Look for pending pods, and for a model that fails to load in `serve status`.

      - alert: NewsprismFailingCalls
        # Callers' own mistakes are left out, so that a flood of them cannot hide an outage.
        expr: |
          sum by (job, route) (rate(newsprism_requests_total{status=~"5.."}[5m]))
            / sum by (job, route) (rate(newsprism_requests_total{status=~"[25].."}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of valid calls to {{ $labels.route }} fail."
          description: The dashboard's refusals give the reason.

      - alert: NewsprismOverloaded
        expr: sum by (job) (rate(newsprism_refusals_total{reason=~"overloaded|timed_out"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls are still being shed after autoscaling has had time to act.
          description: Raise the model's max_replicas and its worker group's maxReplicas.

      - alert: NewsprismSlow
        expr: |
          histogram_quantile(0.95, sum by (job, route, le)
            (rate(newsprism_request_seconds_bucket{route="/v1/profile"}[5m]))) > 2.5
          or
          histogram_quantile(0.95, sum by (job, route, le)
            (rate(newsprism_request_seconds_bucket{route=~"/v1/(comments|analyze)"}[5m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One call in twenty to {{ $labels.route }} is slow."
          description: Full batches mean too few replicas; small ones, large calls or slow nodes.

      - alert: NewsprismCommentsWithheld
        # The guard's reasons follow the news. This one follows the model and the input.
        expr: |
          sum by (job) (increase(newsprism_withheld_articles_total{reason="no_good_candidate"}[1h]))
            / (sum by (job) (increase(newsprism_articles_total{route!="/v1/profile"}[1h])) > 100)
            > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The commenter has no good candidate for most articles.
          description: Look for a changed model, block list or source of articles.

      - alert: NewsprismAuditLinesLost
        expr: increase(newsprism_audit_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Calls are missing from the audit log.
          description: Check the disk of each node that has an ingress replica.
