# Example alerts for a fleet. Check your changes with `promtool check rules alerts.yml`.
groups:
  - name: rcan_depth
    rules:
      - alert: RobotUnreachable
        expr: up{job="rcan_depth"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} does not answer'

      - alert: SafetyGateSilent
        expr: rcan_gate_up == 0
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: 'Nothing guards {{ $labels.instance }}, and it may be moving'

      - alert: SensorLost
        expr: rcan_sensor_fresh == 0
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} gets no data from {{ $labels.sensor }}'

      - alert: EmergencyStopStanding
        expr: rcan_state{state="estop"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} waits for someone to clear its e-stop'

      - alert: FrequentStops
        expr: increase(rcan_stops_total[15m]) > 20
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.instance }} keeps stopping, with the cause {{ $labels.cause }}'

      - alert: SafetyGateFroze
        expr: increase(rcan_stops_total{cause="freeze"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'The computer of {{ $labels.instance }} stalled'

      - alert: SafetyGateSlow
        expr: rcan_gate_delay_seconds > 0.2
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'The computer of {{ $labels.instance }} is overloaded'

      - alert: AuditLogFailing
        expr: rcan_audit_fault == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} cannot write its audit log, so no stop can be cleared'
