paths:
  /v1/admin/alerts:
    get:
      operationId: listAlerts
      summary: List alerts
      x-scope: admin
      parameters: [{name: status, in: query, schema: $AlertStatus}, $parameters/cursor, $parameters/limit]
      responses:
        '200': {description: A page of alerts., json: {page: $Alert}}
        '400': $responses/Malformed
  /v1/admin/alerts/{id}/acknowledge:
    post:
      operationId: acknowledgeAlert
      summary: Stop an open alert's reminders, or resolve a one-off event
      x-scope: admin
      parameters: [$parameters/id]
      responses:
        '200': {description: The alert. One that was not open is unchanged., json: $Alert}
        '404': $responses/NotFound
  /v1/admin/alert-rules:
    get:
      operationId: listAlertRules
      summary: List alert rules
      x-scope: admin
      parameters: [$parameters/cursor, $parameters/limit]
      responses:
        '200': {description: A page of rules., json: {page: $AlertRule}}
        '400': $responses/Malformed
    post:
      operationId: createAlertRule
      summary: Send a kind of alert to some channels
      x-scope: admin
      requestBody:
        json:
          members: {kind: $AlertKind, channels: $AlertChannels}
          optional: {question: $text|null, params: $AlertParams, cooldown_minutes: $AlertCooldown}
      responses:
        '201': {description: The rule., json: $AlertRule}
        '404': $responses/NotFound
  /v1/admin/alert-rules/{id}:
    patch:
      operationId: patchAlertRule
      summary: Change an alert rule
      x-scope: admin
      parameters: [$parameters/id]
      requestBody: {json: {type: object, description: A JSON merge patch of what createAlertRule takes. Null returns a member to its default.}}
      responses:
        '200': {description: The rule., json: $AlertRule}
        '404': $responses/NotFound
    delete:
      operationId: deleteAlertRule
      summary: Delete an alert rule
      x-scope: admin
      parameters: [$parameters/id]
      responses:
        '204': {description: It is deleted. Its alerts stay.}
        '404': $responses/NotFound

components:
  schemas:
    AlertKind:
      enum: [probability_drift, silent_upgrade, escalation_rate, upstream_errors, latency, calibration, policy_violation,
        proposal_ready, policy_changed, records_dropped, join_backlog, review_capacity]
    AlertStatus: {enum: [open, acknowledged, resolved]}
    AlertChannels: {type: array, items: $text, minItems: 1, maxItems: 20, uniqueItems: true, description: Names from the project's available.alert_channels.}
    AlertCooldown: {type: integer, minimum: 0, maximum: 43200, default: 60}
    AlertParams: {type: object, additionalProperties: false, description: No kind takes any.}
    Alert:
      members:
        alert_id: $uuid
        rule_id: $uuid|null
        kind: $AlertKind
        severity: {enum: [info, warning, critical]}
        status: $AlertStatus
        question_id: $question_id|null
        report_id: $uuid|null
        summary: $text
        opened_at: $time
        resolved_at: $time|null
    AlertRule:
      members:
        rule_id: $uuid
        kind: $AlertKind
        question: $text|null
        params: $AlertParams
        channels: $AlertChannels
        cooldown_minutes: $AlertCooldown
        created_at: $time
