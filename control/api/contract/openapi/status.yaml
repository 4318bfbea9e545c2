paths:
  /health:
    get:
      operationId: getHealth
      summary: Say that the process runs
      security: []
      responses:
        '200':
          description: It runs.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [status]
                properties: {status: {const: ok}}
  /ready:
    get:
      operationId: getReady
      summary: Say whether calls can be relayed
      security: []
      responses:
        '200':
          description: Keys and policies are held. A database outage alone does not change that.
          content: {application/json: {schema: {$ref: '#/components/schemas/Readiness'}}}
        '503':
          description: The gateway is starting or stopping.
          content: {application/json: {schema: {$ref: '#/components/schemas/Readiness'}}}
  /metrics:
    get:
      operationId: getMetrics
      summary: Read the counters
      security: []
      responses:
        '200':
          description: JSON, or Prometheus text when Accept asks for text/plain or OpenMetrics.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Metrics'}}
            text/plain: {schema: {$ref: '#/components/schemas/text'}}
  /openapi.json:
    get:
      operationId: getOpenAPI
      summary: Read the OpenAPI document
      security: []
      responses:
        '200':
          description: OpenAPI 3.1.
          content: {application/json: {schema: {type: object, required: [openapi, info, paths]}}}

components:
  schemas:
    Readiness:
      type: object
      additionalProperties: false
      required: [ready, database, disk_full]
      properties:
        ready: {$ref: '#/components/schemas/flag'}
        database: {$ref: '#/components/schemas/flag'}
        disk_full: {$ref: '#/components/schemas/flag'}
    Counts: {type: object, additionalProperties: {$ref: '#/components/schemas/count'}}
    Quantiles:
      type: object
      additionalProperties: false
      required: [p50, p99]
      properties: {p50: {$ref: '#/components/schemas/amount'}, p99: {$ref: '#/components/schemas/amount'}}
    Metrics:
      description: Counts are since the process started. Rates and quantiles are of about the last minute.
      type: object
      additionalProperties: false
      required: [uptime_seconds, requests, requests_per_second, latency_ms, tokens, verdicts, upstream_errors, errors, unreadable, malformed_headers, shadow_calls,
        fallback_calls, cascade_calls, spool, bundle_age_seconds, database_up, version, suspended_policies, fleet]
      properties:
        uptime_seconds: {$ref: '#/components/schemas/amount'}
        requests: {$ref: '#/components/schemas/count'}
        requests_per_second: {$ref: '#/components/schemas/amount'}
        latency_ms:
          type: object
          additionalProperties: false
          required: [upstream, added]
          properties: {upstream: {$ref: '#/components/schemas/Quantiles'}, added: {$ref: '#/components/schemas/Quantiles'}}
        tokens:
          type: object
          additionalProperties: false
          required: [input, cached, output]
          properties:
            input: {$ref: '#/components/schemas/count'}
            cached: {$ref: '#/components/schemas/count'}
            output: {$ref: '#/components/schemas/count'}
        verdicts:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [action, source, count]
            properties:
              action: {enum: [ACCEPT, BLOCK, ESCALATE, SELECT]}
              source: {$ref: '#/components/schemas/action_source'}
              count: {$ref: '#/components/schemas/count'}
              reason: {$ref: '#/components/schemas/reason'}
        upstream_errors: {$ref: '#/components/schemas/count'}
        errors: {$ref: '#/components/schemas/Counts'}
        unreadable: {$ref: '#/components/schemas/Counts'}
        malformed_headers: {$ref: '#/components/schemas/Counts'}
        shadow_calls: {$ref: '#/components/schemas/Counts'}
        fallback_calls: {$ref: '#/components/schemas/Counts'}
        cascade_calls: {$ref: '#/components/schemas/Counts'}
        spool:
          type: object
          additionalProperties: false
          required: [bytes, age_seconds, seconds_left, stored, dropped, corrupt, refused]
          properties:
            bytes: {$ref: '#/components/schemas/count'}
            age_seconds: {$ref: '#/components/schemas/amount'}
            seconds_left: {$ref: '#/components/schemas/amount'}
            stored: {$ref: '#/components/schemas/count'}
            dropped: {$ref: '#/components/schemas/count'}
            corrupt: {$ref: '#/components/schemas/count'}
            refused: {$ref: '#/components/schemas/count'}
        bundle_age_seconds: {$ref: '#/components/schemas/amount'}
        database_up: {$ref: '#/components/schemas/flag'}
        version: {$ref: '#/components/schemas/text'}
        suspended_policies: {$ref: '#/components/schemas/count'}
        fleet: {anyOf: [{$ref: '#/components/schemas/Fleet'}, {type: 'null'}]}
    Fleet:
      description: The alerts and jobs of all gateways on the database, read every 15 seconds.
      type: object
      additionalProperties: false
      required: [open_alerts, last_check_age_seconds, last_job_age_seconds, unfinished_job_age_seconds]
      properties:
        open_alerts: {$ref: '#/components/schemas/Counts'}
        last_check_age_seconds: {$ref: '#/components/schemas/amount'}
        last_job_age_seconds: {$ref: '#/components/schemas/amount'}
        unfinished_job_age_seconds: {$ref: '#/components/schemas/amount'}
