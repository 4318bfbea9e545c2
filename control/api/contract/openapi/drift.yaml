paths:
  /v1/admin/questions/{q}/drift-checks:
    post:
      operationId: checkDrift
      summary: Run the checks now
      description: "The job's result is {report_ids}. A check that does not apply, as for want of a compiled policy, has no report."
      x-scope: admin
      parameters: [$parameters/q]
      requestBody:
        json: {members: {model_served: $model}}
      responses:
        '202': $responses/Accepted
        '404': $responses/NotFound
  /v1/admin/drift-reports:
    get:
      operationId: listDriftReports
      summary: List what the checks found
      x-scope: admin
      parameters:
        - $parameters/question
        - $parameters/model_served
        - name: kind
          in: query
          schema: {enum: [probability_drift, silent_upgrade, escalation_rate, upstream_errors, latency, calibration, policy_violation]}
        - {name: triggered, in: query, schema: $flag}
        - $parameters/cursor
        - $parameters/limit
      responses:
        '200': {description: A page of reports., json: {page: $drift_report}}
        '400': $responses/Malformed
        '404': $responses/NotFound
  /v1/admin/drift-reports/{id}:
    get:
      operationId: getDriftReport
      summary: Read a report
      x-scope: admin
      parameters: [$parameters/id]
      responses:
        '200': {description: The report., json: $drift_report}
        '404': $responses/NotFound
