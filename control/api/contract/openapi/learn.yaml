paths:
  /v1/admin/questions/{q}/fits:
    get:
      operationId: listFits
      summary: List a question's fits
      x-scope: read
      parameters:
        - {$ref: '#/components/parameters/q'}
        - {$ref: '#/components/parameters/model_served'}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: A page of fits.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/fit'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
                  unknown_model: {$ref: '#/components/schemas/unknown_model'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: createFit
      summary: Fit a calibration
      description: >-
        The job's result is {fit_id} or {not_enough_labels: {have, need, detail}}. A fit is removed after 30 days, unless a policy uses it or it is
        the newest for its question and model.
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/q'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [model_served]
              properties:
                model_served: {$ref: '#/components/schemas/model'}
                window_days: {anyOf: [{$ref: '#/components/schemas/days'}, {type: 'null'}]}
                since: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}]}
                seed: {type: [integer, 'null'], minimum: 0, maximum: 9007199254740991, default: 0}
        required: true
      responses:
        '202': {$ref: '#/components/responses/Accepted'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/fits/{id}:
    get:
      operationId: getFit
      summary: Read a fit
      x-scope: read
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200': {description: The fit., content: {application/json: {schema: {$ref: '#/components/schemas/fit'}}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/questions/{q}/simulate:
    post:
      operationId: simulateRules
      summary: Measure candidate rules on a fit's tuning split
      description: >-
        With no fit_id it takes the newest fit, and with no candidates a grid of up to 50. With raw it takes no fit, and the whole sample. A gateway
        runs two at a time.
      x-scope: read
      parameters: [{$ref: '#/components/parameters/q'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [model_served]
              properties:
                model_served: {$ref: '#/components/schemas/model'}
                fit_id: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}]}
                raw: {type: boolean}
                candidates: {type: [array, 'null'], items: {$ref: '#/components/schemas/rules'}, minItems: 1, maxItems: 500}
                costs: {anyOf: [{$ref: '#/components/schemas/costs'}, {type: 'null'}]}
        required: true
      responses:
        '200':
          description: A row for each candidate.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [fit_id, rows]
                properties:
                  fit_id: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}]}
                  rows:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [rules, metrics]
                      properties: {rules: {$ref: '#/components/schemas/rules'}, metrics: {$ref: '#/components/schemas/policy_metrics'}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/questions/{q}/compile:
    post:
      operationId: compilePolicy
      summary: Make a draft policy that meets a target
      description: 'With no fit_id it fits first, and with no target it takes the question''s. The job''s result is {policy_id}, {infeasible: {constraint, detail}}
        or {not_enough_labels: {have, need, detail}}. The constraint is alpha, max_escalation, labels or recent_labels. With since, no older decision counts.'
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/q'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [model_served]
              properties:
                model_served: {$ref: '#/components/schemas/model'}
                target: {anyOf: [{$ref: '#/components/schemas/target'}, {type: 'null'}]}
                fit_id: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}]}
                window_days: {anyOf: [{$ref: '#/components/schemas/days'}, {type: 'null'}]}
                since: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}]}
                audit_fraction: {anyOf: [{$ref: '#/components/schemas/audit_fraction'}, {type: 'null'}]}
                actions: {type: [object, 'null'], description: 'A merge patch of the question''s actions, which is saved only if a draft is made.'}
                second_model_served:
                  description: For a target with against or joint. The default is the name that the cascade's model last answered under.
                  anyOf: [{$ref: '#/components/schemas/model'}, {type: 'null'}]
        required: true
      responses:
        '202': {$ref: '#/components/responses/Accepted'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/questions/{q}/refits:
    post:
      operationId: refitPolicy
      summary: Run the next scheduled refit of one model now
      description: 'The job''s result is that of a compile, or {unchanged: {detail}} when there is nothing better to propose.'
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/q'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [model_served]
              properties: {model_served: {$ref: '#/components/schemas/model'}}
        required: true
      responses:
        '202': {$ref: '#/components/responses/Accepted'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
