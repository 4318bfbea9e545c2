paths:
  /v1/admin/decisions:
    get:
      operationId: listDecisions
      summary: List decisions
      description: >-
        When action or outcome matches few decisions, a page may be short or empty and still have a next one. action is the action taken, or else the
        verdict. outcome is judged by the model's likeliest answer. A question that is a family covers its members.
      x-scope: read
      parameters:
        - {$ref: '#/components/parameters/question'}
        - {$ref: '#/components/parameters/model_served'}
        - name: action
          in: query
          schema: {$ref: '#/components/schemas/action'}
          description: The action taken or else the verdict.
        - {name: outcome, in: query, schema: {enum: [pending, right, wrong]}}
        - {$ref: '#/components/parameters/external_ref'}
        - {$ref: '#/components/parameters/session'}
        - {$ref: '#/components/parameters/trace_id'}
        - {$ref: '#/components/parameters/tag'}
        - {name: request_id, in: query, schema: {$ref: '#/components/schemas/uuid'}}
        - {$ref: '#/components/parameters/from'}
        - {$ref: '#/components/parameters/to'}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: A page of records.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/record'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
                  unknown_model: {$ref: '#/components/schemas/unknown_model'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/decisions/{id}:
    get:
      operationId: getDecision
      summary: Read a decision with its labels
      description: A read that returns a raw state is written to the audit log.
      x-scope: read
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200':
          description: The decision.
          content: {application/json: {schema: {$ref: '#/components/schemas/Decision'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/failed-calls:
    get:
      operationId: listFailedCalls
      summary: List the calls that got no answers
      x-scope: read
      parameters:
        - {$ref: '#/components/parameters/external_ref'}
        - {$ref: '#/components/parameters/session'}
        - {$ref: '#/components/parameters/trace_id'}
        - {$ref: '#/components/parameters/tag'}
        - {$ref: '#/components/parameters/from'}
        - {$ref: '#/components/parameters/to'}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: A page of failed calls.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/FailedCall'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/exports/decisions:
    get:
      operationId: exportDecisions
      summary: Stream decisions with their labels
      description: >-
        An export that fails half way breaks off without ending its chunked body.
      x-scope: read
      parameters:
        - {$ref: '#/components/parameters/question'}
        - {$ref: '#/components/parameters/model_served'}
        - {$ref: '#/components/parameters/external_ref'}
        - {$ref: '#/components/parameters/session'}
        - {$ref: '#/components/parameters/trace_id'}
        - {$ref: '#/components/parameters/tag'}
        - {$ref: '#/components/parameters/from'}
        - {$ref: '#/components/parameters/to'}
      responses:
        '200':
          description: JSON lines. The schema is that of one line.
          content:
            application/x-ndjson:
              schema:
                type: object
                additionalProperties: false
                required: [record, outcome]
                properties:
                  record: {$ref: '#/components/schemas/record'}
                  outcome: {anyOf: [{$ref: '#/components/schemas/outcome'}, {type: 'null'}]}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  schemas:
    FailedCall:
      type: object
      additionalProperties: false
      required: [ts, request_id, upstream, model_requested, question_names, status, reason, latency_ms, external_ref, session, trace_id, tags]
      properties:
        ts: {$ref: '#/components/schemas/time'}
        request_id: {$ref: '#/components/schemas/uuid'}
        upstream: {$ref: '#/components/schemas/text'}
        model_requested: {$ref: '#/components/schemas/model'}
        question_names: {type: array, items: {type: string}, description: Empty if the request could not be read.}
        status: {type: integer}
        reason: {enum: [deadline, upstream_failed]}
        latency_ms: {type: number, minimum: 0}
        external_ref: {anyOf: [{$ref: '#/components/schemas/external_ref'}, {type: 'null'}]}
        session: {anyOf: [{$ref: '#/components/schemas/session'}, {type: 'null'}]}
        trace_id: {anyOf: [{$ref: '#/components/schemas/trace_id'}, {type: 'null'}]}
        tags: {$ref: '#/components/schemas/tags'}
    Decision:
      type: object
      additionalProperties: false
      required: [record, outcome, outcome_history, outcome_key_ids, review_state]
      properties:
        record: {$ref: '#/components/schemas/record'}
        outcome: {anyOf: [{$ref: '#/components/schemas/outcome'}, {type: 'null'}]}
        outcome_history:
          type: array
          items: {$ref: '#/components/schemas/outcome'}
          description: The current one comes first.
        outcome_key_ids: {type: array, items: {$ref: '#/components/schemas/uuid'}, description: The key that sent each outcome of the history.}
        review_state: {anyOf: [{$ref: '#/components/schemas/ReviewState'}, {type: 'null'}]}
        raw_state: {}
