paths:
  /v1/decisions:log:
    post:
      operationId: logDecisions
      summary: Store records
      description: A record whose decision_id and ts are already stored is a duplicate. A definition that does not hash to its id refuses the request. A record in a batch takes the batch_id as its request_id.
      x-scope: ingest
      requestBody:
        json:
          members: {records: {type: array, maxItems: 1000, items: $record}}
          optional:
            questions: {type: [object, 'null'], propertyNames: $question_id, additionalProperties: $question}
            client: {optional: {sdk: $text, version: $text, dropped_since_last: $count}}
            batch_id: $uuid|null
      responses:
        '200': {description: All are durable and visible., json: $Receipt}
        '207': {description: Some were rejected. The rest are durable and visible., json: $Receipt}
        '404': $responses/NotFound
        '409': $responses/Conflict
  /v1/decisions:actions:
    post:
      operationId: reportActions
      summary: Report what the application did
      description: The last report for a decision wins. One that overtakes its decision is kept.
      x-scope: ingest
      requestBody: {json: {members: {actions: {type: array, maxItems: 1000, items: $ActionReport}}}}
      responses:
        '200': {description: All are durable and visible., json: $Receipt}
        '207': {description: Some were rejected. The rest are durable and visible., json: $Receipt}
  /v1/outcomes:
    post:
      operationId: addOutcomes
      summary: Label decisions
      description: An outcome whose decision has not arrived is held for 30 days. One whose outcome_id is already stored is a duplicate.
      x-scope: ingest
      parameters: [{name: dry_run, in: query, schema: $flag, description: Say what would happen and store nothing.}]
      requestBody: {json: {members: {outcomes: {type: array, maxItems: 1000, items: $outcome}}, optional: {batch_id: $uuid|null}}}
      responses:
        '200': {description: All are durable and visible., json: $OutcomeReceipt}
        '207': {description: Some were rejected. The rest are durable and visible., json: $OutcomeReceipt}
        '404': $responses/NotFound
        '409': $responses/Conflict

components:
  schemas:
    ActionReport:
      members: {decision_id: $uuid, action_taken: $action, action_source: $action_source}
      optional: {reason: {type: [string, 'null'], maxLength: 256}, policy_version: $version|null, policy_fingerprint: $fingerprint|null, audit: $flag|null}
    Receipt: {members: {stored: $count, duplicates: $count, rejected: $count, errors: $ItemErrors}}
    OutcomeReceipt:
      members:
        matched: $count
        held: $count
        rejected: $count
        results:
          type: array
          items: {members: {index: $count, status: {enum: [matched, held, duplicate, rejected]}, decision_ids: {type: array, items: $uuid}, message: $text|null}}
        errors: $ItemErrors
