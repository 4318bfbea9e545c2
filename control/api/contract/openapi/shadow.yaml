paths:
  /v1/admin/questions/{q}/shadow:
    get:
      operationId: getShadowReport
      summary: Compare the candidate model with the primary, on the calls that both answered
      x-scope: admin
      parameters: [$parameters/q, $parameters/from, $parameters/to]
      responses:
        '200': {description: The paired report., json: $ShadowReport}
        '400': $responses/Malformed
        '404': $responses/NotFound

components:
  schemas:
    ShadowReport:
      members:
        question_id: $question_id
        primary_model: $text|null
        candidate_model: $text|null
        pairs: $count
        labeled_pairs: $count
        agreement: $amount|null
        flip_rate: $amount|null
        mcnemar: {members: {b: $count, c: $count, p_value: $amount}}
        accuracy: $PrimaryAndCandidate
        log_loss: $PrimaryAndCandidate
        latency_ms_p50_delta: {type: [number, 'null']}
        cost_per_1000_delta: {type: [number, 'null']}
    PrimaryAndCandidate:
      members: {primary: $amount|null, candidate: $amount|null}
