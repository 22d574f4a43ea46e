# promtool test rules ops/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'baluster_budget_used{caller="web"}', values: 0.5x10 0.95x20 }
      - { series: 'baluster_requests_total{caller="web"}', values: 0+1x30 }
    alert_rule_test:
      - { alertname: BalusterSpendCeilingNear, eval_time: 10m, exp_alerts: [] }
      - alertname: BalusterSpendCeilingNear
        eval_time: 20m
        exp_alerts:
          - exp_labels: { caller: web, severity: warning }
            exp_annotations:
              summary: "Caller web has used over 90% of its token budget."
  - interval: 1m
    input_series:
      - { series: 'baluster_plugin_failures_total{plugin="pii"}', values: _x10 1x20 }
    alert_rule_test:
      - { alertname: BalusterPluginFailing, eval_time: 25m, exp_alerts: [] }
      - alertname: BalusterPluginFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { plugin: pii, severity: warning }
            exp_annotations:
              summary: "Plugin pii is failing, so calls are refused or it is skipped."
  - interval: 1m
    input_series:
      - { series: 'baluster_reload_failed', values: 0x10 1x20 }
    alert_rule_test:
      - { alertname: BalusterReloadFailed, eval_time: 10m, exp_alerts: [] }
      - alertname: BalusterReloadFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "The files on disk have a fault. The last good set is in force, and a restart would fail."
  - interval: 1m
    input_series:
      - { series: 'baluster_audit_failures_total', values: 0x10 1x20 }
    alert_rule_test:
      - { alertname: BalusterAuditLogFailing, eval_time: 10m, exp_alerts: [] }
      - alertname: BalusterAuditLogFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "The audit log cannot be written. Its records are in the gateway's log."
  - interval: 1m
    input_series:
      - { series: 'baluster_store_failures_total', values: 0x10 1+1x20 }
    alert_rule_test:
      - { alertname: BalusterStoreUnavailable, eval_time: 10m, exp_alerts: [] }
      - alertname: BalusterStoreUnavailable
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "The store does not answer, so the cache is skipped and budgets cannot be checked."
  - interval: 1m
    input_series:
      - { series: 'baluster_reload_failed', values: 0x10 }
    alert_rule_test:
      - { alertname: BalusterMetricsMissing, eval_time: 10m, exp_alerts: [] }
      - alertname: BalusterMetricsMissing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No gateway reports metrics, so no other alert can fire."
