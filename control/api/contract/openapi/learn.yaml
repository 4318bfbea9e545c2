paths:
  /v1/admin/questions/{q}/fits:
    get:
      operationId: listFits
      summary: List a question's fits
      x-scope: admin
      parameters: [$parameters/q, $parameters/model_served, $parameters/cursor, $parameters/limit]
      responses:
        '200': {description: A page of fits., json: {page: $fit}}
        '400': $responses/Malformed
        '404': $responses/NotFound
    post:
      operationId: createFit
      summary: Fit a calibration
      description: "The job's result is {fit_id} or {not_enough_labels: {have, need, detail}}."
      x-scope: admin
      parameters: [$parameters/q]
      requestBody:
        json:
          members: {model_served: $model}
          optional: {window_days: $days|null, since: $time|null, seed: {type: [integer, 'null'], minimum: 0, maximum: 9007199254740991, default: 0}}
      responses:
        '202': $responses/Accepted
        '404': $responses/NotFound
  /v1/admin/fits/{id}:
    get:
      operationId: getFit
      summary: Read a fit
      x-scope: admin
      parameters: [$parameters/id]
      responses:
        '200': {description: The fit., json: $fit}
        '404': $responses/NotFound
  /v1/admin/questions/{q}/simulate:
    post:
      operationId: simulateRules
      summary: Measure candidate rules on a fit's tuning split
      description: With no fit_id it takes the newest fit, and with no candidates a grid of up to 50.
      x-scope: admin
      parameters: [$parameters/q]
      requestBody:
        json:
          members: {model_served: $model}
          optional: {fit_id: $uuid|null, candidates: {type: [array, 'null'], items: $rules, minItems: 1, maxItems: 500}, costs: $costs|null}
      responses:
        '200':
          description: A row for each candidate.
          json: {members: {fit_id: $uuid, rows: {type: array, items: {members: {rules: $rules, metrics: $policy_metrics}}}}}
        '404': $responses/NotFound
  /v1/admin/questions/{q}/compile:
    post:
      operationId: compilePolicy
      summary: Make a draft policy that meets a target
      description: >-
        With no fit_id it fits first, and with no target it takes the question's. The job's result is {policy_id},
        {infeasible: {constraint, detail}} or {not_enough_labels: {have, need, detail}}. The constraint is alpha, max_escalation,
        labels or recent_labels. With since, no older decision counts.
      x-scope: admin
      parameters: [$parameters/q]
      requestBody:
        json:
          members: {model_served: $model}
          optional: {target: $target|null, fit_id: $uuid|null, window_days: $days|null, since: $time|null, audit_fraction: $audit_fraction|null}
      responses:
        '202': $responses/Accepted
        '404': $responses/NotFound
  /v1/admin/questions/{q}/refits:
    post:
      operationId: refitPolicy
      summary: Run the next scheduled refit of one model now
      description: "The job's result is that of a compile, or {unchanged: {detail}} when there is nothing better to propose."
      x-scope: admin
      parameters: [$parameters/q]
      requestBody:
        json:
          members: {model_served: $model}
      responses:
        '202': $responses/Accepted
        '404': $responses/NotFound
