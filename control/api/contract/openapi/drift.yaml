paths:
  /v1/admin/questions/{q}/drift-checks:
    post:
      operationId: checkDrift
      summary: Run the checks now
      description: The job's result is {report_ids}. A check that does not apply, as for want of a compiled policy, has no report.
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/q'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [model_served]
              properties: {model_served: {$ref: '#/components/schemas/model'}}
        required: true
      responses:
        '202': {$ref: '#/components/responses/Accepted'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/drift-reports:
    get:
      operationId: listDriftReports
      summary: List what the checks found
      x-scope: read
      parameters:
        - {$ref: '#/components/parameters/question'}
        - {$ref: '#/components/parameters/model_served'}
        - name: kind
          in: query
          schema:
            enum: [probability_drift, silent_upgrade, escalation_rate, upstream_errors, latency, calibration, policy_violation]
        - {name: triggered, in: query, schema: {$ref: '#/components/schemas/flag'}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: A page of reports.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/drift_report'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
                  unknown_model: {$ref: '#/components/schemas/unknown_model'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/drift-reports/{id}:
    get:
      operationId: getDriftReport
      summary: Read a report
      x-scope: read
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200':
          description: The report.
          content: {application/json: {schema: {$ref: '#/components/schemas/drift_report'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
