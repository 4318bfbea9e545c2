paths:
  /v1/decisions:log:
    post:
      operationId: logDecisions
      summary: Store records
      description: >-
        A record whose decision_id and ts are already stored is a duplicate. A definition that does not hash to its id refuses the request. A record
        in a batch takes the batch_id as its request_id. ts lies between the project's retention and 5 minutes from now. Probabilities must sum to 1
        within 0.001. A UUIDv7 of the same second as ts takes the least storage. Requests that arrive together share an insert, so several connections
        give the highest rate.
      x-scope: ingest
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [records]
              properties:
                records: {type: array, maxItems: 1000, items: {$ref: '#/components/schemas/record'}}
                questions:
                  type: [object, 'null']
                  propertyNames: {$ref: '#/components/schemas/question_id'}
                  additionalProperties: {$ref: '#/components/schemas/question'}
                client:
                  type: object
                  additionalProperties: false
                  properties:
                    sdk: {$ref: '#/components/schemas/text'}
                    version: {$ref: '#/components/schemas/text'}
                    dropped_since_last: {$ref: '#/components/schemas/count'}
                batch_id: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}]}
        required: true
      responses:
        '200':
          description: All are durable and visible.
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        '207':
          description: Some were rejected. The rest are durable and visible.
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/decisions:actions:
    post:
      operationId: reportActions
      summary: Report what the application did
      description: The last report for a decision wins. One that overtakes its decision is kept.
      x-scope: ingest
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [actions]
              properties: {actions: {type: array, maxItems: 1000, items: {$ref: '#/components/schemas/ActionReport'}}}
        required: true
      responses:
        '200':
          description: All are durable and visible.
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        '207':
          description: Some were rejected. The rest are durable and visible.
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/outcomes:
    post:
      operationId: addOutcomes
      summary: Label decisions
      description: >-
        An outcome whose decision has not arrived is held for 30 days. One whose outcome_id is already stored is a duplicate. Of two with the same
        observed_at, the greater outcome_id counts. A label that does not fit the question is rejected, or passed over if it was held.
        One that was observed before a deletion of its reference or project is rejected, unless it is for a newer decision.
      x-scope: ingest
      parameters:
        - name: dry_run
          in: query
          schema: {$ref: '#/components/schemas/flag'}
          description: Say what would happen and store nothing.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [outcomes]
              properties:
                outcomes: {type: array, maxItems: 1000, items: {$ref: '#/components/schemas/outcome'}}
                undated: {type: boolean, description: 'Whether observed_at is only the time of an import, and so counts as before any deletion of a reference.'}
                batch_id: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}]}
        required: true
      responses:
        '200':
          description: All are durable and visible.
          content: {application/json: {schema: {$ref: '#/components/schemas/OutcomeReceipt'}}}
        '207':
          description: Some were rejected. The rest are durable and visible.
          content: {application/json: {schema: {$ref: '#/components/schemas/OutcomeReceipt'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  schemas:
    ActionReport:
      type: object
      additionalProperties: false
      required: [decision_id, action_taken, action_source]
      properties:
        decision_id: {$ref: '#/components/schemas/uuid'}
        action_taken: {$ref: '#/components/schemas/action'}
        action_source: {$ref: '#/components/schemas/action_source'}
        reason: {type: [string, 'null'], maxLength: 256}
        policy_version: {anyOf: [{$ref: '#/components/schemas/version'}, {type: 'null'}]}
        policy_fingerprint: {anyOf: [{$ref: '#/components/schemas/fingerprint'}, {type: 'null'}]}
        audit: {anyOf: [{$ref: '#/components/schemas/flag'}, {type: 'null'}]}
    Receipt:
      type: object
      additionalProperties: false
      required: [stored, duplicates, rejected, errors]
      properties:
        stored: {$ref: '#/components/schemas/count'}
        duplicates: {$ref: '#/components/schemas/count'}
        rejected: {$ref: '#/components/schemas/count'}
        errors: {$ref: '#/components/schemas/ItemErrors'}
    OutcomeReceipt:
      type: object
      additionalProperties: false
      required: [matched, held, rejected, results, errors]
      properties:
        matched: {$ref: '#/components/schemas/count'}
        held: {$ref: '#/components/schemas/count'}
        unknown_questions:
          description: Those that held outcomes name and the project has never asked.
          type: array
          items: {$ref: '#/components/schemas/text'}
        rejected: {$ref: '#/components/schemas/count'}
        results:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [index, status, decision_ids, message]
            properties:
              index: {$ref: '#/components/schemas/count'}
              status: {enum: [matched, held, duplicate, rejected]}
              decision_ids: {type: array, items: {$ref: '#/components/schemas/uuid'}}
              message: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        errors: {$ref: '#/components/schemas/ItemErrors'}
