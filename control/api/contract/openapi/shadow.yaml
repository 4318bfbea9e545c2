paths:
  /v1/admin/questions/{q}/shadow:
    get:
      operationId: getShadowReport
      summary: Compare the candidate model with the primary, on the calls that both answered
      description: >-
        With no shadow traffic, it pairs the two models' own answers by external_ref or state. Then each model's last answer to a case counts, of any
        age unless from is given, and flip_rate is null. In mcnemar, b counts the pairs that only the primary got right, and c those that only the
        candidate did. Deltas are the candidate's less the primary's.
      x-scope: read
      parameters:
        - {$ref: '#/components/parameters/q'}
        - {name: primary, in: query, schema: {$ref: '#/components/schemas/model'}}
        - {name: candidate, in: query, schema: {$ref: '#/components/schemas/model'}}
        - {$ref: '#/components/parameters/from'}
        - {$ref: '#/components/parameters/to'}
      responses:
        '200':
          description: The paired report.
          content: {application/json: {schema: {$ref: '#/components/schemas/ShadowReport'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  schemas:
    ShadowReport:
      type: object
      additionalProperties: false
      required: [question_id, primary_model, candidate_model, pairs, labeled_pairs, agreement, flip_rate, mcnemar, accuracy, log_loss, latency_ms_p50_delta, cost_per_1000_delta]
      properties:
        question_id: {$ref: '#/components/schemas/question_id'}
        primary_model: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        candidate_model: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        pairs: {$ref: '#/components/schemas/count'}
        labeled_pairs: {$ref: '#/components/schemas/count'}
        agreement: {anyOf: [{$ref: '#/components/schemas/amount'}, {type: 'null'}]}
        flip_rate: {anyOf: [{$ref: '#/components/schemas/amount'}, {type: 'null'}]}
        mcnemar:
          type: object
          additionalProperties: false
          required: [b, c, p_value]
          properties:
            b: {$ref: '#/components/schemas/count'}
            c: {$ref: '#/components/schemas/count'}
            p_value: {$ref: '#/components/schemas/amount'}
        accuracy: {$ref: '#/components/schemas/PrimaryAndCandidate'}
        log_loss: {$ref: '#/components/schemas/PrimaryAndCandidate'}
        latency_ms_p50_delta: {type: [number, 'null']}
        cost_per_1000_delta: {type: [number, 'null']}
    PrimaryAndCandidate:
      type: object
      additionalProperties: false
      required: [primary, candidate]
      properties:
        primary: {anyOf: [{$ref: '#/components/schemas/amount'}, {type: 'null'}]}
        candidate: {anyOf: [{$ref: '#/components/schemas/amount'}, {type: 'null'}]}
