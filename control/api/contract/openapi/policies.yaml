paths:
  /v1/admin/policies:
    get:
      operationId: listPolicies
      summary: List policies
      x-scope: admin
      parameters: [$parameters/question, $parameters/model_served, {name: state, in: query, schema: $PolicyState}, $parameters/cursor, $parameters/limit]
      responses:
        '200': {description: A page of policies., json: {page: $PolicyView}}
        '400': $responses/Malformed
        '404': $responses/NotFound
    post:
      operationId: createPolicy
      summary: Store a hand-written policy as a draft
      x-scope: admin
      requestBody:
        json:
          members: {question: $text, model_served: $model, rules: $rules}
          optional: {calibration: $calibration|null, option_actions: {type: [array, 'null'], items: $option}, audit_fraction: $audit_fraction|null}
      responses:
        '201': {description: The draft., json: $PolicyView, headers: {Location: $headers/Location}}
        '404': $responses/NotFound
  /v1/admin/policies/{id}:
    get:
      operationId: getPolicy
      summary: Read a policy
      x-scope: admin
      parameters: [$parameters/id]
      responses:
        '200': {description: The policy., json: $PolicyView}
        '404': $responses/NotFound
  /v1/admin/policies/{id}/transitions:
    post:
      operationId: transitionPolicy
      summary: Move a policy to another state
      x-scope: admin
      parameters: [$parameters/id]
      requestBody:
        json:
          members: {action: {enum: [submit, approve, activate, reject, retire, resume]}}
          optional: {reason: {type: string, maxLength: 1000, description: 'Needed to reject, retire or resume.'}}
      responses:
        '200': {description: The policy., json: $PolicyView}
        '404': $responses/NotFound
        '409': $responses/Conflict
  /v1/admin/policies/{id}/diff:
    get:
      operationId: diffPolicy
      summary: Compare a policy with another
      x-scope: admin
      parameters:
        - $parameters/id
        - {name: against, in: query, schema: $uuid, description: 'By default, the active policy of the same question and model.'}
      responses:
        '200': {description: The two side by side., json: $PolicyDiff}
        '400': $responses/Malformed
        '404': $responses/NotFound
  /v1/admin/questions/{q}/rollback:
    post:
      operationId: rollBackPolicy
      summary: Go back to the policy that was active before
      x-scope: admin
      parameters: [$parameters/q]
      requestBody:
        json:
          members: {model_served: $model, reason: {type: string, minLength: 1, maxLength: 1000}}
      responses:
        '200': {description: The policy that is now active., json: $PolicyView}
        '404': $responses/NotFound
        '409': $responses/Conflict

components:
  schemas:
    PolicyState: {enum: [draft, proposed, approved, active, rejected, retired]}
    PolicyView:
      members:
        policy: $policy
        state: $PolicyState
        guarantee_status: $guarantee_status
        suspended_by: {type: array, items: $uuid, description: 'Drift reports, or a withdrawn batch.'}
        deciding: {type: boolean, description: 'It is active, and no suspension has it give way to the default action.'}
        warnings: {type: array, items: $text}
        events: {type: array, items: {members: {from_state: $PolicyState|null, to_state: $PolicyState, key_id: $uuid, reason: $text|null, at: $time}}}
    PolicyDiff:
      members:
        policy_id: $uuid
        against: $uuid|null
        rules:
          type: array
          items:
            members: {id: {enum: [accept, block, select]}, before: $rule|null, after: $rule|null}
            optional:
              segment:
                description: 'If either policy has segments: the decisions that the two rules apply to. The rest has no value, and a segment that only the policy before has, no number.'
                members: {tag: $text}
                optional: {value: $text, number: {type: integer, minimum: 1}}
        metrics: {members: {before: $SplitMetrics|null, after: $SplitMetrics|null}}
        guarantee: {members: {before: $guarantee|null, after: $guarantee}}
        guarantee_status: {members: {before: $guarantee_status|null, after: $guarantee_status}}
        label_sources: {type: array, items: {members: {source: $label_source, key_id: $uuid, share: $probability}}}
    SplitMetrics:
      members: {tune: $policy_metrics, eval: $policy_metrics}
