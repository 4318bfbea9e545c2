paths:
  /v1/admin/decisions:
    get:
      operationId: listDecisions
      summary: List decisions
      description: When action or outcome matches few decisions, a page may be short or empty and still have a next one.
      x-scope: admin
      parameters:
        - $parameters/question
        - $parameters/model_served
        - {name: action, in: query, schema: $action, description: The action taken or else the verdict.}
        - {name: outcome, in: query, schema: {enum: [pending, right, wrong]}}
        - {name: external_ref, in: query, schema: $external_ref}
        - {name: request_id, in: query, schema: $uuid}
        - $parameters/from
        - $parameters/to
        - $parameters/cursor
        - $parameters/limit
      responses:
        '200': {description: A page of records., json: {page: $record}}
        '400': $responses/Malformed
        '404': $responses/NotFound
  /v1/admin/decisions/{id}:
    get:
      operationId: getDecision
      summary: Read a decision with its labels
      description: A read that returns a raw state is written to the audit log.
      x-scope: admin
      parameters: [$parameters/id]
      responses:
        '200': {description: The decision., json: $Decision}
        '404': $responses/NotFound
  /v1/admin/exports/decisions:
    get:
      operationId: exportDecisions
      summary: Stream decisions with their labels
      x-scope: admin
      parameters: [$parameters/question, $parameters/model_served, $parameters/from, $parameters/to]
      responses:
        '200':
          description: JSON lines. The schema is that of one line.
          content: {application/x-ndjson: {schema: {members: {record: $record, outcome: $outcome|null}}}}
        '400': $responses/Malformed
        '404': $responses/NotFound

components:
  schemas:
    Decision:
      members:
        record: $record
        outcome: $outcome|null
        outcome_history: {type: array, items: $outcome, description: The current one comes first.}
        review_state: $ReviewState|null
      optional: {raw_state: {}}
