groups:
  - name: headless
    rules:
      - alert: HeadlessSourceDown
        expr: coredns_headless_source_silence_seconds > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets no updates from {{ $labels.source }}; its answers may be out of date."
      - alert: HeadlessServFail
        expr: sum by (instance) (rate(coredns_headless_answers_total{result="servfail"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has not synced, and fails queries."
      - alert: HeadlessServingSnapshot
        expr: rate(coredns_headless_stale_answers_total[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} answers from its snapshot."
      - alert: HeadlessSnapshotFailing
        expr: increase(coredns_headless_snapshot_errors_total[10m]) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot save its snapshot; its log says why."
      - alert: HeadlessSlowChanges
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(coredns_headless_change_to_answer_seconds_bucket{since="event"}[10m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} takes over a second to apply changes; it may be short of CPU."
      - alert: HeadlessHoldsRefused
        expr: rate(coredns_headless_holds_refused_total[5m]) > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} holds as many queries as it may; clients keep asking for missing pods."
      - alert: HeadlessBadAnnotation
        expr: increase(coredns_headless_bad_annotations_total[1h]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} ignored an annotation; headlessctl check -A finds it."
