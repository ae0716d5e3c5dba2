# Each alert fires for the instance "bad", and not for "good".
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'coredns_headless_source_silence_seconds{instance="bad",source="api"}', values: 0+60x40}
      - {series: 'coredns_headless_source_silence_seconds{instance="good",source="api"}', values: 0x40}
      - {series: 'coredns_headless_answers_total{instance="bad",result="servfail"}', values: 0+9x40}
      - {series: 'coredns_headless_answers_total{instance="good",result="servfail"}', values: 7x40}
      - {series: 'coredns_headless_stale_answers_total{instance="bad"}', values: 0+9x40}
      - {series: 'coredns_headless_stale_answers_total{instance="good"}', values: 7x40}
      - {series: 'coredns_headless_snapshot_errors_total{instance="bad"}', values: 0+30x40}
      - {series: 'coredns_headless_snapshot_errors_total{instance="good"}', values: 0x25 1x15}
      - {series: 'coredns_headless_change_to_answer_seconds_bucket{instance="bad",since="event",le="0.4096"}', values: 0x40}
      - {series: 'coredns_headless_change_to_answer_seconds_bucket{instance="good",since="event",le="0.4096"}', values: 0+9x40}
      - {series: 'coredns_headless_change_to_answer_seconds_bucket{instance="bad",since="event",le="6.5536"}', values: 0+9x40}
      - {series: 'coredns_headless_change_to_answer_seconds_bucket{instance="good",since="event",le="6.5536"}', values: 0+9x40}
      - {series: 'coredns_headless_change_to_answer_seconds_bucket{instance="bad",since="event",le="+Inf"}', values: 0+9x40}
      - {series: 'coredns_headless_change_to_answer_seconds_bucket{instance="good",since="event",le="+Inf"}', values: 0+9x40}
      - {series: 'coredns_headless_holds_refused_total{instance="bad"}', values: 0+9x40}
      - {series: 'coredns_headless_holds_refused_total{instance="good"}', values: 7x40}
      - {series: 'coredns_headless_bad_annotations_total{instance="bad"}', values: 0x10 1x30}
      - {series: 'coredns_headless_bad_annotations_total{instance="good"}', values: 0x40}
    alert_rule_test:
      - alertname: HeadlessSourceDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, source: api}
            exp_annotations: {summary: "bad gets no updates from api; its answers may be out of date."}
      - alertname: HeadlessServFail
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "bad has not synced, and fails queries."}
      - alertname: HeadlessServingSnapshot
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad answers from its snapshot."}
      - alertname: HeadlessSnapshotFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad cannot save its snapshot; its log says why."}
      - alertname: HeadlessSlowChanges
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad takes over a second to apply changes; it may be short of CPU."}
      - alertname: HeadlessHoldsRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations: {summary: "bad holds as many queries as it may; clients keep asking for missing pods."}
      - alertname: HeadlessBadAnnotation
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations: {summary: "bad ignored an annotation; headlessctl check -A finds it."}
