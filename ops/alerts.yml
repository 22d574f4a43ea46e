groups:
  - name: baluster
    rules:
      - alert: BalusterSpendCeilingNear
        expr: max by (caller) (baluster_budget_used) > 0.9 and on (caller) sum by (caller) (rate(baluster_requests_total[15m])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Caller {{ $labels.caller }} has used over 90% of its token budget."

      - alert: BalusterPluginFailing
        # A series begins with its first failure, which increase() alone would miss.
        expr: |
          sum by (plugin) (
            increase(baluster_plugin_failures_total[5m]) > 0
            or (baluster_plugin_failures_total unless baluster_plugin_failures_total offset 5m)
          )
        labels:
          severity: warning
        annotations:
          summary: "Plugin {{ $labels.plugin }} is failing, so calls are refused or it is skipped."

      - alert: BalusterReloadFailed
        expr: baluster_reload_failed == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "The files on disk have a fault. The last good set is in force, and a restart would fail."

      - alert: BalusterAuditLogFailing
        expr: increase(baluster_audit_failures_total[5m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "The audit log cannot be written. Its records are in the gateway's log."

      - alert: BalusterStoreUnavailable
        expr: increase(baluster_store_failures_total[5m]) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The store does not answer, so the cache is skipped and budgets cannot be checked."

      - alert: BalusterMetricsMissing
        expr: absent(baluster_reload_failed)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No gateway reports metrics, so no other alert can fire."
