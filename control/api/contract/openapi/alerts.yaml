paths:
  /v1/admin/alerts:
    get:
      operationId: listAlerts
      summary: List alerts
      x-scope: read
      parameters:
        - {name: status, in: query, schema: {$ref: '#/components/schemas/AlertStatus'}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: A page of alerts.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/Alert'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/alerts/{id}/acknowledge:
    post:
      operationId: acknowledgeAlert
      summary: Stop an open alert's reminders, or resolve a one-off event
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200':
          description: The alert. One that was not open is unchanged.
          content: {application/json: {schema: {$ref: '#/components/schemas/Alert'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/alert-rules:
    get:
      operationId: listAlertRules
      summary: List alert rules
      x-scope: read
      parameters: [{$ref: '#/components/parameters/cursor'}, {$ref: '#/components/parameters/limit'}]
      responses:
        '200':
          description: A page of rules.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/AlertRule'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: createAlertRule
      summary: Send a kind of alert to some channels
      description: >-
        A question's name follows it through a rewording. Where several rules name a channel, it hears once, at the shortest cooldown. A new rule
        covers an open alert from the next time that its condition is found.
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [kind, channels]
              properties:
                kind: {$ref: '#/components/schemas/AlertKind'}
                channels: {$ref: '#/components/schemas/AlertChannels'}
                question: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
                params: {$ref: '#/components/schemas/AlertParams'}
                cooldown_minutes: {$ref: '#/components/schemas/AlertCooldown'}
        required: true
      responses:
        '201':
          description: The rule.
          content: {application/json: {schema: {$ref: '#/components/schemas/AlertRule'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/alert-rules/{id}:
    patch:
      operationId: patchAlertRule
      summary: Change an alert rule
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/id'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              description: A JSON merge patch of what createAlertRule takes. Null returns a member to its default.
        required: true
      responses:
        '200':
          description: The rule.
          content: {application/json: {schema: {$ref: '#/components/schemas/AlertRule'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: deleteAlertRule
      summary: Delete an alert rule
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '204': {description: It is deleted. Its alerts stay.}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  schemas:
    AlertKind:
      enum: [probability_drift, silent_upgrade, escalation_rate, upstream_errors, latency, calibration, policy_violation, proposal_ready, policy_changed, records_dropped,
        spool_filling, join_backlog, review_capacity, import_unmatched, question_changed]
    AlertStatus: {enum: [open, acknowledged, resolved]}
    AlertChannels:
      type: array
      items: {$ref: '#/components/schemas/text'}
      minItems: 1
      maxItems: 20
      uniqueItems: true
      description: Names from the project's available.alert_channels.
    AlertCooldown: {type: integer, minimum: 0, maximum: 43200, default: 60}
    AlertParams: {type: object, additionalProperties: false, description: No kind takes any.}
    Alert:
      type: object
      additionalProperties: false
      required: [alert_id, rule_id, kind, severity, status, question_id, model_served, report_id, summary, opened_at, resolved_at]
      properties:
        alert_id: {$ref: '#/components/schemas/uuid'}
        rule_id: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}]}
        kind: {$ref: '#/components/schemas/AlertKind'}
        severity: {enum: [info, warning, critical]}
        status: {$ref: '#/components/schemas/AlertStatus'}
        question_id: {anyOf: [{$ref: '#/components/schemas/question_id'}, {type: 'null'}]}
        model_served: {anyOf: [{$ref: '#/components/schemas/model'}, {type: 'null'}]}
        report_id: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}]}
        summary: {$ref: '#/components/schemas/text'}
        opened_at: {$ref: '#/components/schemas/time'}
        resolved_at: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}]}
    AlertRule:
      type: object
      additionalProperties: false
      required: [rule_id, kind, question, params, channels, cooldown_minutes, created_at]
      properties:
        rule_id: {$ref: '#/components/schemas/uuid'}
        kind: {$ref: '#/components/schemas/AlertKind'}
        question: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        params: {$ref: '#/components/schemas/AlertParams'}
        channels: {$ref: '#/components/schemas/AlertChannels'}
        cooldown_minutes: {$ref: '#/components/schemas/AlertCooldown'}
        created_at: {$ref: '#/components/schemas/time'}
