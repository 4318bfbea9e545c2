paths:
  /health:
    get:
      operationId: getHealth
      summary: Say that the process runs
      security: []
      responses:
        '200': {description: It runs., json: {members: {status: {const: ok}}}}
  /ready:
    get:
      operationId: getReady
      summary: Say whether calls can be relayed
      security: []
      responses:
        '200': {description: Keys and policies are held. A database outage alone does not change that., json: $Readiness}
        '503': {description: The gateway is starting or stopping., json: $Readiness}
  /metrics:
    get:
      operationId: getMetrics
      summary: Read the counters
      security: []
      responses:
        '200':
          description: JSON, or Prometheus text when Accept asks for text/plain or OpenMetrics.
          content: {application/json: {schema: $Metrics}, text/plain: {schema: $text}}
  /openapi.json:
    get:
      operationId: getOpenAPI
      summary: Read this document
      security: []
      responses:
        '200': {description: OpenAPI 3.1., json: {type: object, required: [openapi, info, paths]}}

components:
  schemas:
    Readiness: {members: {ready: $flag, database: $flag}}
    Counts: {type: object, additionalProperties: $count}
    Quantiles: {members: {p50: $amount, p99: $amount}}
    Metrics:
      description: Counts are since the process started. Rates and quantiles are of about the last minute.
      members:
        uptime_seconds: $amount
        requests: $count
        requests_per_second: $amount
        latency_ms: {members: {upstream: $Quantiles, added: $Quantiles}}
        tokens: {members: {input: $count, cached: $count, output: $count}}
        verdicts:
          type: array
          items:
            members: {action: {enum: [ACCEPT, BLOCK, ESCALATE, SELECT]}, source: $action_source, count: $count}
            optional: {reason: $reason}
        upstream_errors: $count
        errors: $Counts
        unreadable: $Counts
        malformed_headers: $Counts
        shadow_calls: $Counts
        spool: {members: {bytes: $count, age_seconds: $amount, stored: $count, dropped: $count, corrupt: $count, refused: $count}}
        bundle_age_seconds: $amount
        database_up: $flag
