# docs/troubleshooting.md says what to do about each. The chart fills in the namespace.
groups:
  - name: ocrfleet
    rules:
      - alert: OcrfleetGatewayDown
        expr: absent(up{namespace="NAMESPACE", container="gateway"} == 1)
        for: 5m
        labels: {severity: critical, namespace: "NAMESPACE"}
        annotations:
          summary: No gateway answers, so no document is read.

      - alert: OcrfleetOperatorDown
        expr: absent(ocrfleet_operator_missing_reports{namespace="NAMESPACE"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The operator does not answer, so no model wakes or scales.

      - alert: OcrfleetRequestsFailing
        expr: |
          sum by (namespace) (rate(ocrfleet_request_duration_seconds_count{namespace="NAMESPACE", status=~"5.."}[10m]))
            / sum by (namespace) (rate(ocrfleet_request_duration_seconds_count{namespace="NAMESPACE"}[10m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests end in a server error."

      - alert: OcrfleetPagesFailing
        expr: |
          sum by (namespace) (rate(ocrfleet_pages_total{namespace="NAMESPACE", status="failed"}[15m]))
            / sum by (namespace) (rate(ocrfleet_pages_total{namespace="NAMESPACE"}[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of pages cannot be read."

      - alert: OcrfleetModelDegraded
        expr: max by (namespace, model, reason) (ocrfleet_model_degraded{namespace="NAMESPACE"}) == 1
        # Longer than a node autoscaler takes to add a GPU.
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The model {{ $labels.model }} cannot have the pods that it needs: {{ $labels.reason }}."

      - alert: OcrfleetCallersWaiting
        # Gateways only: the pages of a job are meant to wait.
        expr: |
          histogram_quantile(0.95, sum by (namespace, resource, le) (
            rate(ocrfleet_queue_wait_seconds_bucket{namespace="NAMESPACE", container="gateway"}[10m]))) > 80
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "Pages wait {{ $value | humanizeDuration }} for the model {{ $labels.resource }}."

      - alert: OcrfleetDatabaseUnreachable
        expr: min by (namespace) (ocrfleet_database_up{namespace="NAMESPACE"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The database cannot be reached, so files and jobs do not work.

      - alert: OcrfleetDemandUnreported
        expr: max by (namespace) (ocrfleet_operator_missing_reports{namespace="NAMESPACE"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A gateway or worker does not report its demand, so no model scales down.

      - alert: OcrfleetReconcileFailing
        expr: sum by (namespace) (rate(ocrfleet_operator_reconciles_total{namespace="NAMESPACE", result="error"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The operator cannot apply a model's objects.
