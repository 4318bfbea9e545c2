paths:
  /v1/admin/policies:
    get:
      operationId: listPolicies
      summary: List policies
      x-scope: read
      parameters:
        - {$ref: '#/components/parameters/question'}
        - {$ref: '#/components/parameters/model_served'}
        - {name: state, in: query, schema: {$ref: '#/components/schemas/PolicyState'}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: A page of policies.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/PolicyView'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
                  unknown_model: {$ref: '#/components/schemas/unknown_model'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: createPolicy
      summary: Store a hand-written policy as a draft
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [question, model_served, rules]
              properties:
                question: {$ref: '#/components/schemas/text'}
                model_served: {$ref: '#/components/schemas/model'}
                rules: {$ref: '#/components/schemas/rules'}
                calibration: {anyOf: [{$ref: '#/components/schemas/calibration'}, {type: 'null'}]}
                option_actions: {type: [array, 'null'], items: {$ref: '#/components/schemas/option'}}
                audit_fraction: {anyOf: [{$ref: '#/components/schemas/audit_fraction'}, {type: 'null'}]}
        required: true
      responses:
        '201':
          description: The draft.
          headers: {Location: {$ref: '#/components/headers/Location'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/PolicyView'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/policies/{id}:
    get:
      operationId: getPolicy
      summary: Read a policy
      x-scope: read
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200':
          description: The policy.
          content: {application/json: {schema: {$ref: '#/components/schemas/PolicyView'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/policies/{id}/transitions:
    post:
      operationId: transitionPolicy
      summary: Move a policy to another state
      description: >-
        submit takes a draft to proposed, approve to approved, and activate to active, which retires the one that was. reject ends a policy that has
        not been active, retire the active one, and resume lifts a suspension.
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/id'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [action]
              properties:
                action: {enum: [submit, approve, activate, reject, retire, resume]}
                reason: {type: string, maxLength: 1000, description: 'Needed to reject, retire or resume.'}
                if_active: {$ref: '#/components/schemas/ShownVersion'}
                if_suspended_by:
                  type: [array, 'null']
                  items: {$ref: '#/components/schemas/uuid'}
                  description: The suspended_by that the caller was shown. The call is refused if the policy has another cause.
        required: true
      responses:
        '200':
          description: The policy.
          content: {application/json: {schema: {$ref: '#/components/schemas/PolicyView'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/policies/{id}/diff:
    get:
      operationId: diffPolicy
      summary: Compare a policy with another
      description: >-
        Two policies' thresholds are on one scale only if their calibration is the same.
      x-scope: read
      parameters:
        - {$ref: '#/components/parameters/id'}
        - name: against
          in: query
          schema: {$ref: '#/components/schemas/uuid'}
          description: By default, the active policy of the same question and model.
      responses:
        '200':
          description: The two side by side.
          content: {application/json: {schema: {$ref: '#/components/schemas/PolicyDiff'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/questions/{q}/rollback:
    post:
      operationId: rollBackPolicy
      summary: Go back to the policy that was active before
      description: >-
        After versions 1, 2 and 3, one rollback gives 2, another gives 1, and a third is refused. When none is active, it brings back the one that was
        retired last. A policy that was suspended comes back suspended, or after a violation or a withdrawal not at all.
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/q'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [model_served, reason]
              properties:
                model_served: {$ref: '#/components/schemas/model'}
                reason: {type: string, minLength: 1, maxLength: 1000}
                if_active: {$ref: '#/components/schemas/ShownVersion'}
                to_version: {type: [integer, 'null'], description: The call is refused if it would activate another version.}
        required: true
      responses:
        '200':
          description: The policy that is now active.
          content: {application/json: {schema: {$ref: '#/components/schemas/PolicyView'}}}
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
    PolicyState: {enum: [draft, proposed, approved, active, rejected, retired]}
    ShownVersion: {type: [integer, 'null'], description: 'The active version that the caller was shown, or 0 for none. The call is refused if that has changed.'}
    PolicyView:
      type: object
      additionalProperties: false
      required: [policy, state, guarantee_status, suspended_by, deciding, warnings, events, suspensions]
      properties:
        policy: {$ref: '#/components/schemas/policy'}
        state: {$ref: '#/components/schemas/PolicyState'}
        guarantee_status: {$ref: '#/components/schemas/guarantee_status'}
        suspended_by:
          type: array
          items: {$ref: '#/components/schemas/uuid'}
          description: Drift reports, or a withdrawn batch.
        deciding: {type: boolean, description: 'It is active, and no suspension has it give way to the default action.'}
        warnings: {type: array, items: {$ref: '#/components/schemas/text'}}
        events:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [from_state, to_state, key_id, reason, at]
            properties:
              from_state: {anyOf: [{$ref: '#/components/schemas/PolicyState'}, {type: 'null'}]}
              to_state: {$ref: '#/components/schemas/PolicyState'}
              key_id: {$ref: '#/components/schemas/uuid'}
              reason: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
              at: {$ref: '#/components/schemas/time'}
        suspensions:
          type: array
          description: The last 20, past and present, oldest first.
          items:
            type: object
            additionalProperties: false
            required: [report_id, kind, summary, at, lifted_at]
            properties:
              report_id: {$ref: '#/components/schemas/uuid'}
              kind: {enum: [probability_drift, calibration, policy_violation, withdrawal]}
              summary: {type: string}
              at: {$ref: '#/components/schemas/time'}
              lifted_at: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}], description: When new labels lifted it. A resume is among the events.}
    PolicyDiff:
      type: object
      additionalProperties: false
      required: [policy_id, against, rules, metrics, guarantee, guarantee_status, label_sources]
      properties:
        policy_id: {$ref: '#/components/schemas/uuid'}
        against: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}]}
        rules:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [id, before, after]
            properties:
              id: {enum: [accept, block, select]}
              stage: {description: For the rules of a cascade's second model., const: 2}
              before: {anyOf: [{$ref: '#/components/schemas/rule'}, {type: 'null'}]}
              after: {anyOf: [{$ref: '#/components/schemas/rule'}, {type: 'null'}]}
              segment:
                description: 'If either policy has segments: the decisions that the two rules apply to. The rest has no value, and a segment that only the policy
                  before has, no number.'
                type: object
                additionalProperties: false
                required: [tag]
                properties:
                  tag: {$ref: '#/components/schemas/text'}
                  value: {$ref: '#/components/schemas/text'}
                  number: {type: integer, minimum: 1}
        metrics:
          type: object
          additionalProperties: false
          required: [before, after]
          properties:
            before: {anyOf: [{$ref: '#/components/schemas/SplitMetrics'}, {type: 'null'}]}
            after: {anyOf: [{$ref: '#/components/schemas/SplitMetrics'}, {type: 'null'}]}
        guarantee:
          type: object
          additionalProperties: false
          required: [before, after]
          properties:
            before: {anyOf: [{$ref: '#/components/schemas/guarantee'}, {type: 'null'}]}
            after: {$ref: '#/components/schemas/guarantee'}
        guarantee_status:
          type: object
          additionalProperties: false
          required: [before, after]
          properties:
            before: {anyOf: [{$ref: '#/components/schemas/guarantee_status'}, {type: 'null'}]}
            after: {$ref: '#/components/schemas/guarantee_status'}
        label_sources:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [source, key_id, share]
            properties:
              source: {anyOf: [{$ref: '#/components/schemas/label_source'}, {const: cascade}]}
              key_id: {$ref: '#/components/schemas/uuid'}
              share: {$ref: '#/components/schemas/probability'}
    SplitMetrics:
      type: object
      additionalProperties: false
      required: [tune, eval]
      properties:
        tune: {$ref: '#/components/schemas/policy_metrics'}
        eval: {$ref: '#/components/schemas/policy_metrics'}
